package adapters

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/supervisor"
)

func TestFindOpencodePlugin(t *testing.T) {
	for _, c := range []struct {
		name, content string
		runsCode      bool
	}{
		{"opencode.json", `{"model": "a/b", "plugin": []}`, false},
		{"opencode.jsonc", "// ours\n" + `{"\u0070lugin": ["./x.js"]}`, true},
		{".opencode/opencode.json", `{"plugins": [{"package": "x"}]}`, true},
		{"opencode.json", `{broken`, true},
		{".opencode/plugins/x.ts", "", true},
	} {
		dir := calltest.NewCall(t, "").Dir
		if path := calltest.WriteFile(t, dir, c.name, c.content); (findOpencodePlugin(dir) == path) != c.runsCode {
			t.Errorf("with %s containing %s, findOpencodePlugin = %q", c.name, c.content, findOpencodePlugin(dir))
		}
	}
}

func TestFindOpencodeModel(t *testing.T) {
	calltest.NewCall(t, "")
	for _, c := range []struct{ name, content, expected string }{
		{".config/opencode/opencode.json", "{}", ""},
		{".local/state/opencode/model.json", `{"recent": [{"providerID": "p", "modelID": "last"}]}`, "p/last"},
		{".config/opencode/opencode.jsonc", `{"model": "p/set", /* mine */}`, "p/set"},
	} {
		calltest.WriteFile(t, os.Getenv("HOME"), c.name, c.content)
		if actual := findOpencodeModel(); actual != c.expected {
			t.Errorf("after %s the model is %q, expected %q", c.name, actual, c.expected)
		}
	}
}

func TestParsers_ReturnFinalAnswer(t *testing.T) {
	for protocol, c := range map[string]struct {
		lines, model string
		usage        lanes.Usage
	}{
		"claude": {`{"type":"assistant","session_id":"s","message":{"model":"m"}}
			{"type":"assistant","parent_tool_use_id":"t","message":{"model":"subagent"}}
			{"type":"result","result":"yes","usage":{"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":2}}`, "m", lanes.Usage{Input: 7, Output: 2}},
		"codex": {`{"type":"thread.started","thread_id":"s"}
			{"type":"item.completed","item":{"type":"agent_message","text":"looking"}}
			{"type":"item.completed","item":{"type":"agent_message","text":"yes"}}
			{"type":"turn.completed","usage":{"input_tokens":7,"output_tokens":2}}`, "", lanes.Usage{Input: 7, Output: 2}},
		"gemini": {`{"type":"init","session_id":"s","model":"auto"}
			{"type":"message","role":"assistant","content":"looking"}
			{"type":"tool_use"}
			{"type":"message","role":"assistant","content":"y"}
			{"type":"message","role":"assistant","content":"es"}
			{"type":"result","status":"success","stats":{"input_tokens":7,"output_tokens":2,"models":{"a":{"input_tokens":1},"m":{"input_tokens":6}}}}`, "m", lanes.Usage{Input: 7, Output: 2}},
		"opencode": {`!level=INFO message=stream providerID=p modelID=m agent=bridge-ask
			{"type":"text","sessionID":"s","part":{"text":"looking"}}
			{"type":"step_finish","part":{"reason":"tool-calls","tokens":{"input":3,"output":1}}}
			{"type":"step_start"}
			{"type":"text","part":{"text":"yes"}}
			{"type":"step_finish","part":{"reason":"stop","tokens":{"input":1,"reasoning":1,"cache":{"read":3}}}}`, "p/m", lanes.Usage{Input: 7, Output: 2}},
		"kimi": {`{"role":"assistant","content":"looking","tool_calls":[{}]}
			{"role":"tool","content":"no"}
			{"role":"assistant","content":"yes"}
			{"role":"meta","type":"session.resume_hint","session_id":"s"}`, "", lanes.Usage{}},
		"qwen": {`{"type":"result","is_error":true,"error":{"message":"a subagent failed"}}
			{"type":"assistant","session_id":"s","message":{"model":"m"}}
			{"type":"result","result":"yes","usage":{"input_tokens":7,"output_tokens":2}}`, "m", lanes.Usage{Input: 7, Output: 2}},
		"copilot": {`{"type":"assistant.message","data":{"model":"m","content":"yes","toolRequests":[]}}
			{"type":"result","sessionId":"s"}`, "m", lanes.Usage{}},
		"grok": {`{"type":"text","data":"looking"}
			{"type":"tool_call"}
			{"type":"text","data":"yes"}
			{"type":"end","stopReason":"end_turn","sessionId":"s","usage":{"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":2},"modelUsage":{"m":{}}}`, "m", lanes.Usage{Input: 7, Output: 2}},
	} {
		t.Run(protocol, func(t *testing.T) {
			actual := replay(t, protocol, c.lines, false, 0)
			calltest.AssertText(t, actual, "yes")
			if actual.Model != c.model || actual.Usage != c.usage || actual.Session.ID != "s" {
				t.Errorf("result = %+v, expected the model %q, the usage %v and the session s", actual, c.model, c.usage)
			}
			lines := strings.Split(c.lines, "\n")
			if truncated := replay(t, protocol, strings.Join(lines[:len(lines)-1], "\n"), false, 0); truncated.Failure == nil && truncated.Text != "" {
				t.Errorf("without its last event, the answer %q still counts", truncated.Text)
			}
		})
	}
}

