package adapters

import (
	"cmp"
	"encoding/json"

	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// acpUpdate is the update in ACP's notification session/update. grok prints its tool calls in the same format.
type acpUpdate struct {
	Type    string `json:"sessionUpdate"`
	Content any    `json:"content"`

	ToolCallID string `json:"toolCallId"`
	ToolName   string `json:"toolName"` // grok's
	ToolKind   string `json:"kind"`
	Title      string `json:"title"`
	Status     string `json:"status"`
	Locations  []struct {
		Path string `json:"path"`
	} `json:"locations"`
	RawInput  any             `json:"rawInput"`
	RawOutput json.RawMessage `json:"rawOutput"`

	Meta struct {
		Reset    bool   `json:"reset"`    // gemini restarts its answer
		ToolName string `json:"toolName"` // qwen's
	} `json:"_meta"`
}

func (u *acpUpdate) hasEnded() bool { return u.Status == "completed" || u.Status == "failed" }

// applyToolCall records an update of the type tool_call if isFirst, and otherwise one of the type tool_call_update.
func (u *acpUpdate) applyToolCall(state *subprocess.CallState, isFirst bool) {
	if isFirst {
		state.BeginTool(u.ToolCallID)
	}
	if call := u.describeToolCall(isFirst); isFirst || call.HasDetails() {
		state.ReportToolStart(call)
	}
	if !u.hasEnded() {
		return
	}
	state.EndTool(u.ToolCallID)
	exitCode := wire.Decode[struct {
		Value int `json:"exit_code"`
	}](u.RawOutput).Value // grok's status is "completed" for any exit code
	output := cmp.Or(toolcall.ExtractText(u.Content), wire.Decode[string](u.RawOutput))
	state.ReportToolEnd(u.ToolCallID, output, u.Status == "failed" || exitCode != 0)
}

func (u *acpUpdate) describeToolCall(isFirst bool) toolcall.Call {
	call := toolcall.New(u.ToolCallID, cmp.Or(u.ToolName, u.Meta.ToolName), u.RawInput)
	if isFirst { // ACP has no field for the name of a tool
		call.Tool = cmp.Or(call.Tool, u.ToolKind, "other")
	}
	if call.Command == "" && call.Paths == nil {
		for _, location := range u.Locations {
			call.Paths = append(call.Paths, location.Path)
		}
	}
	switch {
	case !isFirst || u.RawInput != nil:
	case u.ToolKind == "execute":
		call.Command, call.Paths = u.Title, nil
	case call.Paths == nil || u.ToolKind == "search":
		call.Argument = u.Title
	}
	return call
}
