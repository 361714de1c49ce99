// Package event defines the progress events of a run, and the log that records them.
package event

import (
	"fmt"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
)

// Kind is the type of an Event.
type Kind string

// The kinds of event. An activity is a lane call or a command.
const (
	RunStarted         Kind = "run"
	PhaseStarted       Kind = "phase"
	Logged             Kind = "log"
	ActivityStarted    Kind = "start"
	ActionReported     Kind = "action" // a tool call by the model of a lane call
	ActivitySucceeded  Kind = "end"
	ActivityFailed     Kind = "fail"
	ParallelProgressed Kind = "parallel" // sent to the observer only, and not logged
)

// Event is one step of a run's progress.
type Event struct {
	Kind    Kind
	Subject string // a run ID, a lane key or a command line
	Text    string

	Activity    *Activity                 // the same pointer in an activity's start and end events
	Parallel    effect.ParallelProgress   // set for ParallelProgressed
	BudgetUsage func() effect.BudgetUsage // set for RunStarted; returns the current usage
}

var activityMarks = map[Kind]string{ActivityStarted: "→", ActionReported: " ", ActivitySucceeded: "✓", ActivityFailed: "✗"}

// String formats the event with secrets redacted and control characters removed.
func (e Event) String() string {
	switch e.Kind {
	case RunStarted:
		return fmt.Sprintf("run %s: %s", e.Subject, e.Text)
	case PhaseStarted:
		return "== " + output.TruncateLine(e.Text, 200)
	case Logged:
		return output.Sanitize(e.Text)
	}
	return fmt.Sprintf("%s %s: %s", activityMarks[e.Kind], output.TruncateLine(e.Subject, 80), output.TruncateLine(e.Text, 300))
}
