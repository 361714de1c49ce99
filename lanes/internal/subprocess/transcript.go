package subprocess

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/transcript"
)

// This file has the methods that pass events to Call.OnTranscript. They do not affect the call's result.

// logPollInterval is the longest delay of an event that only a session log has.
const logPollInterval = 250 * time.Millisecond

// maxQueuedEvents is how far the parser may be ahead of Call.OnTranscript before it blocks.
const maxQueuedEvents = 64

// startTranscript passes the reported events to Call.OnTranscript on another goroutine, so that
// parsing continues while they are stored. finish returns once all of them have been passed.
func (s *CallState) startTranscript() (finish func()) {
	onTranscript := s.Launch.Call.OnTranscript
	if onTranscript == nil {
		return func() {}
	}
	s.transcriptEvents = make(chan transcript.Event, maxQueuedEvents)
	var consumer sync.WaitGroup
	consumer.Go(func() {
		for event := range s.transcriptEvents {
			onTranscript(event)
		}
	})
	return func() {
		close(s.transcriptEvents)
		consumer.Wait()
	}
}

// PollLogs calls Parser.PollLogs, if both it and Call.OnTranscript are set.
func (s *CallState) PollLogs() {
	if s.pollLogs != nil && s.transcriptEvents != nil {
		s.pollLogs()
	}
}

// pollLogsUntilDone calls PollLogs every logPollInterval. It does not restart the idle timeout.
func (s *CallState) pollLogsUntilDone(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(logPollInterval):
			s.mu.Lock()
			s.PollLogs()
			s.mu.Unlock()
		}
	}
}

// ReportMessage reports a complete message of the model, without its thinking. It ignores a blank text.
func (s *CallState) ReportMessage(text string) {
	if s.transcriptEvents == nil {
		return
	}
	if text = output.StripThinking(text, s.Launch.Call.Prompt); strings.TrimSpace(text) != "" {
		s.transcriptEvents <- transcript.Event{Kind: transcript.Message, Text: text}
	}
}

// ReportToolStart reports the start of call, as one event for each of its paths. It may be repeated to add details.
func (s *CallState) ReportToolStart(call toolcall.Call) {
	if s.transcriptEvents == nil {
		return
	}
	event := transcript.Event{Kind: transcript.ToolStart, ToolID: call.ID, Tool: call.Tool, Command: call.Command, Argument: call.Argument}
	if len(call.Paths) == 0 {
		s.transcriptEvents <- event
	}
	for index, path := range call.Paths {
		event.ToolID, event.Path = formatToolID(call.ID, index), path
		s.transcriptEvents <- event
	}
	if len(call.Paths) > max(1, s.pathCountByToolID[call.ID]) {
		if s.pathCountByToolID == nil {
			s.pathCountByToolID = map[string]int{}
		}
		s.pathCountByToolID[call.ID] = len(call.Paths)
	}
}

// ReportToolEnd reports the end of the tool call id, as one event for each of its paths.
func (s *CallState) ReportToolEnd(id, toolOutput string, hasFailed bool) {
	if s.transcriptEvents == nil {
		return
	}
	for index := range max(1, s.pathCountByToolID[id]) {
		s.transcriptEvents <- transcript.Event{Kind: transcript.ToolEnd, ToolID: formatToolID(id, index), Text: toolOutput, HasFailed: hasFailed}
	}
	delete(s.pathCountByToolID, id)
}

// formatToolID returns the Event.ToolID of the path at pathIndex in the tool call id.
func formatToolID(id string, pathIndex int) string {
	if pathIndex == 0 {
		return id
	}
	return id + "#" + strconv.Itoa(pathIndex)
}
