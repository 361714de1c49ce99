package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/lanes/transcript"
)

// emptyRetryTimeout is long enough for a CLI to repeat a request after an empty response.
const emptyRetryTimeout = 2 * time.Second

// The arguments of CallState.Stop, besides a *lanes.Failure.
var (
	// ErrCallEnded stops a program that would wait for another prompt. It is
	// treated as exit code 0, so the answer must still be complete.
	ErrCallEnded = errors.New("the call has ended")
	// ErrNotReady stops a warm process that cannot accept the prompt. The call then starts cold.
	ErrNotReady = errors.New("the warm process was not ready for the prompt")
)

// errNeedsColdStart stops a call on a warm process whose events do not determine the answer.
var errNeedsColdStart = errors.New("the warm process does not report which text is the answer")

// CallState accumulates the result of one call from its parser's events. Except for
// Stop, it may be used only in a Parser callback, and by RunHTTPSession in HandleEvent.
type CallState struct {
	// Launch has the lane, the call and the command. A parser must not modify it.
	Launch *Launch
	// Result is the result so far. The text of AppendText replaces Result.Text when the call ends.
	Result lanes.Result
	// IsComplete is set by the parser at the event that ends the answer.
	IsComplete bool
	// IsReusable is set by a server's parser if the process is idle and can serve another call.
	IsReusable bool

	mu         sync.Mutex // stdout and stderr are read concurrently
	cancel     context.CancelCauseFunc
	contextErr func() error // not nil once the call has been stopped

	text            *output.Spool // of AppendText
	retryTimer      *time.Timer   // runs while the program retries
	hasRetriedLogin bool
	runningTools    map[string]bool // by ID
	activity        chan struct{}   // see watchEvents

	transcriptEvents  chan transcript.Event // nil if Call.OnTranscript is nil
	pathCountByToolID map[string]int        // of the running tool calls that have several paths
	pollLogs          func()                // the parser's, or nil

	stdin          *stdinQueue
	worker         *worker // nil for a cold process
	isNewProcess   bool
	isPromptSent   bool
	needsColdStart bool
}

// Stop ends the call with cause, unless it has already ended. It is safe for concurrent use.
func (s *CallState) Stop(cause error) { s.cancel(cause) }

// RestartCold ends a call on a warm process, which is then repeated on a new process.
func (s *CallState) RestartCold() {
	s.needsColdStart = true
	s.Stop(errNeedsColdStart)
}

// HandleEvent calls handle with the state locked, and restarts the idle timeout.
func (s *CallState) HandleEvent(handle func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	handle()
	select {
	case s.activity <- struct{}{}:
	default:
	}
}

// newLineWriter returns a writer that passes each line to parse, and copies to kept those for which parse returns true.
func (s *CallState) newLineWriter(kept io.Writer, parse func(line []byte) (keep bool)) *wire.LineWriter {
	return &wire.LineWriter{OnLine: func(line []byte) {
		s.HandleEvent(func() {
			previousID := s.Result.Session.ID
			if parse(line) {
				_, _ = kept.Write(append(line, '\n'))
			}
			if onSession := s.Launch.Call.OnSession; onSession != nil && s.Result.Session.ID != previousID {
				onSession(s.Result.Session.ID)
			}
		})
	}}
}

// AppendText adds a fragment to an answer that is streamed.
func (s *CallState) AppendText(fragment string) {
	s.ReportRecovery()
	if s.text == nil {
		s.text = &output.Spool{Overflow: s.Launch.Call.Overflow}
	}
	_, _ = s.text.Write([]byte(fragment))
}

// HasText reports whether AppendText has been called since the text was last removed.
func (s *CallState) HasText() bool { return s.text != nil }

// TakeText removes and returns the text of AppendText.
func (s *CallState) TakeText() string {
	if s.text == nil {
		return ""
	}
	text := s.text.Finish()
	s.text = nil
	return text
}

// EndMessage reports the text of AppendText as a message that was not the answer, and moves it to Result.Commentary.
func (s *CallState) EndMessage() {
	text := s.TakeText()
	s.ReportMessage(text)
	s.SetCommentary(text)
}

