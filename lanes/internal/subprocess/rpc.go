package subprocess

import (
	"context"
	"encoding/json"

	"cli-bridge/lanes/internal/wire"
)

// This file has the methods for a call that sends several messages to its process.

// IsNewProcess reports whether this is the process's first call, so that it must be initialized.
func (s *CallState) IsNewProcess() bool { return s.isNewProcess }

// BeginPrompt must precede the sending of the prompt. It returns false if the call has already
// been stopped. After it returns true the model may be running, so the call is not retried in a new process.
func (s *CallState) BeginPrompt() bool {
	s.isPromptSent = s.isPromptSent || s.contextErr() == nil
	return s.isPromptSent
}

// IsPromptSent reports whether BeginPrompt has returned true.
func (s *CallState) IsPromptSent() bool { return s.isPromptSent }

// Send queues message as one line of the process's stdin.
func (s *CallState) Send(message wire.Object) { s.stdin.write(wire.Encode(message) + "\n") }

// SendRequest sends a JSON-RPC request. A call uses each method once, so method is also the request's ID.
func (s *CallState) SendRequest(method string, params wire.Object) {
	s.Send(wire.Object{"jsonrpc": "2.0", "id": method, "method": method, "params": params})
}

// RejectRequest responds to the JSON-RPC request id with "method not found".
func (s *CallState) RejectRequest(id json.RawMessage) {
	s.Send(wire.Object{"jsonrpc": "2.0", "id": id, "error": wire.Object{"code": -32601, "message": "method not found"}})
}

// WaitForServer returns the URL from ServerAdapter.Listen once the server accepts requests.
// It returns false if ctx is done first.
func (s *CallState) WaitForServer(ctx context.Context) (url string, isReady bool) {
	select {
	case <-s.worker.ready:
		return s.worker.url, true
	case <-ctx.Done():
		return "", false
	}
}
