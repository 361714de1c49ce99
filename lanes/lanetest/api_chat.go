package lanetest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// chatAPI is OpenAI's chat completions API, which many CLIs use, each with
// its own tools.
type chatAPI struct{ toolSchema }

// A toolSchema has a CLI's names for its tools and their arguments.
type toolSchema struct {
	shellTool                       string
	writeTool, writePath, writeText string
	readTool, readPath              string
}

func (n toolSchema) newShellCall(command string) toolCall {
	return toolCall{n.shellTool, object{"command": command, "description": "a step of the test"}.String()}
}

func (n toolSchema) newWriteCall(path, content string) toolCall {
	return toolCall{n.writeTool, object{n.writePath: path, n.writeText: content}.String()}
}

func (n toolSchema) newReadCall(path string) toolCall {
	return toolCall{n.readTool, object{n.readPath: path}.String()}
}

// chatInjectedPrefixes are the prefixes of the texts that these CLIs themselves send in the user's name.
var chatInjectedPrefixes = []string{"<system-reminder>", "<system_reminder>", "<user_info>", "<session_context>", "Called the Read tool"}

// copilotPreamble matches the line that copilot prepends to each prompt.
var copilotPreamble = regexp.MustCompile(`^<current_datetime>.*</current_datetime>\n\n`)

func (chatAPI) parseRequest(body []byte) (Request, error) {
	var decoded struct {
		Model    string
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(body, &decoded); err != nil {
		return Request{}, err
	}
	request := Request{Wire: WireChat, Model: decoded.Model, isNonStreaming: !decoded.Stream}
	for _, tool := range decoded.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	for _, message := range decoded.Messages {
		if message.Role == "tool" {
			request.ToolResults = append(request.ToolResults, message.Content.joinText())
		}
		for _, block := range message.Content {
			if message.Role == "user" && block.Type == "text" && !hasAnyPrefix(block.Text, chatInjectedPrefixes) {
				request.addPrompt(copilotPreamble.ReplaceAllString(block.Text, ""))
			}
		}
	}
	return request, nil
}

var chatFinishReasons = map[stopReason]string{stopComplete: "stop", stopOutputLimit: "length", stopRefusal: "content_filter"}

func (w chatAPI) sendText(e exchange, text string) {
	w.respond(e, object{"role": "assistant", "content": text}, chatFinishReasons[e.stopReason])
}

func (w chatAPI) sendToolCall(e exchange, call toolCall) {
	function := object{"name": call.name, "arguments": call.argsJSON}
	calls := []object{{"index": 0, "id": newID("call"), "type": "function", "function": function}}
	w.respond(e, object{"role": "assistant", "content": e.preamble, "tool_calls": calls}, "tool_calls")
}

func (chatAPI) respond(e exchange, message object, finishReason string) {
	usage := object{"prompt_tokens": e.inputTokens, "completion_tokens": OutputTokens, "total_tokens": e.inputTokens + OutputTokens}
	reply := object{"id": newID("chatcmpl"), "object": "chat.completion", "created": time.Now().Unix(), "model": e.model}
	if e.isNonStreaming {
		if e.endIfIncomplete() {
			return
		}
		reply["choices"], reply["usage"] = []object{{"index": 0, "message": message, "finish_reason": finishReason}}, usage
		e.sendJSON(http.StatusOK, reply)
		return
	}
	reply["object"], reply["choices"] = "chat.completion.chunk", []object{{"index": 0, "delta": message}}
	e.sendData(reply.String())
	if e.endIfIncomplete() {
		return
	}
	reply["choices"], reply["usage"] = []object{{"index": 0, "delta": object{}, "finish_reason": finishReason}}, usage
	e.sendData(reply.String())
	e.sendData("[DONE]")
}

func (chatAPI) sendStatus(e exchange, status int) { responsesAPI{}.sendStatus(e, status) }

func (chatAPI) sendError(e exchange, status int, errorType, message string) {
	responsesAPI{}.sendError(e, status, errorType, message)
}

func (chatAPI) sendPlanLimit(e exchange, resetsAt time.Time) {
	e.Header().Set("Retry-After", strconv.Itoa(int(time.Until(resetsAt).Seconds())))
	responsesAPI{}.sendPlanLimit(e, resetsAt)
}
