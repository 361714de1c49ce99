package adapters

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// claude implements Claude Code's stream-json, for both input and output.
var claude = &subprocess.Adapter{
	Prepare: prepareClaude, NewParser: newClaudeParser, ReadLoginStatus: readClaudeKeyHelper, SendsImages: true, Server: claudeServer,
}

// readClaudeKeyHelper returns "apiKeyHelper" if the user's settings have one, and otherwise "". claude auth status
// omits the helper when CLAUDE_CODE_OAUTH_TOKEN is set, although the helper takes precedence.
func readClaudeKeyHelper(env []string) string {
	var settings struct{ APIKeyHelper string }
	_ = configfile.ReadJSON(environ.ResolvePath(env, "CLAUDE_CONFIG_DIR", ".claude", "settings.json"), &settings) // claude reports an invalid file
	if settings.APIKeyHelper == "" {
		return ""
	}
	return "apiKeyHelper"
}

func prepareClaude(_ context.Context, launch *subprocess.Launch) error {
	launch.Stdin = wire.Encode(buildClaudeMessage(launch)) + "\n"
	return nil
}

// buildClaudeMessage returns the prompt as a user message. Without client_composed,
// an @path in it would attach that file, and a leading / would run a command.
func buildClaudeMessage(launch *subprocess.Launch) wire.Object {
	var blocks []wire.Object
	for _, image := range launch.Images {
		blocks = append(blocks, wire.Object{"type": "image", "source": wire.Object{"type": "base64", "media_type": image.MediaType, "data": image.Data}})
	}
	blocks = append(blocks, wire.Object{"type": "text", "text": launch.Call.Prompt})
	return wire.Object{"type": "user", "message": wire.Object{"role": "user", "content": blocks}, "client_composed": true}
}

// claudeMessageBody is a message of the Messages API, which qwen also prints.
type claudeMessageBody struct {
	ID      string `json:"id"`
	Model   string `json:"model"`
	Content []struct {
		Text  string `json:"text"`
		ID    string `json:"id"`   // of a tool call
		Name  string `json:"name"` // of its tool
		Input any    `json:"input"`

		ToolUseID string `json:"tool_use_id"` // of a tool result
		Output    any    `json:"content"`
		IsError   bool   `json:"is_error"`
	} `json:"content"`
}

// report passes the tool calls and results in m to the transcript, and also its text if includesText.
func (m claudeMessageBody) report(state *subprocess.CallState, includesText bool) {
	for _, block := range m.Content {
		switch {
		case block.ToolUseID != "":
			state.ReportToolEnd(block.ToolUseID, toolcall.ExtractText(block.Output), block.IsError)
		case block.Name != "":
			state.ReportToolStart(toolcall.New(block.ID, block.Name, block.Input))
		case includesText:
			state.ReportMessage(block.Text)
		}
	}
}

// apply records the tool calls that m starts or ends, and appends an assistant's text to response.
func (m claudeMessageBody) apply(state *subprocess.CallState, response *responseBuffer, isAssistant bool) {
	for _, block := range m.Content {
		switch {
		case block.ToolUseID != "":
			state.EndTool(block.ToolUseID)
		case block.Name != "":
			response.discard(state)
			state.BeginTool(block.ID)
			state.ReportProgress(block.Name)
		case isAssistant:
			state.ReportProgress(block.Text)
			response.current += block.Text
		}
	}
}

