package executor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/transcript"
)

// LanePolicy contains the rules for every lane call of a run.
type LanePolicy struct {
	// MaxDepth is the nesting depth at which calls are refused.
	MaxDepth      int
	RedactPrompts bool
	// NeedsCopy reports whether an ask must run in a copy of its directory, because nothing prevents lane from writing.
	NeedsCopy func(lane *lanes.Lane) bool
	WarmPool  lanes.WarmPoolOptions
	// SubjectSuffix follows the lane key in progress events.
	SubjectSuffix string
}

// baseHooks is the part of route.AttemptHooks that asks and builds share. An attempt is one
// start of one lane; a request makes several if it is retried or falls through to another lane.
type baseHooks struct {
	budget     *budget.Budget
	events     *event.Log
	transcript *transcript.Writer
	policy     LanePolicy

	// forRequest sets these.
	request effect.Call
	env     lanes.ExecEnv

	// entries are the latest transcript entries of the finished attempts.
	entries []effect.TranscriptEntry

	// These describe the current attempt.
	recorder    *transcript.Recorder
	sandbox     supervisor.SandboxPolicy
	activity    *event.Activity
	reservation budget.Reservation
}

// forRequest returns a copy of the hooks for request, which runs in env.
func (h baseHooks) forRequest(request effect.Call, env lanes.ExecEnv) *baseHooks {
	h.request, h.env = request, env
	return &h
}

// setEnvironment sets the environment and the image paths of call.
func (h *baseHooks) setEnvironment(lane *lanes.Lane, call *lanes.Call) error {
	if depth := command.NestingDepth(); depth >= h.policy.MaxDepth {
		return fmt.Errorf("cannot call a lane: cli-bridge was started by another run's lane, and nesting depth %d has reached max_depth (%d); "+
			"do the task without calling a lane, or ask the user to raise max_depth", depth, h.policy.MaxDepth)
	}
	for _, inputPath := range h.request.Images {
		path := textfile.ResolvePath(h.env.Dir, inputPath)
		if !isRegularFile(path) {
			return fmt.Errorf("image file %s does not exist, or is not a regular file", path)
		}
		call.Images = append(call.Images, path)
	}
	call.ExecEnv, h.sandbox = h.env, lane.SandboxPolicy(h.env)
	return nil
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// startAttempt redacts the prompt, reserves the call in the budget, and emits its start event.
func (h *baseHooks) startAttempt(lane *lanes.Lane, call *lanes.Call) (err error) {
	h.redactPrompt(lane, call)
	if h.reservation, err = h.budget.Reserve(lane, call.Prompt); err != nil {
		return err
	}
	label := cmp.Or(h.request.Label, output.TruncateLine(h.request.Prompt, 60))
	h.activity = h.events.StartActivity(lane.Key+h.policy.SubjectSuffix, label)
	call.Overflow.Tap = h.activity.AppendOutput
	activity := h.activity
	h.recorder = h.transcript.NewRecorder(transcript.Call{Lane: lane.Key, Label: label, Dir: call.Dir, OnAction: func(entry effect.TranscriptEntry) {
		h.events.ReportAction(activity, transcript.FormatAction(entry))
	}})
	call.OnTranscript = h.recorder.Add
	return nil
}

// redactionNote prevents a model from treating the marker as the content of a file.
const redactionNote = "\n\n(Each [redacted] above replaces a secret in this message only. The files hold the real value.)"

// redactPrompt removes secrets from call.Prompt. In a build it keeps a value that only its
// name marks as a secret, because the builder may have to write that value to a file.
func (h *baseHooks) redactPrompt(lane *lanes.Lane, call *lanes.Call) {
	if !h.policy.RedactPrompts {
		return
	}
	redact := output.Redact
	if call.Build {
		redact = output.RedactKnown
	}
	if redacted := redact(call.Prompt); redacted != call.Prompt {
		call.Prompt = redacted + redactionNote
		h.events.Print(fmt.Sprintf("secrets in the prompt for %s were replaced with [redacted] (redact_prompts)", lane.Key))
	}
}

// finishAttempt commits the attempt's cost, and emits its end event. buildSummary
// is a builder's answer. It is "" for an ask, whose answer may quote any error message.
func (h *baseHooks) finishAttempt(result lanes.Result, usage effect.Usage, buildSummary string) {
	h.budget.Commit(h.reservation, result, usage)
	h.entries = append(h.entries, h.recorder.Finish(result.Text)...)
	h.entries = h.entries[max(0, len(h.entries)-transcript.MaxReplyEntries):]
	// A builder may report a denied write only in its answer.
	denial := command.ReportDenial(h.events, h.sandbox, h.env.Dir, result.Stderr+"\n"+buildSummary)
	var warmMark string
	if result.IsWarm {
		warmMark = " (warm)"
	}
	if failure := result.Failure; failure != nil {
		if denial != "" {
			failure.Message += "; " + denial
		}
		h.events.EndActivity(h.activity, event.ActivityFailed, fmt.Sprintf("%s%s: %s", failure.Kind, warmMark, failure.Message))
		return
	}
	text := "answered in " + h.activity.FormatElapsed() + warmMark
	if buildSummary != "" {
		text += ": " + output.Head(buildSummary, 4096)
	}
	h.activity.AppendOutput([]byte("\n" + output.TruncateLine(result.Text, event.MaxLineLength)))
	h.events.EndActivity(h.activity, event.ActivitySucceeded, text)
}

// Wait implements route.AttemptHooks.
func (h *baseHooks) Wait(ctx context.Context, resetTime time.Time) error {
	h.events.Print("waiting for a rate limit to reset at " + route.FormatResetTime(resetTime))
	return h.budget.SleepUntil(ctx, resetTime)
}
