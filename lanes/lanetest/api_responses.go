package lanetest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// responsesAPI is OpenAI's Responses API, as codex uses it.
type responsesAPI struct{}

// codexInjectedPrefixes are the prefixes of the texts that codex itself sends in the user's name.
var codexInjectedPrefixes = []string{
	"# AGENTS.md instructions",
	"<environment_context>",
	"<skill>",
	"<turn_aborted>",
	"<image name=",
	"</image>",
}

type responsesTool struct {
	Type  string
	Name  string
	Tools []responsesTool // of a namespace
}

func (responsesAPI) parseRequest(body []byte) (Request, error) {
	var decoded struct {
		Model string
		Tools []responsesTool
		Input []struct {
			Type    string
			Role    string
			Content content
			Output  content
			Tools   []responsesTool
		}
	}
	if err := json.Unmarshal(body, &decoded); err != nil {
		return Request{}, err
	}
	request := Request{Wire: WireResponses, Model: decoded.Model, Tools: listToolNames("", decoded.Tools)}
	for _, item := range decoded.Input {
		switch {
		case item.Type == "additional_tools":
			request.Tools = append(request.Tools, listToolNames("", item.Tools)...)
		case strings.HasSuffix(item.Type, "_call_output"):
			request.ToolResults = append(request.ToolResults, item.Output.joinText())
		case item.Role == "user":
			for _, block := range item.Content {
				if block.Type != "input_image" && !hasAnyPrefix(block.Text, codexInjectedPrefixes) {
					request.addPrompt(block.Text)
				}
			}
		}
	}
	return request, nil
}

func listToolNames(prefix string, tools []responsesTool) []string {
	var names []string
	for _, tool := range tools {
		switch {
		case tool.Type != "namespace":
			names = append(names, prefix+cmp.Or(tool.Name, tool.Type))
		case tool.Name == "functions": // the default namespace
			names = append(names, listToolNames("", tool.Tools)...)
		default:
			names = append(names, listToolNames(tool.Name+".", tool.Tools)...)
		}
	}
	return names
}

func (w responsesAPI) sendText(e exchange, text string) {
	w.respond(e, func() { w.sendMessage(e, text) })
}

func (responsesAPI) sendMessage(e exchange, text string) {
	if text == "" {
		return
	}
	id := newID("msg")
	message := object{"type": "message", "id": id, "role": "assistant", "content": []object{}}
	e.sendEvent("response.output_item.added", object{"output_index": 0, "item": message})
	e.sendEvent("response.output_text.delta", object{"output_index": 0, "content_index": 0, "item_id": id, "delta": text})
	if e.endIfIncomplete() {
		return
	}
	message["content"] = []object{{"type": "output_text", "text": text}}
	e.sendEvent("response.output_item.done", object{"output_index": 0, "item": message})
}

func (w responsesAPI) sendToolCall(e exchange, call toolCall) {
	item := object{"type": "function_call", "id": newID("fc"), "call_id": newID("call"), "name": call.name, "arguments": call.argsJSON}
	if call.name == "exec" { // its input is JavaScript, and not JSON
		item = object{"type": "custom_tool_call", "id": newID("ctc"), "call_id": newID("call"), "name": call.name, "input": call.argsJSON}
	}
	if namespace, name, ok := strings.Cut(call.name, "."); ok {
		item["namespace"], item["name"] = namespace, name
	}
	w.respond(e, func() {
		w.sendMessage(e, e.preamble)
		e.sendEvent("response.output_item.added", object{"output_index": 0, "item": item})
		e.sendEvent("response.output_item.done", object{"output_index": 0, "item": item})
	})
}

var responsesIncompleteReasons = map[stopReason]string{stopOutputLimit: "max_output_tokens", stopRefusal: "content_filter"}

func (responsesAPI) respond(e exchange, sendOutput func()) {
	response := object{"id": newID("resp"), "model": e.model}
	e.sendEvent("response.created", object{"response": response})
	sendOutput()
	if e.endIfIncomplete() {
		return
	}
	response["usage"] = object{"input_tokens": e.inputTokens, "output_tokens": OutputTokens, "total_tokens": e.inputTokens + OutputTokens}
	if reason := responsesIncompleteReasons[e.stopReason]; reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
		e.sendEvent("response.incomplete", object{"response": response})
		return
	}
	e.sendEvent("response.completed", object{"response": response})
}

var openAIErrors = map[int]struct{ kind, code string }{
	http.StatusBadRequest:      {"invalid_request_error", "invalid_value"},
	http.StatusUnauthorized:    {"invalid_request_error", "invalid_api_key"},
	http.StatusTooManyRequests: {"requests", "rate_limit_exceeded"},
}

func (responsesAPI) sendStatus(e exchange, status int) {
	known := openAIErrors[status]
	e.sendJSON(status, object{"error": object{
		"type": cmp.Or(known.kind, "server_error"), "code": cmp.Or(known.code, "server_error"), "message": http.StatusText(status),
	}})
}

func (responsesAPI) sendError(e exchange, status int, errorType, message string) {
	e.sendJSON(status, object{"error": object{"type": errorType, "code": errorType, "message": message}})
}

func (responsesAPI) sendPlanLimit(e exchange, resetsAt time.Time) {
	e.sendJSON(http.StatusTooManyRequests, object{"error": object{
		"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus", "resets_at": resetsAt.Unix(),
	}})
}

func (responsesAPI) newShellCall(command string) toolCall {
	return toolCall{"exec_command", object{"cmd": command}.String()}
}

// newWriteCall sends apply_patch as a command, which codex intercepts and treats
// as that tool. The tool itself exists only for the models that codex knows.
func (w responsesAPI) newWriteCall(path, content string) toolCall {
	var patch strings.Builder
	for line := range strings.Lines(content) {
		patch.WriteString("+" + strings.TrimSuffix(line, "\n") + "\n")
	}
	return w.newShellCall("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + path + "\n" + patch.String() + "*** End Patch\nEOF")
}

func (w responsesAPI) newReadCall(path string) toolCall {
	return w.newShellCall("cat -- '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}
