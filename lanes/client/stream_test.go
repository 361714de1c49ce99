package client

import (
	"strings"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
)

// replay calls a lane of protocol whose program prints lines, of which those that
// start with "!" go to stderr, and then runs finalCommand.
func replay(t *testing.T, protocol, lines, finalCommand string) lanes.Result {
	script := []string{"#!/bin/sh"}
	for line := range strings.Lines(lines) {
		line, toStderr := strings.CutPrefix(strings.TrimSpace(line), "!")
		line = "echo '" + line + "'"
		if toStderr {
			line += " >&2"
		}
		script = append(script, line)
	}
	spec := lanes.NewSpec("stub")
	spec.Protocol, spec.Bin = protocol, calltest.WriteFile(t, t.TempDir(), "program", strings.Join(append(script, finalCommand), "\n"))
	return callLane(t, spec, calltest.NewCall(t, "hi"))
}

func TestCall_ReadsSessionLogs(t *testing.T) {
	for protocol, c := range map[string]struct{ lines, record string }{
		"kimi": {`{"role":"assistant","content":"yes"}
			{"type":"session.resume_hint","session_id":"s"}`, `
			agents=~/.kimi-code/sessions/project/s/agents; mkdir -p $agents/main $agents/sub
			echo '{"type":"usage.record","usage":{"inputOther":1,"inputCacheRead":2,"output":2}}
				{"type":"message","content":"usage.record","usage":{"output":100}}
				{"type":"turn.ended","agentId":"main","replyModel":{"model":"m"}}' >$agents/main/wire.jsonl
			echo '{"type":"usage.record","usage":{"inputCacheCreation":4}}
				{"type":"turn.ended","agentId":"sub","replyModel":{"model":"small"}}' >$agents/sub/wire.jsonl`},
		"vibe": {`{"role":"assistant","content":"yes"}`, `
			cd "$(echo "${VIBE_SESSION_LOGGING:?}" | cut -d '"' -f 6)" && mkdir first compacted || exit
			echo '{"stats":{"session_prompt_tokens":3,"session_completion_tokens":1}}' >first/meta.json
			echo '{"stats":{"session_prompt_tokens":7,"session_completion_tokens":2},
				"config":{"active_model":"usual","models":[{"alias":"usual","name":"m"},{"alias":"other","name":"o"}]}}' >compacted/meta.json`},
	} {
		actual := replay(t, protocol, c.lines, c.record)
		calltest.AssertText(t, actual, "yes")
		if actual.Model != "m" || actual.Usage != (lanes.Usage{Input: 7, Output: 2}) {
			t.Errorf("%s: result = %+v, expected the model and the usage in its record", protocol, actual)
		}
	}
}

func TestCall_IgnoresStderrOfSuccessfulTextLane(t *testing.T) {
	calltest.AssertText(t, replay(t, "text", `!Error: 429 rate limit exceeded, retrying
		yes`, ""), "yes")
}
