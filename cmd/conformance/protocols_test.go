package conformance

import (
	"strings"
	"testing"

	"cli-bridge/lanes/lanetest"
)

const yesNoSchema = `schema = {"type": "object", "required": ["v"], "properties": {"v": {"enum": ["yes", "no"]}}}`

func TestOllama_RealServer(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "ollama") {
		return
	}
	env := newTestEnv(t, subject{key: "ollama"})
	server := env.StartOllama()
	env.requireFailure(env.ask("hi", ""), "missing", "ollama pull")
	server.CreateTiny("qwen-tiny")
	if r := env.ask("hi", yesNoSchema); !r.OK || r.Family != "qwen" || r.Estimated {
		t.Errorf("reply = %+v, expected an answer, with its family and usage", r)
	}
	env.requireFailure(env.ask("hi", ""), "failed", "stop reason: length")
	env.requireFailure(env.ask(strings.Repeat("x", 20_000), ""), "failed", "exceeds the context length")
	env.requireFailure(env.ask("hi", `model = "absent"`), "missing", "absent")
	env.Write("project/a.png", "\x89PNG\r\n\x1a\n")
	env.requireFailure(env.ask("hi", `images = ["a.png"]`), "failed", "does not accept images")

	// The same server is an OpenAI-compatible endpoint too.
	env.configure(`"protocol": "openai", "url": "http://` + server.Host + `/v1"`)
	env.requireFailure(env.ask("hi", ""), "failed", "stop reason: length")
}

func TestACP_RealOpencode(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "opencode") {
		return
	}
	env := newTestEnv(t, subject{key: "agent", program: "opencode"})
	env.configure(`"protocol": "acp", "bin": "opencode", "args": ["acp", "--pure"], "ask": [], "build": [],
		"state_dirs": [".local/share/opencode", ".local/state/opencode", ".cache/opencode"]`)
	env.setTurns(lanetest.Shell("echo made > made.txt"), lanetest.Say("done"))
	r := env.runScript(buildOnce, "make it")[0]
	env.requireAnswer(r, "done")
	if !strings.Contains(r.Patch, "+made") || r.Estimated || r.Model != "mock/"+lanetest.UsualModel {
		t.Errorf("reply = %+v, expected the new file and the agent's usage and model", r)
	}
	env.assertNoProcesses()
}