type claudeLine struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`

	ParentToolUseID string            `json:"parent_tool_use_id"` // set for a subagent
	Message         claudeMessageBody `json:"message"`
	IsSynthetic     bool              `json:"isSynthetic"` // claude wrote this user message
	RefusalRetry    bool              `json:"refusal_retry"`

	Error         string `json:"error"`
	ErrorStatus   int    `json:"error_status"`
	RateLimitInfo struct {
		Status         string `json:"status"`
		ResetsAt       int64  `json:"resetsAt"`
		IsUsingOverage bool   `json:"isUsingOverage"`
	} `json:"rate_limit_info"`

	IsError        bool     `json:"is_error"` // even when Subtype is "success"
	APIErrorStatus int      `json:"api_error_status"`
	StopReason     string   `json:"stop_reason"`
	TerminalReason string   `json:"terminal_reason"`
	Errors         []string `json:"errors"`
	Result         string   `json:"result"`
	Usage          struct {
		Input         int `json:"input_tokens"`
		CacheRead     int `json:"cache_read_input_tokens"`
		CacheCreation int `json:"cache_creation_input_tokens"`
		Output        int `json:"output_tokens"`
	} `json:"usage"`
}

type claudeParser struct {
	state      *subprocess.CallState
	response   responseBuffer
	responseID string
	resetAt    time.Time // of a limit, from an event before the result
	errorType  string    // of an error that the result only describes
}

func newClaudeParser(state *subprocess.CallState) subprocess.Parser {
	return subprocess.Parser{ParseStdoutLine: (&claudeParser{state: state}).parseEvent}
}

func (p *claudeParser) parseEvent(line []byte) {
	state, e := p.state, wire.Decode[claudeLine](line)
	state.Result.Session.ID = cmp.Or(e.SessionID, state.Result.Session.ID)
	e.Message.report(state, e.Type == "assistant" && e.ParentToolUseID == "" && e.Message.Model != "<synthetic>")
	switch {
	case e.Type == "stream_event":
		state.ReportRecovery()
	case e.Type == "assistant" && e.Message.Model == "<synthetic>":
		p.errorType = e.Error
	case e.Type == "assistant":
		state.ReportRecovery()
		if e.ParentToolUseID != "" {
			return
		}
		if e.Message.ID != p.responseID { // it replaces a response that was not continued
			p.responseID, p.response.current = e.Message.ID, ""
		}
		state.Result.Model, state.IsComplete = e.Message.Model, false
		e.Message.apply(state, &p.response, true)
	case e.Type == "user" && e.RefusalRetry:
		p.response.discard(state)
	case e.Type == "user" && e.IsSynthetic && e.ParentToolUseID == "":
		p.response.startContinuation()
	case e.Type == "user":
		e.Message.apply(state, &p.response, false)
	case e.Subtype == "api_retry":
		state.ReportRetry(state.Classify(e.ErrorStatus, e.Error, fmt.Sprintf("HTTP %d, %s", e.ErrorStatus, e.Error)))
	case e.Type == "rate_limit_event":
		// Do not stop the call: with extra usage enabled, it succeeds.
		if info := e.RateLimitInfo; info.Status == "rejected" && info.ResetsAt > 0 {
			p.resetAt = time.Unix(info.ResetsAt, 0)
		}
		if e.RateLimitInfo.IsUsingOverage {
			state.Result.Overage = &lanes.Overage{ResetAt: p.resetAt}
		}
	case e.Type == "result":
		p.handleResult(e)
	}
}

func (p *claudeParser) handleResult(e claudeLine) {
	result := &p.state.Result
	p.state.IsComplete = true
	result.Usage = lanes.Usage{Input: e.Usage.Input + e.Usage.CacheRead + e.Usage.CacheCreation, Output: e.Usage.Output}
	switch {
	case e.IsError:
		errorType := p.errorType
		for _, reason := range []string{e.StopReason, e.TerminalReason} {
			if lanes.IsFailureReason(reason) {
				errorType = reason
			}
		}
		result.Failure = p.state.Classify(e.APIErrorStatus, errorType, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
		if result.Failure.Kind == lanes.Limit && !p.resetAt.IsZero() {
			result.Failure.ResetAt = p.resetAt
		}
	case lanes.IsFailureReason(e.StopReason):
		result.Text, result.Failure = e.Result, lanes.NewTruncatedFailure(e.StopReason)
	case e.Result != "" && strings.HasSuffix(strings.TrimSpace(p.response.current), strings.TrimSpace(e.Result)):
		result.Text = p.response.earlier + p.response.current // e.Result is only the last block of the last response
	default:
		result.Text = e.Result
	}
	p.response.earlier = ""
}
