package adapters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// copilot implements the JSON output of GitHub Copilot CLI.
var copilot = &subprocess.Adapter{Prepare: prepareCopilot, NewParser: newCopilotParser, FindDefaultModel: findCopilotModel}

func getCopilotPath(name string) string {
	return environ.ResolvePath(os.Environ(), "COPILOT_HOME", ".copilot", name)
}

func findCopilotModel() string {
	var settings struct {
		Model string `json:"model"`
	}
	_ = configfile.ReadJSON(getCopilotPath("settings.json"), &settings) // copilot reports an invalid file
	return cmp.Or(os.Getenv("COPILOT_MODEL"), settings.Model)
}

// prepareCopilot disables the user's MCP servers, which can only be done by name.
func prepareCopilot(_ context.Context, launch *subprocess.Launch) error {
	var config struct {
		Servers map[string]struct{} `json:"mcpServers"`
	}
	_ = configfile.ReadJSON(getCopilotPath("mcp-config.json"), &config) // copilot starts no server from an invalid file
	for _, name := range slices.Sorted(maps.Keys(config.Servers)) {
		launch.ExtraArgs = append(launch.ExtraArgs, "--disable-mcp-server="+name)
	}
	launch.AssignSessionID("--session-id")
	return nil
}

type copilotLine struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionId"`
	Data      struct {
		Model        string     `json:"model"`
		Content      string     `json:"content"`
		Delta        string     `json:"deltaContent"`
		ChunkIndex   int        `json:"chunkIndex"`
		ChunkCount   int        `json:"chunkCount"`
		ToolRequests []struct{} `json:"toolRequests"`
		ToolCallID   string     `json:"toolCallId"`
		ParentCallID string     `json:"parentToolCallId"` // set for a subagent
		StatusCode   int        `json:"statusCode"`
		ErrorType    string     `json:"errorType"`
		Message      string     `json:"message"`
		ErrorMessage string     `json:"errorMessage"`

		ToolName  string `json:"toolName"`
		Arguments any    `json:"arguments"`
		Success   bool   `json:"success"` // even for a non-zero exit code
		Shell     struct {
			ExitCode int `json:"exitCode"`
		} `json:"shellExecution"`
		Result struct {
			Content string `json:"content"`
		} `json:"result"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	} `json:"data"`
}

// reportToolCall reports the tool call that e starts or ends, if any.
func (e *copilotLine) reportToolCall(state *subprocess.CallState) {
	switch data := &e.Data; e.Type {
	case "tool.execution_start":
		state.ReportToolStart(toolcall.New(data.ToolCallID, data.ToolName, data.Arguments))
	case "tool.execution_complete":
		state.ReportToolEnd(data.ToolCallID, cmp.Or(data.Result.Content, data.Error.Message), !data.Success || data.Shell.ExitCode != 0)
	}
}

// copilotMaxContinuations is how often copilot continues a response that reaches the output
// limit. After that, its events do not distinguish a truncated response from a complete one.
const copilotMaxContinuations = 2

type copilotParser struct {
	state *subprocess.CallState
	// response has the deltas of a turn until its message arrives. A response
	// that reached the output limit has deltas, but no message.
	response responseBuffer
	// mayBeTruncated is set if the answer ends with the last continuation that copilot allows.
	mayBeTruncated bool
}

func newCopilotParser(state *subprocess.CallState) subprocess.Parser {
	p := &copilotParser{state: state}
	return subprocess.Parser{ParseStdoutLine: p.parseEvent, Finalize: p.finalize}
}

func (p *copilotParser) parseEvent(line []byte) {
	state, e := p.state, wire.Decode[copilotLine](line)
	e.reportToolCall(state)
	if e.Data.ParentCallID != "" {
		return
	}
	switch e.Type {
	case "user.message":
		state.ConfirmSession()
	case "assistant.message_delta":
		state.ReportRecovery()
		p.response.current += e.Data.Delta
	case "assistant.reasoning_delta":
		state.ReportRecovery()
	case "assistant.message":
		p.handleMessage(e)
	case "assistant.turn_end":
		if p.response.current != "" {
			p.response.startContinuation()
		}
	case "tool.execution_start":
		p.response.discard(state)
		state.BeginTool(e.Data.ToolCallID)
	case "tool.execution_complete":
		state.EndTool(e.Data.ToolCallID)
	case "model.call_failure":
		p.response.current = ""
		state.ReportRetry(state.Classify(e.Data.StatusCode, "", fmt.Sprintf("HTTP %d %s", e.Data.StatusCode, e.Data.ErrorMessage)))
	case "session.error":
		state.Result.Failure = state.Classify(e.Data.StatusCode, e.Data.ErrorType, e.Data.ErrorType+" error: "+e.Data.Message)
	case "result":
		state.IsComplete, state.Result.Session.ID = true, e.SessionID
		if state.Result.Failure == nil && p.response.earlier != "" {
			state.Result.Failure = lanes.NewTruncatedFailure("length")
		}
	}
}

// handleMessage adds a message, which is one chunk of a response, to the answer.
func (p *copilotParser) handleMessage(e copilotLine) {
	result := &p.state.Result
	p.state.ReportRecovery()
	result.Model = cmp.Or(e.Data.Model, result.Model)
	if e.Data.ChunkIndex == 0 {
		result.Text, result.Failure = p.response.earlier, nil
		p.mayBeTruncated = p.response.continuationCount >= copilotMaxContinuations
	}
	result.Text += e.Data.Content
	if e.Data.ChunkIndex+1 >= e.Data.ChunkCount {
		p.state.ReportMessage(result.Text)
	}
	if len(e.Data.ToolRequests) > 0 {
		result.Commentary, result.Text = cmp.Or(result.Text, result.Commentary), ""
	}
	p.response = responseBuffer{}
}

// finalize sets the usage, and fails an answer that was truncated or filtered.
func (p *copilotParser) finalize() {
	p.readUsageFile()
	result := &p.state.Result
	if result.Failure != nil || !p.state.IsComplete {
		return
	}
	switch reason := readCopilotFinishReason(result.Session.ID); {
	case lanes.IsFailureReason(reason):
		result.Failure = lanes.NewTruncatedFailure(reason)
	case reason == "" && p.mayBeTruncated:
		result.Failure = lanes.NewTruncatedFailure("length")
	}
}

// readCopilotFinishReason returns the finish reason of the main agent's last response, which only the session's log has, or "".
func readCopilotFinishReason(sessionID string) (reason string) {
	type usageRecord struct {
		Data struct {
			Usage struct{ InteractionType, FinishReason string }
		}
	}
	wire.ReadEventLog(getCopilotPath(filepath.Join("session-state", sessionID, "events.jsonl")), "session.usage_record", func(e usageRecord) {
		if e.Data.Usage.InteractionType == "conversation-agent" {
			reason = e.Data.Usage.FinishReason
		}
	})
	return reason
}

// readUsageFile reads the token counts, which no event has, from the file of --usage-output-file.
func (p *copilotParser) readUsageFile() {
	var report struct {
		Models map[string]struct {
			Usage wire.CamelTokenCounts `json:"usage"`
		} `json:"modelMetrics"`
	}
	_ = configfile.ReadJSON(filepath.Join(p.state.Launch.FilesDir(), "usage.json"), &report) // on an error, the usage is estimated
	var total lanes.Usage
	for _, model := range report.Models {
		total.Input += model.Usage.Input
		total.Output += model.Usage.Output
	}
	p.state.SetSessionUsage(total)
}
