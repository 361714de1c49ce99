// Package job defines what a tool call returns: its handle, report, status and error types.
package job

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"cli-bridge/runtime/event"
)

// PollInterval is how often a process checks the store for changes by other processes.
const PollInterval = 100 * time.Millisecond

// Job is a tool call that has started.
type Job interface {
	// Wait returns the job's final report. If ctx ends first, the job continues, and
	// the report has the status Running.
	Wait(ctx context.Context) Report
}

// Finished is a Job whose report is already known.
type Finished Report

// Wait returns the report immediately.
func (f Finished) Wait(context.Context) Report { return Report(f) }

// AskFunc asks the user, never a model, a yes-or-no question. It returns ErrNoUser
// if no user is available to answer.
type AskFunc func(ctx context.Context, question string) (yes bool, err error)

// Callbacks connect a job to its caller. They are called from any goroutine, and either may be nil.
type Callbacks struct {
	Observe func(event.Event)
	Ask     AskFunc
}

// Print sends text to Observe as a Logged event, if Observe is set.
func (c Callbacks) Print(text string) {
	if c.Observe != nil {
		c.Observe(event.Event{Kind: event.Logged, Text: text})
	}
}

// NewID returns prefix followed by byteCount random bytes in hexadecimal.
func NewID(prefix string, byteCount int) string {
	random := make([]byte, byteCount)
	_, _ = rand.Read(random) // it never fails
	return fmt.Sprintf("%s%x", prefix, random)
}

// FormatCount returns count followed by noun, with an "s" unless count is 1.
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
