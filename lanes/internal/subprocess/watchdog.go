package subprocess

import (
	"context"
	"fmt"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/uptime"
)

// exitTimeout is how long a program may take to exit after its final event.
const exitTimeout = 3 * time.Second

// BeginTool records that the tool call id is running, which suspends the idle timeout.
// The text so far becomes commentary.
func (s *CallState) BeginTool(id string) {
	s.ReportProgress("using a tool")
	s.ReportRecovery()
	s.EndMessage()
	s.SuspendIdleTimeout(id)
}

// SuspendIdleTimeout disables the idle timeout until EndTool(id).
func (s *CallState) SuspendIdleTimeout(id string) {
	if s.runningTools == nil {
		s.runningTools = map[string]bool{}
	}
	s.runningTools[id] = true
}

// EndTool records that the tool call id has ended. An unknown id is ignored.
func (s *CallState) EndTool(id string) { delete(s.runningTools, id) }

// watchEvents stops the program once its events pause for too long: for exitTimeout after
// the final one if hasFinalEvent, and otherwise for idleTimeout outside a tool call.
// isToolRunning may be nil.
func (s *CallState) watchEvents(ctx context.Context, idleTimeout time.Duration, hasFinalEvent bool, isToolRunning func() bool) {
	idleFailure := &lanes.Failure{Kind: lanes.Timeout, Message: fmt.Sprintf("the program sent no event for %v: to wait longer, raise the setting idle_timeout_s", idleTimeout)}
	for ctx.Err() == nil {
		s.mu.Lock()
		timeout, cause := idleTimeout, error(idleFailure)
		if s.IsComplete && hasFinalEvent {
			timeout, cause = exitTimeout, ErrCallEnded
		} else if len(s.runningTools) > 0 {
			timeout = 0
		}
		s.mu.Unlock()
		if s.waitForActivity(ctx, timeout) || ctx.Err() != nil {
			continue
		}
		if isToolRunning == nil || !isToolRunning() {
			s.Stop(cause)
		}
	}
}

// waitForActivity reports whether an event arrived within timeout, for which 0 is no limit.
func (s *CallState) waitForActivity(ctx context.Context, timeout time.Duration) bool {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = uptime.WithTimeout(ctx, timeout, ErrTimeout)
		defer cancel()
	}
	select {
	case <-s.activity:
		return true
	case <-ctx.Done():
		return false
	}
}
