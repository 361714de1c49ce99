package lanes

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"cli-bridge/lanes/internal/pattern"
	"cli-bridge/lanes/output"
)

// Cause is the meaning of a vendor's error.
type Cause string

// The causes, which are the values of a lane's error_messages.
const (
	CauseLimit     Cause = "limit" // a rate limit, an exhausted quota or balance, or an overloaded vendor
	CauseAuth      Cause = "auth"
	CauseEmpty     Cause = "empty"
	CauseRefusal   Cause = "refusal"
	CauseContext   Cause = "context" // the session is too long or lost
	CausePermanent Cause = "permanent"
	CauseFailed    Cause = "failed"
)

var causes = []Cause{CauseLimit, CauseAuth, CauseEmpty, CauseRefusal, CauseContext, CausePermanent, CauseFailed}

// statusOverloaded is Anthropic's HTTP status for an overloaded API.
const statusOverloaded = 529

// VendorError is an error as a CLI or a server reports it. Each field may be empty.
type VendorError struct {
	Status  int    // the HTTP status
	Type    string // the error type or stop reason
	Message string
}

// causeByStatus has the statuses that are unambiguous. Vendors also send 401 and 403 for an empty balance.
var causeByStatus = map[int]Cause{
	http.StatusPaymentRequired: CauseLimit, http.StatusTooManyRequests: CauseLimit, statusOverloaded: CauseLimit,
	http.StatusRequestEntityTooLarge: CauseContext,
}

// causeByType has the error types and stop reasons of the protocols, in lower case.
var causeByType = map[string]Cause{
	"rate_limit": CauseLimit, "billing_error": CauseLimit, "overloaded": CauseLimit, "quota": CauseLimit,
	"usagelimitexceeded": CauseLimit, "ratelimitexceeded": CauseLimit, "serveroverloaded": CauseLimit,
	"terminalquotaerror": CauseLimit, "retryablequotaerror": CauseLimit,

	"oauth_org_not_allowed": CauseAuth, "providerautherror": CauseAuth,
	"fatalauthenticationerror": CauseAuth, "validationrequirederror": CauseAuth, "ineligibletiererror": CauseAuth,

	"refusal": CauseRefusal, "model_refusal": CauseRefusal, "content_filter": CauseRefusal, "content-filter": CauseRefusal,
	"contentfiltererror": CauseRefusal,

	"prompt_too_long": CauseContext, "context_limit": CauseContext, "contextoverflowerror": CauseContext, "contextwindowexceeded": CauseContext,

	"length": CausePermanent, "max_tokens": CausePermanent, "max_output_tokens": CausePermanent, "model_length": CausePermanent,
	"max_turn_requests": CausePermanent, "messageoutputlengtherror": CausePermanent,
}

