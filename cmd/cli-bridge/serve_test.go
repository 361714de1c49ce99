package main

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestServe_IgnoresMalformedLines(t *testing.T) {
	t.Parallel()
	raw := newTestEnv(t).connectRaw()
	for _, line := range []string{"this is not JSON", `{"hello": 1}`, `[]`, `[{"jsonrpc":"2.0","id":4,"method":"ping"}]`, `{"jsonrpc":"2.0","id":`, ""} {
		raw.send(line)
		assertMatches(t, raw.roundTrip(`{"jsonrpc":"2.0","id":5,"method":"tools/list"} `+"\r"), `"name":"jury"`)
	}
}

func TestServe_SendsHeartbeatDuringSilentCall(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "ASK=wait_signal enough; echo done")
	heartbeatCount := 0
	client := env.connectClient("test", &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, notification *mcp.ProgressNotificationClientRequest) {
		// Two heartbeats take more than ten seconds.
		if strings.HasPrefix(notification.Params.Message, "still running → a") {
			heartbeatCount++
			if heartbeatCount == 2 {
				env.writeFile("signals/enough", "")
			}
		}
	}})
	assertMatches(t, client.callTool("ask_a", formatAskArgs("hi")), `^\[done\]`)
}

func TestServe_ExposesUserScriptAsTypedTool(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("tally", `"""Count things."""
def main(what = param.string("What to count"), times = param.int("How often", default = 2, min = 1),
         tags = param.list("Labels", default = [], choices = ["x", "y"])):
    return "%s %d %s" % (what, times + 1, tags)
`)
	env.writeWorkflow("hidden", "meta(tool = False)")
	env.writeWorkflow("broken", "def main(")
	client := env.connectClient("test", nil)
	tools := client.listTools()
	if pathExists(env.resolvePath("home/.local")) || tools["hidden"] != nil || tools["ask"] != nil || tools["ask_claude"] != nil {
		t.Errorf("expected tools/list to create no state and omit hidden, ask and ask_claude: %v", tools)
	}
	assertMatches(t, toJSON(tools["tally"]), `"description":"Count things."`, `"required":\["what"\]`, `"readOnlyHint":true`,
		`"times":\{"default":2,"description":"How often","minimum":1,"type":"integer"\}`,
		`"items":\{"enum":\["x","y"\],"type":"string"\}`, `!outputSchema|additionalProperties|anyOf`)
	assertMatches(t, toJSON(tools["verify_repair"].Annotations), `"readOnlyHint":false`)
	if hint := tools["verify_repair"].Annotations.DestructiveHint; hint != nil && !*hint {
		t.Error("verify_repair has destructiveHint = false")
	}
	assertMatches(t, toJSON(tools["ask_b"]), `"required":\["task"\]`, `"properties":\{`, `!"lane"`)

	assertMatches(t, client.callTool("tally", `{"what": "sheep", "times": 3, "tags": ["y"]}`), `^\[done\] run `+runIDPattern+`\n\nsheep 4 \["y"\]$`)
	assertMatches(t, client.callTool("tally", `{"what": "sheep", "times": "3", "tags": null, "wait_for_previous": true}`), `\n\nsheep 4 \[\]$`)
	assertMatches(t, client.callTool("tally", `{"what": "sheep", "colour": "black"}`), `^\[done\]`, ignoredArgumentsNotice+`: colour`)
	assertMatches(t, client.callTool("tally", `{"what": "sheep", "tiems": 3}`), `^ERROR .*did you mean times\?`)
	assertMatches(t, client.callTool("tally", `{"what": "sheep", "times": 0}`), `^ERROR times must be at least 1`)
	assertMatches(t, client.callTool("tally", `{}`), `^ERROR what is required`)
	assertMatches(t, client.callTool("broken", `{}`), `^ERROR .*broken.star:1:`)

	env.writeWorkflow("tally", `def main(what): return "edited"`)
	assertMatches(t, client.callTool("tally", `{"what": "sheep"}`), `edited`)
}

func TestServe_ExcludesHostFromReviewingOwnWork(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "ASK=approve", "BUILD=echo x > new.txt; echo done")
	env.writeFile("home/.config/cli-bridge/config.json", `{"lanes": {
		"a": {"client_ids": ["acme-code"]}, "twin": {"extends": "b", "family": "acme"}}}`)
	env.writeWorkflow("lanes", `def main(): return " ".join([l.key for l in pool()])`)
	client := env.connectClient("Acme Code", nil)
	assertMatches(t, client.callTool("lanes", `{}`), `\nb c twin$`)
	assertMatches(t, client.callTool("jury", `{"task": "claim"}`), `^\[done: approved\]`, `2 approve`, `!acme`)
	assertMatches(t, client.callTool("ask_a", `{"task": "hi"}`), `reason of a`)

	// The host may review another lane's work, but only if no other lane can.
	env.writeFile("home/.config/cli-bridge/config.json", `{"lanes": {"c": {"enabled": false}}}`)
	env.vars = append(env.vars, "CLI_BRIDGE_HOST=a", "CLI_BRIDGE_HIDE_HOST=1")
	client = env.connectClient("other", nil)
	assertMatches(t, client.callTool("verify_repair", `{"task": "work"}`), `b built`, `- a \(acme\): \*\*approve`)
	assertMatches(t, client.callTool("jury", `{"task": "claim", "verifiers": 2}`), `^ERROR`, `a: same family as the author \(acme\)`)
	assertMatches(t, client.callTool("ask_a", `{"task": "hi"}`), `^ERROR model is required`)
	assertMatches(t, client.callTool("ask_a", `{"task": "hi", "model": "small"}`), `reason of a`)
}

