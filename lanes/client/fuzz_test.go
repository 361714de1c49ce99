package client

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/adapters"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
)

// newPlayback returns a sendFunc that runs adapter on a fake process, which prints text on both streams in chunks of chunkSize bytes.
func newPlayback(adapter *subprocess.Adapter, lane *lanes.Lane, text string, chunkSize int) sendFunc {
	return func(ctx context.Context, call lanes.Call) lanes.Result {
		launch := &subprocess.Launch{Lane: lane, Call: call, Command: supervisor.Command{Env: []string{"HOME=" + call.Dir}}}
		return adapter.RunCold(ctx, launch, func(ctx context.Context, streams supervisor.Streams) (int, error) {
			for _, stream := range []io.Writer{streams.Stderr, streams.Stdout} {
				for chunk := range slices.Chunk([]byte(text), chunkSize) {
					_, _ = stream.Write(chunk)
				}
			}
			if errors.Is(context.Cause(ctx), subprocess.ErrCallEnded) {
				return -1, subprocess.ErrCallEnded
			}
			return 0, nil
		})
	}
}

// streamSeeds has a complete call in each protocol, and then lines that no CLI should print.
var streamSeeds = []string{
	`{"type":"conversation_reset"}
{"type":"result"}
{"type":"assistant","session_id":"s","message":{"model":"m","content":[{"text":"hm"}]}}
{"type":"result","result":"yes","usage":{"input_tokens":3,"output_tokens":2}}`,
	`{"type":"thread.started","thread_id":"s"}
{"type":"item.completed","item":{"type":"agent_message","text":"yes"}}
{"type":"turn.completed","usage":{"input_tokens":7,"output_tokens":2}}`,
	`{"id":"initialize","result":{}}
{"id":"thread/start","result":{"thread":{"id":"t"},"sandbox":{"type":"readOnly"}}}
{"method":"item/completed","params":{"threadId":"t","item":{"type":"agentMessage","text":"yes"}}}
{"method":"turn/completed","params":{"threadId":"t","turn":{"status":"completed"}}}`,
	`{"id":"initialize","result":{}}
{"id":"session/new","result":{"sessionId":"s"}}
{"id":1,"method":"session/request_permission","params":{"options":[{"optionId":"o","kind":"reject_once"}]}}
{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"yes"}}}}
{"id":"session/prompt","result":{"stopReason":"end_turn","usage":{"inputTokens":7}}}`,
	`{"type":"message","role":"assistant","content":"yes"}
{"type":"result","status":"success","stats":{"models":{"a":{"input_tokens":1},"m":{"input_tokens":1}}}}`,
	`level=INFO message=stream providerID=p modelID="m" agent=bridge-ask
{"type":"text","sessionID":"s","part":{"text":"yes"}}
{"type":"step_finish","part":{"reason":"stop","tokens":{"input":1}}}`,
	`{"role":"assistant","content":"yes"}
{"role":"meta","type":"session.resume_hint","session_id":"s"}`,
	`{"type":"assistant.message","data":{"model":"m","content":"yes"}}
{"type":"result","sessionId":"s"}`,
	`{"type":"text","data":"yes"}
{"type":"end","stopReason":"end_turn","modelUsage":{"m":{}}}`,
	`data: {"choices":[{"delta":{"content":"yes"},"finish_reason":"stop"}],"usage":{"prompt_tokens":7}}`,
	`{"message":{"content":"yes"},"done":true,"done_reason":"stop","eval_count":2}`,

	`{"type":"result","result":"yes","usage":{"input_tokens":-3,"output_tokens":-2}}`,
	`{"type":"result","result":"yes","usage":{"input_tokens":9223372036854775807,"cache_read_input_tokens":1}}`,
	`{"type":"result","result":"\u001b[31m\u001b]0;x\u0007"}`,
	`{"type":"result","is_error":true}`,
	`{"type":"turn.failed"}`,
	`{"error":"429, tryCall again in 99999999999999999999 days"}`,
	"Retrying: 429, resets at 99:99pm\n{\n{}\r\n\xff\x1b",
}

// FuzzStream passes the same output to every protocol. For any output, a call must
// end with an answer or with a described failure, and its usage must not be negative.
func FuzzStream(f *testing.F) {
	for _, seed := range streamSeeds {
		f.Add(seed)
	}
	adapterByName := maps.Clone(adapters.ByProtocol)
	for name, adapter := range adapters.ByProtocol {
		if adapter.Server != nil && adapter.Server.Listen == nil {
			adapterByName[name+", warm"] = &adapter.Server.Adapter
		}
	}
	var body atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body.Load().(string)) }))
	defer server.Close()
	dir := f.TempDir()
	spec := lanes.NewSpec("stub")
	spec.URL = server.URL
	lane := &lanes.Lane{Spec: spec}

	f.Fuzz(func(t *testing.T, text string) {
		runCall := func(name string, send sendFunc) lanes.Result {
			actual := runAndNormalize(t.Context(), lane, lanes.Call{
				Prompt: "hi", Model: "m", Timeout: time.Hour, RateLimitTimeout: time.Hour,
				ExecEnv: lanes.ExecEnv{Dir: dir, TempDir: dir, Overflow: output.Overflow{Limit: 1 << 30, Dir: dir}},
			}, Stub(nil).ResolveModel, send)
			switch {
			case actual.Failure == nil && strings.TrimSpace(actual.Text) == "":
				t.Errorf("%s: neither an answer nor a failure", name)
			case actual.Failure != nil && (actual.Failure.Kind == "" || actual.Failure.Message == ""):
				t.Errorf("%s: a failure without a reason: %+v", name, *actual.Failure)
			case strings.Contains(actual.Text+actual.Stderr, "\x1b"):
				t.Errorf("%s: an escape is left in %+v", name, actual)
			case actual.Usage.Input < 0 || actual.Usage.Output < 0:
				t.Errorf("%s: the usage is %v", name, actual.Usage)
			}
			return actual
		}
		for name, adapter := range adapterByName {
			whole := runCall(name, newPlayback(adapter, lane, text, len(text)+1))
			if adapter.NewParser != nil && adapter.NewParser(&subprocess.CallState{Launch: new(subprocess.Launch)}).StartSession != nil { // an RPC session also depends on timers
				continue
			}
			if chunked := runCall(name, newPlayback(adapter, lane, text, 3)); chunked.Text != whole.Text || chunked.Model != whole.Model || chunked.Usage != whole.Usage {
				t.Errorf("%s: result = %+v in one write, and %+v in chunks", name, whole, chunked)
			}
		}
		body.Store(text)
		for name, server := range serverByProtocol {
			runCall(name, func(ctx context.Context, call lanes.Call) lanes.Result { return server.Call(ctx, lane, call) })
		}
	})
}