// These patterns apply to every lane, because many serve any provider's models. They are
// specific because a failed build's output may mention line 401, or a rate limiter.
var (
	statusPattern = pattern.New(`(?:status|http|error|code)(?:[ _]?code)?\W{0,4}([45]\d\d)\b|(?m:^\W*(40[12]|[45]29)\b)`)

	billingPattern = pattern.New(`insufficient[ _](?:account )?(?:balance|credits?|funds|quota)|(?:balance|credits?) (?:is |are )?(?:too low|exhausted|depleted|insufficient)|` +
		`out of (?:\w+ ){0,3}credits|no (?:quota|credits)|spend(?:ing)?[ -](?:cap|limit)|payment[ _]required|usage[ _]limit|余额不足|` +
		`(?:exceed|exhaust|out of|reached)[\w ]{0,30}quota|quota[\w ]{0,30}(?:exceed|exhaust|reached)`)
	limitPattern = pattern.New(`\brate[ _-]?limit(?:ed|_?error|s?[ _]exceeded)?\b|too many requests|resource.exhausted|hit your [\w' -]{0,30}limit|` +
		`overloaded_error|(?:\bis|\bare|currently|temporarily|error:|529)\W+overloaded\b|^\W*overloaded\W*$|service unavailable`)
	authPattern = pattern.New(`\bunauthori[sz]ed\b|not (?:logged|signed) in|(?:login|authentication) (?:is )?required|please (?:run \S*\s?)?(?:log|sign) ?in|` +
		`(?:invalid|missing|no|incorrect) (?:x-)?api[ _-]?key|api[ _-]?key[\w ]{0,20}(?:invalid|missing|not valid|not set|expired)|` +
		`authentication[ _](?:failed|error)|failed to authenticate|not authenticated|(?:log|sign) ?in again|\bre-?authenticate\b|` +
		`(?:access|oauth|refresh) token (?:has |was |is )?(?:been )?(?:expired|revoked)|(?:specify the|missing) \w+_api_key`)
	contextPattern = pattern.New(`(?:prompt|input) (?:is |as )?too long|context[ _](?:length|window|size)[\w ]{0,12}exceeded|maximum context length|` +
		`exceeds? (?:the )?(?:\w+ ){0,2}(?:context (?:length|window|size)|number of tokens)`)
	refusalPattern = pattern.New(`content[ _](?:filter|policy)|usage policy`)
	emptyPattern   = pattern.New(`empty[ _]response`)
	diskPattern    = pattern.New(`disk quota exceeded|EDQUOT`)
)

// IsFailureReason reports whether reason is a stop reason that means an incomplete or refused answer.
func IsFailureReason(reason string) bool { return causeByType[reason] != "" }

// Classify returns the failure that corresponds to e, which must be known to be an error. It is never nil.
func (s *Spec) Classify(e VendorError) *Failure {
	f := NewFailure(s.findCause(e), output.TruncateLine(e.Message, maxQuotedBytes))
	if f.Kind == Limit {
		f.ResetAt = parseResetTime(e.Message, time.Now())
	}
	return f
}

// findCause checks the status and type of e, then the lane's ErrorMessages, and then the common patterns.
func (s *Spec) findCause(e VendorError) Cause {
	if known := cmp.Or(causeByStatus[e.Status], causeByType[strings.ToLower(e.Type)], s.MatchErrorMessage(e.Message)); known != "" {
		return known
	}
	status := cmp.Or(e.Status, ParseHTTPStatus(e.Message))
	text := diskPattern().ReplaceAllString(strings.TrimSpace(e.Type+" "+e.Message), "")
	switch {
	case causeByStatus[status] != "":
		return causeByStatus[status]
	case billingPattern().MatchString(text):
		return CauseLimit
	case status == http.StatusUnauthorized:
		return CauseAuth
	case status == http.StatusServiceUnavailable || limitPattern().MatchString(text):
		return CauseLimit
	case contextPattern().MatchString(text):
		return CauseContext
	case refusalPattern().MatchString(text):
		return CauseRefusal
	case status == http.StatusForbidden || authPattern().MatchString(text):
		return CauseAuth
	case emptyPattern().MatchString(text):
		return CauseEmpty
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict:
		return CausePermanent
	}
	return CauseFailed
}

// MatchErrorMessage returns the cause of the longest phrase of ErrorMessages that message contains, or "".
func (s *Spec) MatchErrorMessage(message string) Cause {
	message = normalizeMessage(message)
	var longest string
	for phrase := range s.ErrorMessages {
		if cmp.Or(len(phrase)-len(longest), strings.Compare(phrase, longest)) > 0 && strings.Contains(message, normalizeMessage(phrase)) {
			longest = phrase
		}
	}
	return Cause(s.ErrorMessages[longest])
}

func normalizeMessage(message string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(message, "’", "'"))), " ")
}

// ParseHTTPStatus returns the last HTTP status in message, or 0.
func ParseHTTPStatus(message string) (status int) {
	for _, match := range statusPattern().FindAllStringSubmatch(message, -1) {
		status, _ = strconv.Atoi(match[1] + match[2])
	}
	return status
}