func TestServe_SlowCallReturnsRunID(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CLI_BRIDGE_WAIT_S=0.05", "ASK=wait_signal go; echo at last")
	client := env.connectClient("test", nil)
	first := client.callTool("ask_a", `{"task": "hi"}`)
	assertMatches(t, first, `^\[running\]`, `not a verdict`)
	jobArgs := `{"job_id": "` + requireMatch(t, first, runIDPattern) + `"}`
	assertMatches(t, client.callTool("job_result", jobArgs), `^\[running\]`)
	other := env.connectClient("another server", nil)
	assertMatches(t, other.callTool("job_result", jobArgs), `^\[running\]`)

	env.writeFile("signals/go", "")
	for _, poller := range []*mcpClient{client, other} {
		answer := "[running]"
		for strings.HasPrefix(answer, "[running]") {
			answer = poller.callTool("job_result", jobArgs)
		}
		assertMatches(t, answer, `^\[done\] run `+runIDPattern+`\n\nat last$`)
	}
}

func TestServe_ResolvesWorkingDirectory(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "ASK=pwd")
	env.writeFile("a root/sub/file", "")
	env.writeWorkflow("look", `def main(): return fs.glob("*")`)
	assertMatches(t, env.connectClient("test", nil).callTool("ask_a", `{"task": "where"}`), `/repo$`)
	client := env.connectClient("test", nil, env.resolvePath("a%20root"))
	assertMatches(t, client.callTool("ask_a", `{"task": "where"}`), `/a root$`)
	assertMatches(t, client.callTool("ask_a", `{"task": "where", "cwd": "sub"}`), `/a root/sub$`)
	assertMatches(t, client.callTool("ask_a", `{"task": "where", "cwd": `+toJSON(env.resolvePath("signals"))+`}`), `/signals$`)
	assertMatches(t, client.callTool("ask_a", `{"task": "where", "cwd": "nowhere"}`), `^ERROR cwd must be a directory`)
	assertMatches(t, client.callTool("look", `{"cwd": "~"}`), `^ERROR`, `is the home or root directory`)
	assertMatches(t, client.callTool("verify_repair", `{"task": "work", "cwd": "/"}`), `^ERROR`, `is the home or root directory`)
}

func TestServe_TruncatesLongResult(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("long", `def main(): return {"outcome": "rejected", "text": "é" * 50000 + "END"}`)
	client := env.connectClient("test", nil)
	for args, pathPattern := range map[string]string{
		`{}`:                        truncationNotice + `.* are in (/\S+)\]$`,
		`{"output_format": "json"}`: `"too_long_so_saved_in":"([^"]+)"`,
	} {
		text := client.callTool("long", args)
		fullResult, err := os.ReadFile(requireMatch(t, text, pathPattern))
		requireNoError(t, err)
		assertMatches(t, text, `^\[done: rejected\] run |^\{"run_id".*"outcome":"rejected"`, `!\x{FFFD}`)
		if len(text) > 8000 || !strings.Contains(string(fullResult), "éEND") || text[0] == '{' && !json.Valid([]byte(text)) {
			t.Errorf("%s: %d bytes shown and %d saved: %.200s", args, len(text), len(fullResult), text)
		}
	}
}

func TestServe_IsolatesScriptThatExceedsLimits(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CLI_BRIDGE_MAX_STEPS=1000000", "CLI_BRIDGE_MAX_SCRIPT_MEMORY_MB=200", "ASK=send_signal asked; wait_signal go; echo unharmed")
	env.writeWorkflow("spin", "while True:\n    pass")
	env.writeWorkflow("grow", "x = 'x'\nwhile True:\n    x += x")
	client := env.connectClient("test", nil)
	concurrentResult := make(chan string)
	go func() {
		text, _ := client.tryCallTool(t.Context(), "ask_a", `{"task": "hi"}`)
		concurrentResult <- text
	}()
	env.waitForFile("signals/asked")
	assertMatches(t, client.callTool("spin", `{}`), `^ERROR \[failed\]`, `max_steps`)
	assertMatches(t, client.callTool("grow", `{}`), `^ERROR \[failed\]`, `max_script_memory_mb`)
	env.writeFile("signals/go", "")
	assertMatches(t, <-concurrentResult, `unharmed`)
}

func TestServe_ExposesPromptsAndResources(t *testing.T) {
	t.Parallel()
	client := newTestEnv(t).connectClient("test", nil)
	prompt, err := client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "debate", Arguments: map[string]string{"question": `Tabs", or spaces?`}})
	requireNoError(t, err)
	assertMatches(t, prompt.Messages[0].Content.(*mcp.TextContent).Text, `\{"preset":"debate","task":"Tabs\\", or spaces\?"\}`)
	client.callTool("ask_a", `{"task": "hi"}`)
	for name, expected := range map[string]string{"config": `"profile":"balanced"`, "lane-stats": `"last_kind":"ok"`, "usage-summary": `"total_runs":1`} {
		read, err := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "cli-bridge://" + name})
		requireNoError(t, err)
		assertMatches(t, read.Contents[0].Text, expected)
	}
}