func TestParsers_ReportSessionOfUnfinishedCall(t *testing.T) {
	for _, c := range []struct{ protocol, line, expected string }{
		{"copilot", `{"type":"session.tools_updated"}`, ""},
		{"copilot", `{"type":"user.message"}`, "assigned"},
		{"grok", `{"type":"available_commands"}`, ""},
		{"grok", `{"type":"tool_call"}`, "assigned"},
	} {
		launch := &subprocess.Launch{Lane: calltest.NewLane(lanes.NewSpec("stub")), Call: calltest.NewCall(t, "hi"), NewSessionID: "assigned"}
		result := ByProtocol[c.protocol].RunCold(t.Context(), launch, func(_ context.Context, streams supervisor.Streams) (int, error) {
			fmt.Fprintln(streams.Stdout, c.line)
			return -1, context.Canceled
		})
		if result.Session.ID != c.expected {
			t.Errorf("%s after %s: session ID = %q, expected %q", c.protocol, c.line, result.Session.ID, c.expected)
		}
	}
}

func TestGrok_OmitsSubagentTextFromAnswer(t *testing.T) {
	calltest.AssertText(t, replay(t, "grok", `{"type":"tool_call","toolCallId":"1","toolName":"spawn_subagent"}
		{"type":"text","data":"report"}
		{"type":"tool_call_update","toolCallId":"1","status":"completed"}
		{"type":"text","data":"yes"}
		{"type":"end","stopReason":"end_turn"}`, false, 0), "yes")
}

func TestParsers_AbortOnRateLimit(t *testing.T) {
	for _, c := range []struct {
		protocol, line string
		expected       lanes.Kind
	}{
		{"claude", `{"type":"system","subtype":"api_retry","error_status":429}`, lanes.Limit},
		{"claude", `{"type":"system","subtype":"api_retry","error_status":529}`, lanes.Limit},
		{"codex", `{"type":"error","message":"Reconnecting 1/5 (unexpected status 401)"}
			{"type":"error","message":"Reconnecting 2/5 (unexpected status 401)"}`, lanes.Auth},
		{"gemini", `!Attempt 1 failed with status 429. Retrying with backoff`, lanes.Limit},
		{"qwen", `!Retrying in 3s: HTTP 429`, lanes.Limit},
		{"opencode", `!level=ERROR message="stream error" error.error="Too Many Requests"`, lanes.Limit},
		{"kimi", `{"type":"turn.step.retrying","error_name":"empty_response"}`, lanes.Empty},
		{"copilot", `{"type":"model.call_failure","data":{"statusCode":429}}`, lanes.Limit},
	} {
		if actual := replay(t, c.protocol, c.line, true, 0).Failure; actual == nil || actual.Kind != c.expected {
			t.Errorf("%s after %s: %v, expected %s", c.protocol, c.line, actual, c.expected)
		}
	}
}

func TestClaude_RetriesUntilRateLimitTimeout(t *testing.T) {
	calltest.AssertText(t, replay(t, "claude", `{"type":"system","subtype":"api_retry","error_status":429}
		{"type":"assistant","message":{"model":"m"}}
		{"type":"result","result":"yes"}`, false, time.Hour), "yes")
}

func TestParsers_ReportErrorAsFailure(t *testing.T) {
	for protocol, lines := range map[string]string{
		"claude": `{"type":"result","subtype":"success","is_error":true,"result":"broken"}`,
		"qwen":   `{"type":"result","is_error":false,"result":"[API Error: broken]"}`,
		"gemini": `{"type":"message","role":"assistant","content":"half"}
			{"type":"result","status":"error","error":{"message":"broken"}}`,
		"grok": `{"type":"text","data":"half"}
			{"type":"end","stopReason":"broken"}`,
	} {
		if actual := replay(t, protocol, lines, false, 0).Failure; actual == nil || !strings.Contains(actual.Message, "broken") {
			t.Errorf("%s: failure = %v, expected the lane's own message", protocol, actual)
		}
	}
}

