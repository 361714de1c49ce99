// Package subprocess runs one call on a lane's CLI, in a new process (cold) or in one
// that is already running (warm).
//
// A [Runner] builds the command line in a [Launch], starts the process and passes each
// output line to the [Parser] of the CLI's [Adapter]. The parser records the answer in a [CallState].
package subprocess

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"

	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
)

// Adapter describes how to call one CLI. Every field is optional: with the zero
// value, the prompt is written to stdin and stdout is the answer.
type Adapter struct {
	// Prepare adds the settings that a Spec cannot express, such as those that depend on the machine.
	Prepare func(ctx context.Context, launch *Launch) error
	// NewParser returns the parser of one call.
	NewParser func(state *CallState) Parser
	// FindDefaultModel returns the model in the user's settings for the CLI, or "".
	FindDefaultModel func() string
	// FindLoginProblem returns why the CLI's login cannot work, or "". It starts no process.
	FindLoginProblem func(env []string) string
	// ReadLoginStatus returns the login method in the CLI's settings, where Spec.LoginCheck does not report it.
	// It starts no process.
	ReadLoginStatus func(env []string) string
	// SendsImages is set if Prepare or the parser passes Launch.Images to the CLI.
	SendsImages bool
	// LacksFinalEvent is set if more work can follow an event that completes an answer.
	LacksFinalEvent bool
	// Server is the CLI's warm mode, or nil.
	Server *ServerAdapter
}

// Parser has the callbacks of one call, each of which may be nil. The two line
// callbacks are never called concurrently.
type Parser struct {
	// StartSession sends the first message. If it is set, stdin stays open for further messages.
	StartSession func()
	// RunHTTPSession makes the call on the process's HTTP server, until ctx is done.
	RunHTTPSession func(ctx context.Context)
	// ParseStdoutLine receives each line of stdout that starts with "{".
	ParseStdoutLine func(line []byte)
	// ParseStderrLine receives each line of stderr, and reports whether to keep it in Result.Stderr.
	ParseStderrLine func(line string) (keep bool)
	// IsToolRunning is for a CLI with no event at the start of a tool call. When the idle
	// timeout expires, it restarts if this returns true.
	IsToolRunning func() bool
	// PollLogs reports the transcript events that only the CLI's session logs have. If Call.OnTranscript is
	// set, it is called periodically and once before Finalize, never concurrently with a line callback.
	PollLogs func()
	// Finalize adds the data that no event reports, after the call has ended.
	Finalize func()
}

func (p Parser) hasEvents() bool { return p.ParseStdoutLine != nil || p.RunHTTPSession != nil }

func (a *Adapter) newParser(state *CallState) Parser {
	if a.NewParser == nil {
		return Parser{}
	}
	return a.NewParser(state)
}

// ProcessFunc connects streams to a process, and blocks until the process exits or ctx is done.
type ProcessFunc func(ctx context.Context, streams supervisor.Streams) (exitCode int, err error)

// RunCold makes the call of launch on the new process that runProcess starts.
func (a *Adapter) RunCold(ctx context.Context, launch *Launch, runProcess ProcessFunc) lanes.Result {
	state := &CallState{Launch: launch, stdin: newStdinQueue(), isNewProcess: true}
	defer state.stdin.abort()
	parser := a.newParser(state)
	return a.runCall(ctx, state, parser, func(ctx context.Context, streams supervisor.Streams) (int, error) {
		streams.Stdin = strings.NewReader(launch.Stdin)
		if parser.StartSession != nil {
			streams.Stdin = state.stdin
		}
		return runProcess(ctx, streams)
	})
}

// runCall passes the output of attach's process to parser, and returns the call's result.
func (a *Adapter) runCall(ctx context.Context, state *CallState, parser Parser, attach ProcessFunc) lanes.Result {
	call := state.Launch.Call
	ctx, state.cancel = context.WithCancelCause(ctx)
	state.contextErr, state.activity = ctx.Err, make(chan struct{}, 1)
	state.pollLogs = parser.PollLogs
	finishTranscript := state.startTranscript()
	defer finishTranscript()
	defer state.ReportRecovery()
	stdout, stderr := &output.Spool{Overflow: call.Overflow}, &output.Spool{Overflow: call.Overflow}
	streams := supervisor.Streams{Stdout: stdout, Stderr: stderr}
	stdoutLines := state.newLineWriter(stdout, func(line []byte) bool {
		isEvent := bytes.HasPrefix(line, []byte("{"))
		if isEvent {
			parser.ParseStdoutLine(line)
		}
		return !isEvent
	})
	stderrLines := state.newLineWriter(stderr, func(line []byte) bool { return parser.ParseStderrLine(string(line)) })
	if parser.ParseStdoutLine != nil {
		streams.Stdout = stdoutLines
	}
	if parser.ParseStderrLine != nil {
		streams.Stderr = stderrLines
	}
	if parser.StartSession != nil {
		parser.StartSession()
	}
	var goroutines sync.WaitGroup
	if parser.RunHTTPSession != nil {
		goroutines.Go(func() { parser.RunHTTPSession(ctx) })
	}
	if parser.hasEvents() {
		goroutines.Go(func() { state.watchEvents(ctx, call.IdleTimeout, !a.LacksFinalEvent, parser.IsToolRunning) })
	}
	if parser.PollLogs != nil && call.OnTranscript != nil {
		goroutines.Go(func() { state.pollLogsUntilDone(ctx) })
	}

	exitCode, err := attach(ctx, streams)
	state.Stop(nil)
	goroutines.Wait()
	result := &state.Result
	if !errors.Is(err, ErrCallEnded) {
		result.ExitCode = exitCode
	}
	stdoutLines.Flush()
	stderrLines.Flush()
	state.PollLogs()
	result.Stderr = stderr.Finish()
	plainOutput := stdout.Finish()
	isStreamed := state.HasText()
	switch {
	case !parser.hasEvents():
		result.Text, state.IsComplete = plainOutput, true
	case isStreamed:
		result.Text = state.TakeText()
	default:
		result.Text = call.Overflow.Truncate(result.Text)
	}
	if parser.Finalize != nil {
		parser.Finalize()
	}
	result.Failure = state.findFinalFailure(err, plainOutput)
	if isStreamed && result.Failure == nil && !state.needsColdStart {
		state.ReportMessage(result.Text)
	}
	return *result
}