// ResetText moves the text of AppendText, which was not the answer, to Result.Commentary. It reports no message.
func (s *CallState) ResetText() { s.SetCommentary(s.TakeText()) }

// SetCommentary sets Result.Commentary, unless text is blank.
func (s *CallState) SetCommentary(text string) {
	if strings.TrimSpace(text) != "" {
		s.Result.Commentary = text
	}
}

// ReportProgress shows line in the progress display, unless it is empty.
func (s *CallState) ReportProgress(line string) {
	if line != "" {
		s.Launch.Call.Overflow.WriteToTap([]byte("\n" + line + "\n"))
	}
}

// ConfirmSession sets the result's session to the one that the call assigned or resumed. It
// must not be called before the program has stored that session.
func (s *CallState) ConfirmSession() {
	s.Result.Session.ID = cmp.Or(s.Result.Session.ID, s.Launch.NewSessionID, s.Launch.Call.Session.ID)
}

// SetSessionUsage records the token total of the whole session, and derives this call's usage from it.
func (s *CallState) SetSessionUsage(total lanes.Usage) {
	previous := s.Launch.Call.Session.Usage
	s.Result.Session.Usage = total
	s.Result.Usage = lanes.Usage{Input: max(0, total.Input-previous.Input), Output: max(0, total.Output-previous.Output)}
}

// Classify returns the failure for an error of the call's lane. status and errorType may be zero.
func (s *CallState) Classify(status int, errorType, message string) *lanes.Failure {
	return s.Launch.Lane.Classify(lanes.VendorError{Status: status, Type: errorType, Message: message})
}

// ClassifyMessage is Classify for an error that has only a message.
func (s *CallState) ClassifyMessage(message string) *lanes.Failure { return s.Classify(0, "", message) }

// ReportRetry records a failure that the program is about to retry. Retries can take minutes, so the
// call is stopped at a refusal, at a second login failure, and at a limit or an empty response that
// ReportRecovery does not follow in time.
func (s *CallState) ReportRetry(failure *lanes.Failure) {
	switch {
	case failure.Kind == lanes.Auth && !s.hasRetriedLogin: // the program may refresh its token
		s.hasRetriedLogin = true
		return
	case failure.Kind == lanes.Auth || failure.IsRefusal:
		s.Stop(failure)
		return
	case s.retryTimer != nil || failure.Kind == lanes.Failed:
		return
	}
	timeout := s.Launch.Call.RateLimitTimeout
	if failure.Kind != lanes.Limit {
		timeout = min(timeout, emptyRetryTimeout)
	} else if time.Until(failure.ResetAt) > timeout {
		timeout = 0
	}
	s.retryTimer = time.AfterFunc(timeout, func() { s.Stop(failure) })
}

// ReportRecovery records that the model has responded since the last ReportRetry.
func (s *CallState) ReportRecovery() {
	s.hasRetriedLogin = false
	if s.retryTimer != nil {
		s.retryTimer.Stop()
		s.retryTimer = nil
	}
}

// findFinalFailure returns why the call failed, or nil. plainOutput is the part of stdout that was not an event.
func (s *CallState) findFinalFailure(runErr error, plainOutput string) *lanes.Failure {
	result := s.Result
	var stopCause *lanes.Failure
	switch {
	case errors.As(runErr, &stopCause): // takes precedence over the program's reaction to being stopped
		return stopCause
	case result.Failure != nil:
		return result.Failure
	case errors.As(runErr, new(*supervisor.StartError)):
		return &lanes.Failure{Kind: lanes.Missing, Message: runErr.Error()}
	case runErr != nil && !errors.Is(runErr, ErrCallEnded):
		return &lanes.Failure{Kind: lanes.Failed, Message: runErr.Error()}
	case result.ExitCode != 0:
		tail := lanes.GetOutputTail(plainOutput + "\n" + result.Stderr)
		failure := s.ClassifyMessage(tail)
		failure.Message = lanes.AppendOutput(fmt.Sprintf("the program exited with code %d", result.ExitCode), tail)
		return failure
	case !s.IsComplete && result.Text+plainOutput != "":
		return &lanes.Failure{Kind: lanes.Failed, Message: lanes.AppendOutput("the program's output ended before the answer was complete", plainOutput+result.Stderr)}
	}
	return nil
}
