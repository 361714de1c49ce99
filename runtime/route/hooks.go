package route

import (
	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"context"
	"time"
)

// AttemptHooks is called around each attempt of a call. An error from a hook terminates the script.
type AttemptHooks interface {
	// StartAttempt reserves budget for an attempt on lane, and sets the directory and environment of call. It may
	// extend call.Prompt. Cancelling the returned context interrupts the attempt, but not the script.
	StartAttempt(ctx context.Context, lane *lanes.Lane, call *lanes.Call) (context.Context, error)
	// FinishAttempt records the result of the attempt.
	FinishAttempt(ctx context.Context, responder effect.Lane, result lanes.Result, usage effect.Usage) error
	// Wait blocks until a rate limit resets at the time until.
	Wait(ctx context.Context, until time.Time) error
}

// BuildHooks is optionally implemented by the AttemptHooks of a build.
type BuildHooks interface {
	// HasChanges reports whether the files differ from those at the last StartAttempt.
	HasChanges(ctx context.Context) bool
}

// IsAuthor reports whether a build makes its lane one of the worktree's authors,
// given whether it changed a file.
func IsAuthor(result lanes.Result, changed bool) bool {
	return changed || result.Failure == nil || result.Failure.Kind == lanes.Schema || result.Failure.Kind == lanes.Interrupted
}

// DailyLimitError is an error of StartAttempt that applies to one lane only, so the call may fall through to
// another.
type DailyLimitError struct {
	Err   error
	Until time.Time
}

func (e DailyLimitError) Error() string { return e.Err.Error() }
func (e DailyLimitError) Unwrap() error { return e.Err }

// IsCounted reports whether a call with this result counts against max_calls and
// max_credits. A rate-limited call does not, unless the lane reported token usage.
func IsCounted(result lanes.Result) bool {
	return result.Failure == nil || result.Failure.Kind != lanes.Limit || result.Usage != (lanes.Usage{})
}
