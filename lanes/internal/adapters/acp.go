package adapters

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// acp implements the Agent Client Protocol: JSON-RPC on stdio, with one session for each call.
var acp = &subprocess.Adapter{
	NewParser: newACPParser, SendsImages: true,
	Server: &subprocess.ServerAdapter{Adapter: subprocess.Adapter{NewParser: newACPParser}, CanServe: canServeOverACP},
}

// canServeOverACP returns false for a prompt that an agent would run as a command.
func canServeOverACP(launch *subprocess.Launch) bool {
	return strings.IndexAny(strings.TrimSpace(launch.Call.Prompt), "/$") != 0
}

// The methods whose responses advance a call.
const (
	acpInitialize = "initialize"
	acpNewSession = "session/new"
	acpPrompt     = "session/prompt"
)

// acpLoginRequired is a JSON-RPC error code.
const acpLoginRequired = -32000

type acpMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		SessionID string    `json:"sessionId"`
		Update    acpUpdate `json:"update"`
		ToolCall  struct {
			Kind string `json:"kind"`
		} `json:"toolCall"`
		Options []struct {
			ID   string `json:"optionId"`
			Kind string `json:"kind"`
		} `json:"options"`
	} `json:"params"`
	Result struct {
		Capabilities struct {
			Prompt struct {
				Image bool `json:"image"`
			} `json:"promptCapabilities"`
		} `json:"agentCapabilities"`
		SessionID string `json:"sessionId"`
		Models    struct {
			Current string `json:"currentModelId"`
		} `json:"models"`
		ConfigOptions []struct {
			ID       string `json:"id"`
			Category string `json:"category"`
			Current  string `json:"currentValue"`
		} `json:"configOptions"`
		StopReason string                `json:"stopReason"`
		Usage      wire.CamelTokenCounts `json:"usage"`
		Meta       struct {
			Quota struct {
				Models []struct {
					Name   string           `json:"model"`
					Tokens wire.TokenCounts `json:"token_count"`
				} `json:"model_usage"`
			} `json:"quota"` // gemini's
		} `json:"_meta"`
	} `json:"result"`
	Error *struct {
		Code    int             `json:"code"`
		Message string          `json:"message"`
		Data    json.RawMessage `json:"data"`
	} `json:"error"`
}

// getSessionModel returns the model in the response to session/new, or "".
func (m acpMessage) getSessionModel() string {
	for _, option := range m.Result.ConfigOptions {
		if cmp.Or(option.Category, option.ID) == "model" {
			return cmp.Or(option.Current, m.Result.Models.Current)
		}
	}
	return m.Result.Models.Current
}

type acpParser struct {
	state     *subprocess.CallState
	sessionID string // distinguishes this call's events from an earlier call's
}

func newACPParser(state *subprocess.CallState) subprocess.Parser {
	p := &acpParser{state: state}
	return subprocess.Parser{StartSession: p.startSession, ParseStdoutLine: p.parseMessage}
}

func (p *acpParser) startSession() {
	if p.state.IsNewProcess() {
		p.state.SendRequest(acpInitialize, wire.Object{"protocolVersion": 1, "clientCapabilities": wire.Object{}})
	} else {
		p.requestSession()
	}
}

func (p *acpParser) requestSession() {
	p.state.SendRequest(acpNewSession, wire.Object{"cwd": p.state.Launch.Call.Dir, "mcpServers": []wire.Object{}})
}

func (p *acpParser) parseMessage(line []byte) {
	state, m := p.state, wire.Decode[acpMessage](line)
	switch update := m.Params.Update; {
	case m.Method == "":
		p.handleResponse(m)
	case m.Method == "session/request_permission":
		state.Send(wire.Object{"jsonrpc": "2.0", "id": m.ID, "result": wire.Object{"outcome": choosePermission(m, state.Launch.Call.Build)}})
	case m.ID != nil:
		state.RejectRequest(m.ID)
	case m.Params.SessionID != p.sessionID:
	case update.Type == "agent_message_chunk":
		text := toolcall.ExtractText(update.Content)
		if text == "" {
			return
		}
		if update.Meta.Reset {
			state.ResetText()
		}
		state.AppendText(text)
	case update.Type == "tool_call" || update.Type == "tool_call_update":
		update.applyToolCall(state, update.Type == "tool_call")
	}
}

// handleResponse sends the request that follows the one that m answers, or ends the call.
func (p *acpParser) handleResponse(m acpMessage) {
	state, result := p.state, &p.state.Result
	switch method := wire.Decode[string](m.ID); {
	case !slices.Contains([]string{acpInitialize, acpNewSession, acpPrompt}, method):
	case m.Error != nil:
		// Some agents use the HTTP status as the code. JSON-RPC's own codes are negative.
		result.Failure = state.Classify(max(0, m.Error.Code), "", m.Error.Message+" "+string(m.Error.Data))
		if m.Error.Code == acpLoginRequired && result.Failure.Kind == lanes.Failed {
			result.Failure.Kind = lanes.Auth
		}
		state.Stop(subprocess.ErrCallEnded)
	case method == acpInitialize && len(state.Launch.Images) > 0 && !m.Result.Capabilities.Prompt.Image:
		state.Stop(lanes.NewRejectedResult(subprocess.ErrImagesUnsupported).Failure)
	case method == acpInitialize:
		p.requestSession()
	case method == acpNewSession:
		if !state.BeginPrompt() {
			return
		}
		p.sessionID, result.Model = m.Result.SessionID, m.getSessionModel()
		state.SendRequest(acpPrompt, wire.Object{"sessionId": p.sessionID, "prompt": buildContentBlocks(state.Launch)})
	case method == acpPrompt:
		countsByModel := map[string]wire.TokenCounts{}
		for _, model := range m.Result.Meta.Quota.Models {
			countsByModel[model.Name] = model.Tokens
		}
		state.IsComplete, state.IsReusable = true, true
		result.Model, result.Usage = cmp.Or(wire.FindPrimaryModel(countsByModel), result.Model), cmp.Or(lanes.Usage(m.Result.Usage), result.Usage)
		state.SendRequest("session/close", wire.Object{"sessionId": p.sessionID}) // not every agent supports it
		if m.Result.StopReason != "end_turn" {
			result.Failure = lanes.NewTruncatedFailure(m.Result.StopReason)
		}
		state.Stop(subprocess.ErrCallEnded)
	}
}

// choosePermission returns the response to a permission request. A build may use every tool, and an
// ask only those that read. It never selects "always", which an agent would store in the user's settings.
func choosePermission(request acpMessage, isBuild bool) wire.Object {
	optionKind := "reject_once"
	if isBuild || slices.Contains([]string{"read", "search", "think"}, request.Params.ToolCall.Kind) {
		optionKind = "allow_once"
	}
	for _, option := range request.Params.Options {
		if option.Kind == optionKind {
			return wire.Object{"outcome": "selected", "optionId": option.ID}
		}
	}
	return wire.Object{"outcome": "cancelled"}
}

// buildContentBlocks returns the prompt and its images as ACP content blocks.
func buildContentBlocks(launch *subprocess.Launch) []wire.Object {
	blocks := []wire.Object{{"type": "text", "text": launch.Call.Prompt}}
	for _, image := range launch.Images {
		blocks = append(blocks, wire.Object{"type": "image", "mimeType": image.MediaType, "data": image.Data})
	}
	return blocks
}
