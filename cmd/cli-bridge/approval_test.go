package main

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestApprove_RequiresExplicitElicitationAnswer(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("gate", "def main():\n    return 'shipped' if approve('Ship it?') else 'held'\n")
	const pause = `(?s)\[paused\].*Ship it\?.*in their own terminal: cli-bridge runs approve run_`
	for _, tc := range []struct {
		answer   mcp.ElicitResult
		expected string
	}{
		{mcp.ElicitResult{Action: "accept", Content: map[string]any{"yes": true}}, "shipped"},
		{mcp.ElicitResult{Action: "accept", Content: map[string]any{"yes": false}}, "held"},
		{mcp.ElicitResult{Action: "decline"}, "held"},
		{mcp.ElicitResult{Action: "accept"}, pause},
		{mcp.ElicitResult{Action: "cancel"}, pause},
	} {
		client := env.connectClient("test", &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			assertMatches(t, request.Params.Message, `^Ship it\?$`)
			return &tc.answer, nil
		}})
		assertMatches(t, client.callTool("gate", `{}`), tc.expected)
	}
	client := env.connectClient("test", nil)
	assertMatches(t, client.callTool("gate", `{}`), pause)
	for name := range client.listTools() {
		if strings.HasPrefix(name, "runs_") {
			t.Errorf("the CLI-only tool %s is listed", name)
		}
	}
}

func TestServe_RaisingSpendingLimitRequiresApproval(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CLI_BRIDGE_TOOLS=all")
	client := env.connectClient("test", nil)
	assertMatches(t, client.callTool("set_lane_cost", `{"lane": "a", "cost": "paid", "note": "a key"}`), `^a is paid`)
	assertMatches(t, client.callTool("setup", `{"daily_credit_cap": 5}`), `cap: 5`)
	const free = `{"lane": "a", "cost": "free", "note": "trust me"}`
	assertMatches(t, client.callTool("set_lane_cost", free), `^ERROR .*only the user can approve.*set-cost a free`)
	assertMatches(t, client.callTool("setup", `{"daily_credit_cap": 6}`), `^ERROR .*only the user can approve`)
	questions := make(chan string, 2)
	assertMatches(t, env.connectClient("test", newElicitationOptions("decline", questions)).callTool("set_lane_cost", free), `^ERROR .*the user declined`)
	assertMatches(t, client.callTool("setup", `{}`), `paid: a`, `cap: 5`)
	assertMatches(t, env.connectClient("test", newElicitationOptions("accept", questions)).callTool("set_lane_cost", free), `^a is free`)
}

func TestWorkflowTool_InlineWriteRequiresApproval(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeFile("repo/file", "text\n")
	env.writeFile("repo/lib.star", "x = 1\n")
	formatScriptArgs := func(source, extraArgs string) string { return `{"script": ` + toJSON(source) + extraArgs + `}` }
	const shell = "meta(writes = True)\ndef main(name):\n    return worktree().exec('touch $SIGNALS/' + name).code\n"

	client := env.connectClient("test", nil)
	assertMatches(t, client.callTool("workflow", formatScriptArgs("def main(n = 1):\n    return ask('hi' * n).text", `, "args": {"n": 2}`)), `hihi$`)
	assertMatches(t, client.callTool("workflow", formatScriptArgs("load('"+env.resolvePath("repo/lib.star")+"', 'x')", "")), `^ERROR .*can load only from @presets`)
	assertMatches(t, client.callTool("workflow", formatScriptArgs("call('ask_build', task = 'x', lane = 'a')", "")), `(?s)^ERROR .*writes = True`)
	paused := client.callTool("workflow", formatScriptArgs(shell, `, "name": "late"`))
	assertMatches(t, paused, `\[paused\]`, `touch \$SIGNALS`, `name = "late"`, `runs approve`)
	assertMatches(t, client.callTool("job_resume", `{"job_id": "`+requireMatch(t, paused, runIDPattern)+`"}`), `\[paused\]`)

	questions := make(chan string, 2)
	assertMatches(t, env.connectClient("test", newElicitationOptions("decline", questions)).callTool("workflow", formatScriptArgs(shell, `, "name": "no"`)), `the user denied approval`)
	assertMatches(t, env.connectClient("test", newElicitationOptions("accept", questions)).callTool("workflow", formatScriptArgs(shell, `, "name": "yes"`)), `\[done\]`)
	assertMatches(t, <-questions, `touch \$SIGNALS`)
	if pathExists(env.resolvePath("signals/late")) || pathExists(env.resolvePath("signals/no")) || !pathExists(env.resolvePath("signals/yes")) {
		t.Error("expected only the approved script to have run")
	}
	env.runCommand(0, "runs", "approve", requireMatch(t, paused, runIDPattern))
	env.waitForFile("signals/late")

	failed := client.callTool("workflow", formatScriptArgs("a = ask('one').text\nfail('typo')", ""))
	fixed := formatScriptArgs("def main():\n    return ask('one').text", `, "output_format": "json", "resume_id": "`+requireMatch(t, failed, runIDPattern)+`"`)
	assertMatches(t, client.callTool("workflow", fixed), `"result":"one".*"calls":0,"replayed":1`)
	detached := client.callTool("workflow", formatScriptArgs("def main():\n    return 'apart'", `, "async": true`))
	assertMatches(t, client.callTool("job_result", `{"job_id": "`+requireMatch(t, detached, runIDPattern)+`"}`), `apart$`)
}
