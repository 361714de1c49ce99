package adapters

import (
	"path/filepath"
	"time"

	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/output"
)

// kimiTranscript reports a call's transcript. stdout has a tool call only after it has ended,
// without its status, and none of a subagent's, so a build is read from its session's logs.
// An ask cannot be, because concurrent sessions share its directory: it is read from
// stdout, and takes the status of each tool call from the log that has the same result.
type kimiTranscript struct {
	state     *subprocess.CallState
	startTime time.Time // older events are from an earlier call
	source    kimiSource
	results   resultMatcher
	logs      wire.LogFollower
}

// kimiSource is where a transcript is read from. The first source that has an event is used for the whole call.
type kimiSource int

const (
	kimiSourceUnknown kimiSource = iota
	kimiSourceStdout
	kimiSourceLog
)

func newKimiTranscript(state *subprocess.CallState) *kimiTranscript {
	return &kimiTranscript{state: state, startTime: time.Now(), results: resultMatcher{state: state}}
}

// formatKimiResultKey identifies a result among those of several sessions, whose IDs may be equal.
func formatKimiResultKey(id, toolOutput string) string {
	return id + "\n" + output.Head(toolOutput, 200)
}

func (t *kimiTranscript) reportStdoutLine(e *kimiLine) {
	if e.Role != "assistant" && e.Role != "tool" {
		return
	}
	t.state.PollLogs()
	if t.source == kimiSourceLog {
		return
	}
	t.source = kimiSourceStdout
	if e.Role == "tool" {
		t.results.addPrinted(formatKimiResultKey(e.ToolCallID, e.Content), toolResult{id: e.ToolCallID, output: e.Content})
		return
	}
	t.results.flush()
	t.state.ReportMessage(e.Content)
	for _, call := range e.ToolCalls {
		t.state.ReportToolStart(call.describe())
	}
}

func (t *kimiTranscript) pollLogs() {
	launch := t.state.Launch
	if !launch.Call.Build && len(t.results.printed) == 0 {
		return
	}
	for _, dir := range listActiveKimiSessionDirs(launch, t.startTime) {
		t.logs.ReadNewLines(filepath.Join(dir, kimiMainLog), t.parseLogLine) // first, because it has the calls that start the subagents
		for _, path := range globInDir(dir, "agents/*/wire.jsonl") {
			t.logs.ReadNewLines(path, t.parseLogLine)
		}
	}
}

func (t *kimiTranscript) parseLogLine(line []byte) {
	e := wire.Decode[kimiLoopEvent](line)
	event := &e.Event
	if event.Type == "" || e.UnixMilli < t.startTime.UnixMilli() {
		return
	}
	toolOutput := toolcall.ExtractText(event.Result.Output)
	if t.source == kimiSourceStdout {
		if event.Type == "tool.result" {
			t.results.addLogged(formatKimiResultKey(event.ToolCallID, toolOutput), toolResult{hasFailed: event.Result.IsError})
		}
		return
	}
	t.source = kimiSourceLog
	switch id := e.Agent + ":" + event.ToolCallID; {
	case event.Type == "content.part" && event.Part.Type == "text" && e.Agent == "main":
		t.state.ReportMessage(event.Part.Text)
	case event.Type == "tool.call":
		t.state.ReportToolStart(toolcall.New(id, event.Name, event.Args))
	case event.Type == "tool.result":
		t.state.ReportToolEnd(id, toolOutput, event.Result.IsError)
	}
}