func TestParsers_JoinContinuedResponses(t *testing.T) {
	for protocol, lines := range map[string]string{
		"claude": `{"type":"assistant","message":{"id":"1","content":[{"text":"Looking."},{"id":"t","name":"Read"}]}}
			{"type":"assistant","message":{"id":"2","content":[{"text":"A broken attempt"}]}}
			{"type":"assistant","message":{"id":"3","content":[{"text":"Do "}]}}
			{"type":"user","isSynthetic":true}
			{"type":"assistant","message":{"id":"4","content":[{"text":"NOT "}]}}
			{"type":"assistant","message":{"id":"4","content":[{"text":"merge."}]}}
			{"type":"result","result":"merge."}`,
		"copilot": `{"type":"assistant.message_delta","data":{"deltaContent":"A broken attempt"}}
			{"type":"model.call_failure"}
			{"type":"assistant.message_delta","data":{"deltaContent":"Do "}}
			{"type":"assistant.turn_end"}
			{"type":"assistant.message","data":{"content":"NOT ","chunkIndex":0,"chunkCount":2}}
			{"type":"assistant.message","data":{"content":"merge.","chunkIndex":1,"chunkCount":2}}
			{"type":"assistant.turn_end"}
			{"type":"result"}`,
	} {
		calltest.AssertText(t, replay(t, protocol, lines, false, 0), "Do NOT merge.")
	}
}

// replay runs the adapter of protocol on a fake process that prints lines, of which those that
// start with "!" go to stderr. If blocks is set, the process then runs until it is stopped.
func replay(t *testing.T, protocol, lines string, blocks bool, rateLimitTimeout time.Duration) lanes.Result {
	launch := &subprocess.Launch{Lane: calltest.NewLane(lanes.NewSpec("stub")), Call: calltest.NewCall(t, "hi")}
	launch.Call.RateLimitTimeout, launch.Command.Env = rateLimitTimeout, os.Environ()
	return ByProtocol[protocol].RunCold(t.Context(), launch, func(ctx context.Context, streams supervisor.Streams) (int, error) {
		for line := range strings.Lines(lines) {
			if text, isStderr := strings.CutPrefix(strings.TrimSpace(line), "!"); isStderr {
				fmt.Fprintln(streams.Stderr, text)
			} else {
				fmt.Fprintln(streams.Stdout, text)
			}
		}
		if blocks {
			<-ctx.Done()
			return -1, context.Cause(ctx)
		}
		return 0, nil
	})
}

func TestClaude_KeepsAnswerOfProcessThatDoesNotExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calltest.AssertText(t, replay(t, "claude", `{"type":"result","result":"yes"}`, true, 0), "yes")
	})
}

func TestACP_ReadsModelFromConfigOptions(t *testing.T) {
	for session, expected := range map[string]string{
		`"configOptions":[{"id":"mode","currentValue":"plan"},{"id":"model","currentValue":"a/one"}]`:            "a/one",
		`"configOptions":[{"id":"llm","category":"model","currentValue":"two"}],"models":{"currentModelId":"x"}`: "two",
		`"configOptions":[{"id":"fast","currentValue":true}],"models":{"currentModelId":"three"}`:                "three",
	} {
		lines := `{"id":"initialize","result":{}}` + "\n" + `{"id":"session/new","result":{"sessionId":"s",` + session + "}}"
		if actual := replay(t, "acp", lines, false, 0).Model; actual != expected {
			t.Errorf("model = %q for %s, expected %q", actual, session, expected)
		}
	}
}

func TestByProtocol_MatchesProtocolTable(t *testing.T) {
	for name, expected := range lanes.Protocols {
		adapter := ByProtocol[name]
		actual := lanes.Protocol{IsSubprocess: adapter != nil}
		if adapter != nil && (adapter.NewParser == nil || adapter.NewParser(&subprocess.CallState{Launch: new(subprocess.Launch)}).StartSession == nil) {
			actual.WarmModes = append(actual.WarmModes, lanes.WarmPrestart)
		}
		if adapter != nil && adapter.Server != nil {
			actual.WarmModes = append(actual.WarmModes, lanes.WarmServer)
		}
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s implements %+v, expected %+v", name, actual, expected)
		}
	}
}
