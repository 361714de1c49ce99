package adapters

import (
	"cmp"

	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
)

// The tools that the model calls, which codex reports only as types of item.
const (
	codexShellTool  = "exec_command"
	codexPatchTool  = "apply_patch"
	codexSearchTool = "web_search"
)

func isCodexFailureStatus(status string) bool { return status == "failed" || status == "declined" }

// codexItem is a message or a tool call. codex exec writes its types and keys in snake case, and codex app-server in camel case.
type codexItem struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Text   string `json:"text"`
	Status string `json:"status"`

	Command     string `json:"command"`
	Output      string `json:"aggregated_output"`
	CamelOutput string `json:"aggregatedOutput"`
	Changes     []struct {
		Path string `json:"path"`
	} `json:"changes"`
	Query string `json:"query"`
	Path  string `json:"path"`

	Tool      string `json:"tool"` // of an MCP server, or one that controls subagents
	Arguments any    `json:"arguments"`
	Prompt    string `json:"prompt"`
	Result    any    `json:"result"`
	Error     struct {
		Message string `json:"message"`
	} `json:"error"`

	// These identify subagents.
	ReceiverThreadIDs      []string `json:"receiver_thread_ids"`
	CamelReceiverThreadIDs []string `json:"receiverThreadIds"`
	AgentThreadID          string   `json:"agentThreadId"`
}

// describeToolCall returns the tool call of item. Its Tool is "" if item is not a tool call.
func (item *codexItem) describeToolCall() toolcall.Call {
	call := toolcall.Call{ID: item.ID}
	switch item.Type {
	case "command_execution", "commandExecution":
		call.Tool, call.Command = codexShellTool, toolcall.UnwrapShell(item.Command)
	case "file_change", "fileChange":
		call.Tool = codexPatchTool
		for _, change := range item.Changes {
			call.Paths = append(call.Paths, change.Path)
		}
	case "web_search", "webSearch":
		call.Tool, call.Argument = codexSearchTool, item.Query
	case "image_view", "imageView":
		call.Tool, call.Paths = "view_image", []string{item.Path}
	default:
		call = toolcall.New(item.ID, item.Tool, item.Arguments)
		call.Argument = cmp.Or(call.Argument, item.Prompt)
	}
	return call
}

// reportToolCall reports the start of item and, if isCompleted, its end. It ignores an item that is not a tool call.
func (item *codexItem) reportToolCall(state *subprocess.CallState, isCompleted bool) {
	call := item.describeToolCall()
	if call.Tool == "" {
		return
	}
	state.ReportToolStart(call) // some items have no start event, or no details in it
	if isCompleted {
		output := cmp.Or(item.Output, item.CamelOutput, item.Error.Message, toolcall.ExtractText(item.Result))
		state.ReportToolEnd(item.ID, output, isCodexFailureStatus(item.Status))
	}
}
