package adapters

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// codexSubagents reports the tool calls of subagents from their sessions' logs, because codex exec
// prints none. A log has a tool call only after it has ended.
type codexSubagents struct {
	state             *subprocess.CallState
	startTime         time.Time         // older items are from an earlier call, or copied from the parent's log
	logPathByThreadID map[string]string // "" until the log is found
	logs              wire.LogFollower
}

func newCodexSubagents(state *subprocess.CallState) *codexSubagents {
	return &codexSubagents{state: state, startTime: time.Now(), logPathByThreadID: map[string]string{}}
}

type codexLogRecord struct {
	Payload struct {
		Type        string `json:"type"`
		ThreadID    string `json:"thread_id"`
		CompletedAt int64  `json:"completed_at_ms"`
		Item        struct {
			ID, Type, Status string
			Command          []string
			Output           string              `json:"aggregated_output"`
			Changes          map[string]struct{} // by path
			Stdout, Stderr   string
			Query, Tool      string
			Arguments        any
			AgentThreadID    string `json:"agent_thread_id"`
		} `json:"item"`
	} `json:"payload"`
}

func (s *codexSubagents) addThreads(threadIDs ...string) {
	for _, id := range threadIDs {
		if _, exists := s.logPathByThreadID[id]; !exists && id != "" && id != s.state.Result.Session.ID {
			s.logPathByThreadID[id] = ""
		}
	}
}

func (s *codexSubagents) pollLogs() {
	for threadID, path := range s.logPathByThreadID {
		if path == "" {
			path = findCodexLog(s.state.Launch, threadID)
			s.logPathByThreadID[threadID] = path
		}
		s.logs.ReadNewLines(path, func(line []byte) { s.parseLogLine(threadID, line) })
	}
}

func (s *codexSubagents) parseLogLine(threadID string, line []byte) {
	payload := wire.Decode[codexLogRecord](line).Payload
	if payload.Type != "item_completed" || payload.ThreadID != threadID || payload.CompletedAt < s.startTime.UnixMilli() {
		return
	}
	item := payload.Item
	s.addThreads(item.AgentThreadID)
	call := toolcall.New(threadID+":"+item.ID, item.Tool, item.Arguments)
	switch item.Type {
	case "CommandExecution":
		call.Tool, call.Command = codexShellTool, cmp.Or(toolcall.FindScript(item.Command), strings.Join(item.Command, " "))
	case "FileChange":
		call.Tool, call.Paths = codexPatchTool, slices.Sorted(maps.Keys(item.Changes))
	case "WebSearch":
		call.Tool, call.Argument = codexSearchTool, item.Query
	}
	if call.Tool != "" {
		s.state.ReportToolStart(call)
		s.state.ReportToolEnd(call.ID, cmp.Or(item.Output, item.Stdout+item.Stderr), isCodexFailureStatus(item.Status))
	}
}
