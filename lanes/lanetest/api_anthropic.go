package lanetest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// anthropicAPI is the Messages API, as claude uses it.
type anthropicAPI struct{}

// claudeInjectedPrefixes are the prefixes of the texts that claude itself sends in the user's name.
var claudeInjectedPrefixes = []string{
	"<system-reminder>",
	"<local-command-",
	"<command-name>",
	"[Request interrupted by user",
	"[Image: source: ",
	"[structured-output-enforce]",
}

func (anthropicAPI) parseRequest(body []byte) (Request, error) {
	var decoded struct {
		Model    string
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(body, &decoded); err != nil {
		return Request{}, err
	}
	request := Request{Wire: WireAnthropic, Model: decoded.Model}
	for _, tool := range decoded.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	for _, message := range decoded.Messages {
		if message.Role != "user" {
			continue
		}
		for i, block := range message.Content {
			switch {
			case block.Type == "tool_result":
				request.ToolResults = append(request.ToolResults, block.Content.joinText())
			case block.Type == "text" && !hasAnyPrefix(block.Text, claudeInjectedPrefixes):
				// When claude merges messages, it ends each but the last with a newline.
				if next := i + 1; next < len(message.Content) && message.Content[next].Type == "text" {
					block.Text = strings.TrimSuffix(block.Text, "\n")
				}
				request.addPrompt(block.Text)
			}
		}
	}
	return request, nil
}

var anthropicStopReasons = map[stopReason]string{stopComplete: "end_turn", stopOutputLimit: "max_tokens", stopRefusal: "refusal"}

// An anthropicBlock is a content block as it starts, and the delta that fills it.
type anthropicBlock struct{ start, delta object }

func newTextBlock(text string) anthropicBlock {
	return anthropicBlock{object{"type": "text", "text": ""}, object{"type": "text_delta", "text": text}}
}

func (w anthropicAPI) sendText(e exchange, text string) {
	w.stream(e, anthropicStopReasons[e.stopReason], newTextBlock(text))
}

func (w anthropicAPI) sendToolCall(e exchange, call toolCall) {
	var blocks []anthropicBlock
	if e.preamble != "" {
		blocks = append(blocks, newTextBlock(e.preamble))
	}
	w.stream(e, "tool_use", append(blocks, anthropicBlock{
		object{"type": "tool_use", "id": newID("toolu"), "name": call.name, "input": object{}},
		object{"type": "input_json_delta", "partial_json": call.argsJSON},
	})...)
}

func (anthropicAPI) stream(e exchange, stopReason string, blocks ...anthropicBlock) {
	e.sendEvent("message_start", object{"message": object{
		"id": newID("msg"), "type": "message", "role": "assistant", "model": e.model, "content": []object{},
		"usage": object{"input_tokens": e.inputTokens, "output_tokens": 0},
	}})
	for index, block := range blocks {
		e.sendEvent("content_block_start", object{"index": index, "content_block": block.start})
		e.sendEvent("content_block_delta", object{"index": index, "delta": block.delta})
		if e.endIfIncomplete() {
			return
		}
		e.sendEvent("content_block_stop", object{"index": index})
	}
	e.sendEvent("message_delta", object{"delta": object{"stop_reason": stopReason}, "usage": object{"output_tokens": OutputTokens}})
	e.sendEvent("message_stop", object{})
}

var anthropicErrorTypes = map[int]string{
	http.StatusBadRequest:      "invalid_request_error",
	http.StatusUnauthorized:    "authentication_error",
	http.StatusTooManyRequests: "rate_limit_error",
}

func (w anthropicAPI) sendStatus(e exchange, status int) {
	w.sendError(e, status, cmp.Or(anthropicErrorTypes[status], "api_error"), http.StatusText(status))
}

func (anthropicAPI) sendError(e exchange, status int, errorType, message string) {
	e.sendJSON(status, object{"type": "error", "error": object{"type": errorType, "message": message}})
}

func (w anthropicAPI) sendPlanLimit(e exchange, resetsAt time.Time) {
	e.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
	e.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
	e.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(resetsAt.Unix(), 10))
	w.sendStatus(e, http.StatusTooManyRequests)
}

func (anthropicAPI) newShellCall(command string) toolCall {
	return toolCall{"Bash", object{"command": command}.String()}
}

func (anthropicAPI) newWriteCall(path, content string) toolCall {
	return toolCall{"Write", object{"file_path": path, "content": content}.String()}
}

func (anthropicAPI) newReadCall(path string) toolCall {
	return toolCall{"Read", object{"file_path": path}.String()}
}
