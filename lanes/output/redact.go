package output

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

const redacted = "[redacted]"

// A private key is matched by its base64 lines, because its end marker may be truncated, and prose may
// occur between two mentions of the markers. Quotes, diff signs or line numbers may separate the
// lines.
const (
	keyLine      = `(?:[A-Za-z0-9+/=]{20,}|(?:Proc-Type|DEK-Info): [\w,-]+)`
	keySeparator = `(?:\\[nr]|[^A-Za-z])*`
)

// secretPatterns match a secret by its own format, never by the preceding word, so code such as token
// = next(lexer) is unchanged. Each starts with a literal prefix, and is compiled and run only on text
// that contains that prefix.
//
// Without a capture group, the whole match is the secret. An empty group marks the start of the
// secret, and a non-empty group is the secret.
var secretPatterns = []secretPattern{
	newSecretPattern("sk-", `[A-Za-z0-9_-]{20,}`),
	newSecretPattern("sk_live_", `[A-Za-z0-9]{16,}`),
	newSecretPattern("rk_live_", `[A-Za-z0-9]{16,}`),
	newSecretPattern("whsec_", `[A-Za-z0-9]{24,}`),
	newSecretPattern("gsk_", `[A-Za-z0-9]{40,}`),
	newSecretPattern("pypi-AgE", `[\w-]{40,}`),
	newSecretPattern("SG.", `[\w-]{22}\.[\w-]{43}`),
	newSecretPattern("GOCSPX-", `[\w-]{24,}`),
	newSecretPattern("dop_v1_", `[a-f0-9]{64}`),
	newSecretPattern("AGE-SECRET-KEY-", `[A-Z0-9]{50,}`),
	newSecretPattern("ASIA", `[A-Z0-9]{16}\b`),
	newSecretPattern("hooks.slack.com/services/", `()[A-Z0-9]+/[A-Z0-9]+/[A-Za-z0-9]{20,}`),
	newSecretPattern("://", `[\w.%+-]*:([\w.~!%+=^*-][\w.~!$%+=^*#-]{2,})@`),
	newSecretPattern("Authorization: Basic ", `()[A-Za-z0-9+/]{12,}=*`),
	newSecretPattern("xai-", `[A-Za-z0-9]{20,}`),
	newSecretPattern("gh", `[pousr]_[A-Za-z0-9]{20,}`),
	newSecretPattern("github_pat_", `\w{20,}`),
	newSecretPattern("glpat-", `[\w-]{20,}`),
	newSecretPattern("AIza", `[\w-]{30,}`),
	newSecretPattern("ya29.", `[\w.-]{20,}`),
	newSecretPattern("AKIA", `[A-Z0-9]{16}`),
	newSecretPattern("xox", `[abeprs]-[A-Za-z0-9-]{10,}`),
	newSecretPattern("hf_", `[A-Za-z0-9]{30,}`),
	newSecretPattern("npm_", `[A-Za-z0-9]{36,}`),
	newSecretPattern("eyJ", `[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`),
	newSecretPattern("PRIVATE KEY-----", `()(?:`+keySeparator+keyLine+`)+(?:`+keySeparator+`[\w+/=]*`+keySeparator+`END [A-Z ]*PRIVATE KEY-----)?`),
	newSecretPattern("PRIVATE KEY BLOCK-----", `()(?:`+keySeparator+keyLine+`)+`),
	newSecretPattern("Bearer ", `()[\w.~+/-]{20,}=*`),
	newSecretPattern("-API-Key: ", `()[\w.~+/-]{16,}=*`),
	newSecretPattern("-api-key: ", `()[\w.~+/-]{16,}=*`),
}

type secretPattern struct {
	prefix    string
	getRegexp func() *regexp.Regexp
}

func newSecretPattern(prefix, suffixPattern string) secretPattern {
	return secretPattern{prefix, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(regexp.QuoteMeta(prefix) + suffixPattern) })}
}

// Redact applies RedactKnown, and also replaces each literal that is assigned to the name of a secret.
func Redact(text string) string { return redactAssignments(RedactKnown(text)) }

// RedactKnown replaces keys and tokens of a known format, and the values of this process's environment
// variables whose names indicate a credential.
func RedactKnown(text string) string {
	for _, secret := range getEnvironmentSecrets() {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return redactPatterns(text)
}

func redactPatterns(text string) string {
	for _, secret := range secretPatterns {
		if strings.Contains(text, secret.prefix) {
			text = secret.redact(text)
		}
	}
	return text
}

func (s secretPattern) redact(text string) string {
	var out strings.Builder
	end := 0
	for _, span := range s.getRegexp().FindAllStringSubmatchIndex(text, -1) {
		start := span[0]
		switch hasGroup := len(span) > 2; {
		case hasGroup && span[3] > span[2]:
			start, span[1] = span[2], span[3]
		case hasGroup:
			start = span[2]
		case start > 0 && isAlphanumeric(text[start-1]):
			continue // as in task-scheduler-with-a-long-name
		}
		out.WriteString(text[end:start] + redacted)
		end = span[1]
	}
	return out.String() + text[end:]
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

var getEnvironmentSecrets = sync.OnceValue(func() (secrets []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		words := splitWords(strings.ToUpper(name))
		// Short values and paths also occur in ordinary text.
		isOrdinary := len(value) < 12 || filepath.IsAbs(value) || strings.HasPrefix(value, "/")
		if !isOrdinary && hasCredentialName(name) && isCredentialWord(words[len(words)-1]) {
			secrets = append(secrets, value)
		}
	}
	return secrets
})
