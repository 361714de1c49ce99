package lanes

import (
	"cmp"
	"strings"
	"time"

	"cli-bridge/lanes/output"
)

// Kind is the category of a failure, which determines retries, failover and cooldown.
type Kind string

// The kinds of failure.
const (
	Auth        Kind = "auth"
	Limit       Kind = "limit"
	Timeout     Kind = "timeout"
	Missing     Kind = "missing"
	Empty       Kind = "empty"
	Schema      Kind = "schema"
	Interrupted Kind = "interrupted"
	Failed      Kind = "failed"
)

// maxQuotedBytes is the most of a lane's own output that a failure message quotes.
const maxQuotedBytes = 600

// Failure is the reason why a lane returned no answer.
type Failure struct {
	Kind      Kind
	Message   string
	ResetAt   time.Time // when a Limit ends, if the lane stated it
	Permanent bool      // a retry would fail in the same way
	// NeedsNewSession is set if the call may succeed without the session that it resumed.
	NeedsNewSession bool
	// IsRefusal is set if the model or the vendor's content filter refused the prompt.
	IsRefusal bool
}

func (f *Failure) Error() string { return f.Message }

// NewFailure returns the failure for an error with the given cause. An unknown cause is treated as CauseFailed.
func NewFailure(cause Cause, message string) *Failure {
	switch cause {
	case CauseLimit, CauseAuth, CauseEmpty:
		return &Failure{Kind: Kind(cause), Message: message}
	case CauseRefusal, CauseContext, CausePermanent:
		return &Failure{Kind: Failed, Message: message, Permanent: true, NeedsNewSession: cause == CauseContext, IsRefusal: cause == CauseRefusal}
	default:
		return &Failure{Kind: Failed, Message: message}
	}
}

// NewTruncatedFailure returns the failure for an incomplete answer. stopReason is the vendor's, and may be "".
func NewTruncatedFailure(stopReason string) *Failure {
	return NewFailure(causeByType[strings.ToLower(stopReason)], "the answer is incomplete (stop reason: "+cmp.Or(stopReason, "none, the stream ended")+")")
}

// NewRejectedResult returns the result of a call that err prevented from starting, and would prevent again.
func NewRejectedResult(err error) Result {
	return Result{ExitCode: -1, Failure: NewFailure(CausePermanent, err.Error())}
}

// AppendOutput returns message followed by the end of laneOutput, on one line. It adds nothing for blank output.
func AppendOutput(message, laneOutput string) string {
	if tail := output.TruncateLine(GetOutputTail(laneOutput), maxQuotedBytes); tail != "" {
		return message + ": " + tail
	}
	return message
}

// GetOutputTail returns the sanitized end of laneOutput, where programs print their final error.
func GetOutputTail(laneOutput string) string {
	return output.Tail(output.Sanitize(output.Tail(strings.TrimSpace(laneOutput), 8<<10)), maxQuotedBytes)
}
