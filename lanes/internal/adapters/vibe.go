package adapters

import (
	"context"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// vibe implements Mistral Vibe's streaming output, which has one line for each complete message, and
// reads its session log.
var vibe = &subprocess.Adapter{Prepare: prepareVibe, NewParser: newVibeParser, LacksFinalEvent: true}

// prepareVibe redirects the session log to the call's directory, because vibe's output does not identify the session.
func prepareVibe(_ context.Context, launch *subprocess.Launch) error {
	dir, err := launch.CreateFilesDir()
	launch.SetEnv("VIBE_SESSION_LOGGING", wire.Encode(wire.Object{"enabled": true, "save_dir": dir}))
	return err
}

func newVibeParser(state *subprocess.CallState) subprocess.Parser {
	var subagentLogs wire.LogFollower
	return subprocess.Parser{
		ParseStdoutLine: func(line []byte) { parseVibeMessage(state, line) },
		PollLogs:        func() { pollVibeSubagentLogs(state, &subagentLogs) },
		Finalize:        func() { readVibeSessionLog(state) },
	}
}

// pollVibeSubagentLogs reports the tool calls of subagents, which stdout lacks. A log has one only after it has ended.
func pollVibeSubagentLogs(state *subprocess.CallState, logs *wire.LogFollower) {
	for _, path := range globInDir(state.Launch.FilesDir(), "*/agents/*/messages.jsonl") {
		logs.ReadNewLines(path, func(line []byte) {
			m := wire.Decode[vibeMessage](line)
			m.reportToolCalls(state)
		})
	}
}

type vibeMessage struct {
	Role       string         `json:"role"`
	Content    string         `json:"content"`
	ToolCallID string         `json:"tool_call_id"`
	ToolCalls  []chatToolCall `json:"tool_calls"`
}

// reportToolCalls reports the tool calls that m starts or ends.
func (m *vibeMessage) reportToolCalls(state *subprocess.CallState) {
	for _, call := range m.ToolCalls {
		state.ReportToolStart(call.describe())
	}
	if m.Role == "tool" {
		output, hasFailed := strings.CutPrefix(m.Content, "<tool_error>")
		state.ReportToolEnd(m.ToolCallID, strings.TrimSuffix(output, "</tool_error>"), hasFailed)
	}
}

func parseVibeMessage(state *subprocess.CallState, line []byte) {
	m := wire.Decode[vibeMessage](line)
	if m.Role == "assistant" {
		state.ReportMessage(m.Content)
	}
	m.reportToolCalls(state)
	switch {
	case m.Role == "tool":
		state.PollLogs() // a subagent's tool calls precede the next message
		state.EndTool(m.ToolCallID)
	case m.Role == "assistant" && len(m.ToolCalls) == 0:
		state.Result.Text, state.IsComplete = m.Content, true
	case m.Role == "assistant":
		state.Result.Text, state.IsComplete = "", false
		state.SetCommentary(m.Content)
		for _, toolCall := range m.ToolCalls {
			state.BeginTool(toolCall.ID)
		}
	}
}

// readVibeSessionLog sets the result's token counts and model.
func readVibeSessionLog(state *subprocess.CallState) {
	var log struct {
		Stats struct {
			Input  int `json:"session_prompt_tokens"`
			Output int `json:"session_completion_tokens"`
		} `json:"stats"`
		Config struct {
			Active string `json:"active_model"`
			Models []struct {
				Name  string `json:"name"`
				Alias string `json:"alias"`
			} `json:"models"`
		} `json:"config"`
	}
	result := &state.Result
	for _, path := range globInDir(state.Launch.FilesDir(), "*/meta.json") { // each compaction starts another log, with cumulative counts
		_ = configfile.ReadJSON(path, &log) // on an error, the usage is estimated
		result.Usage = lanes.Usage{Input: max(result.Usage.Input, log.Stats.Input), Output: max(result.Usage.Output, log.Stats.Output)}
	}
	for _, model := range log.Config.Models {
		if model.Alias == log.Config.Active {
			result.Model = model.Name
		}
	}
}
