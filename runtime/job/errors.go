package job

import (
	"errors"
	"fmt"
	"math"
)

// ErrCancelled, as the cause that ends a job's context, marks its run as
// cancelled. Any other cause marks it as interrupted.
var ErrCancelled = errors.New("cancelled")

// ErrNoUser is the error of an AskFunc that cannot reach a user.
var ErrNoUser = errors.New("no user is available to answer")

// UsageError is an invalid argument or setting.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }
func (e UsageError) Unwrap() error { return e.Err }

// Usagef returns a UsageError with a formatted message.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// PauseError pauses a run until it is resumed. The script never receives it.
type PauseError struct {
	Reason string
	// Option is the run option that a resume must change, or "".
	Option string
	// Limit is the value of a numeric Option that was reached, and Step is how
	// much of it one blocked effect needs.
	Limit, Step float64
}

func (e PauseError) Error() string { return e.Reason }

// ResumeOptions returns the option values with which a resume can execute blockedCount
// more effects. A numeric limit is at least doubled.
func (e PauseError) ResumeOptions(blockedCount int) map[string]string {
	switch e.Option {
	case "":
		return nil
	case "wait_for_limits":
		return map[string]string{e.Option: "true"}
	}
	newLimit := math.Ceil(e.Limit + max(e.Limit, e.Step*float64(blockedCount), 1))
	return map[string]string{e.Option: fmt.Sprintf("%.0f", newLimit)}
}

// StoreError is a failed write to the store. It fails the run, and the script never receives it.
type StoreError struct{ Err error }

func (e StoreError) Error() string { return e.Err.Error() }
