package lanetest

import (
	"sync/atomic"
	"time"
)

// A Turn is the model's response to one request. A turn that calls a tool is
// sent even if the CLI did not offer that tool, as a misbehaving model might.
type Turn struct {
	respond func(exchange)
}

// Say answers with text.
func Say(text string) Turn {
	return Turn{func(e exchange) { e.api.sendText(e, text) }}
}

// SayTruncated sends text and then stops at the output limit.
func SayTruncated(text string) Turn { return newStoppedTurn(stopOutputLimit, text) }

// Refuse sends text and then stops for the vendor's safety filter.
func Refuse(text string) Turn { return newStoppedTurn(stopRefusal, text) }

// SayAndDisconnect sends text and then closes the connection.
func SayAndDisconnect(text string) Turn { return newStoppedTurn(stopDisconnect, text) }

// SayUnfinished sends text and then ends the response without a finish reason.
func SayUnfinished(text string) Turn { return newStoppedTurn(stopEarly, text) }

func newStoppedTurn(reason stopReason, text string) Turn {
	return Turn{func(e exchange) {
		e.stopReason = reason
		e.api.sendText(e, text)
	}}
}

// Silence returns a complete answer that has no text.
func Silence() Turn { return Say("") }

// Shell runs a command with the CLI's shell tool.
func Shell(command string) Turn {
	return Turn{func(e exchange) { e.api.sendToolCall(e, e.api.newShellCall(command)) }}
}

// WriteFile creates a file with the CLI's editing tool. Codex writes whole
// lines, so there the file ends with a newline even if content does not.
func WriteFile(path, content string) Turn {
	return Turn{func(e exchange) { e.api.sendToolCall(e, e.api.newWriteCall(path, content)) }}
}

// ReadFile reads a file with the CLI's reading tool, which for codex is the shell.
func ReadFile(path string) Turn {
	return Turn{func(e exchange) { e.api.sendToolCall(e, e.api.newReadCall(path)) }}
}

// CallTool calls any tool, named as in [Request.Tools].
func CallTool(name, argsJSON string) Turn {
	return Turn{func(e exchange) { e.api.sendToolCall(e, toolCall{name, argsJSON}) }}
}

// Status fails the request with an HTTP status and the vendor's error body.
func Status(code int) Turn {
	return Turn{func(e exchange) { e.api.sendStatus(e, code) }}
}

// Fail fails the request with an HTTP status, and an error type and message in the vendor's error body.
func Fail(status int, errorType, message string) Turn {
	return Turn{func(e exchange) { e.api.sendError(e, status, errorType, message) }}
}

// PlanLimit refuses the request because the subscription's quota is exhausted.
func PlanLimit(resetsAt time.Time) Turn {
	return Turn{func(e exchange) { e.api.sendPlanLimit(e, resetsAt) }}
}

// Hang sends nothing until the client disconnects or the test ends.
func Hang() Turn {
	return Turn{func(e exchange) { <-e.disconnected }}
}

// From makes the response name model instead of the requested one.
func (t Turn) From(model string) Turn {
	return Turn{func(e exchange) {
		e.model = model
		t.respond(e)
	}}
}

// WithText puts text before the turn's tool call, in the same message.
func (t Turn) WithText(text string) Turn {
	return Turn{func(e exchange) {
		e.preamble = text
		t.respond(e)
	}}
}

// WithHeader adds a response header.
func (t Turn) WithHeader(name, value string) Turn {
	return Turn{func(e exchange) {
		e.Header().Set(name, value)
		t.respond(e)
	}}
}

// WithInputTokens reports count input tokens instead of [InputTokens].
func (t Turn) WithInputTokens(count int) Turn {
	return Turn{func(e exchange) {
		e.inputTokens = count
		t.respond(e)
	}}
}

// Then calls callback once the turn is over, which for Hang is when the client has disconnected.
func (t Turn) Then(callback func()) Turn {
	return Turn{func(e exchange) {
		t.respond(e)
		callback()
	}}
}

// Steps returns a script for one prompt: the reply is turn number
// len(ToolResults), or the last turn when there are no more.
func Steps(turns ...Turn) func(Request) Turn {
	return func(r Request) Turn { return turns[min(len(r.ToolResults), len(turns)-1)] }
}

// Sequence returns one turn for each request, regardless of its content. The last turn repeats.
func Sequence(turns ...Turn) func(Request) Turn {
	var requestCount atomic.Int64
	return func(Request) Turn { return turns[min(int(requestCount.Add(1)), len(turns))-1] }
}
