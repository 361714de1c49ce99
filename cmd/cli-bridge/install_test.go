package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cli-bridge/lanes/lanetest"
)

// The model of each host calls a tool that reads the state directory. The directory is not
// the default one, so the server finds it only through the entry that install wrote.
func TestInstall_RealHostsCallServer(t *testing.T) {
	t.Parallel()
	for host, prompt := range map[string][]string{
		"claude":   {"-p", "List the runs", "--allowedTools", "mcp__cli-bridge"},
		"codex":    {"exec", "List the runs", "--model", lanetest.UsualModel}, // codex's default models call tools through JavaScript
		"gemini":   {"-p", "List the runs", "--yolo"},
		"opencode": {"run", "List the runs"},
	} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			if !lanetest.Isolate(t, host) {
				return
			}
			isJobsList := func(name string) bool { return strings.HasSuffix(name, "jobs_list") }
			model := lanetest.NewModel(t, func(request lanetest.Request) lanetest.Turn {
				if i := slices.IndexFunc(request.Tools, isJobsList); i >= 0 && len(request.ToolResults) == 0 {
					return lanetest.CallTool(request.Tools[i], `{}`)
				}
				return lanetest.Say("Done.")
			})
			env := newRealEnv(t)
			env.Add(host, model)
			env.Home.Setenv("ENABLE_TOOL_SEARCH", "false") // otherwise claude sends only the names of tools, in prose
			env.Write(".gemini/trustedFolders.json", `{`+toJSON(env.repo)+`: "TRUST_FOLDER"}`)
			runBridge := func(args ...string) string {
				return env.runCommand(0, "env", append([]string{"CLI_BRIDGE_STATE_DIR=" + filepath.Join(env.Dir, "odd state"), "cli-bridge"}, args...)...)
			}
			id := requireMatch(t, runBridge("ask", "claude", "hi", "--mock"), runIDPattern)

			assertMatches(t, runBridge("install", host), `Added cli-bridge .* with its own command`)
			assertMatches(t, runBridge("install", host), `already has cli-bridge`)
			assertMatches(t, runBridge("install", host, "--env", "CLI_BRIDGE_TOOLS=all"), `Updated`)
			output := env.runCommand(0, host, prompt...)
			var tools, results []string
			for _, request := range model.Requests() {
				tools, results = append(tools, request.Tools...), append(results, request.ToolResults...)
			}
			assertMatches(t, strings.Join(tools, " "), `cli.bridge\W*_*jury`, `cli.bridge\W*_*ask_build`)
			assertMatches(t, strings.Join(results, ""), id)
			if t.Failed() {
				t.Log(output)
			}

			assertMatches(t, runBridge("install", host, "--undo"), `Removed`)
			listing := runBridge("install", "--json")
			if actual, expected := strings.Count(listing, `"installed":false`), strings.Count(listing, `"installed":`); actual == 0 || actual != expected {
				t.Errorf("expected no host to be installed after --undo: %s", listing)
			}
		})
	}
}

// "gemini mcp add" would save the expanded value of $MY_KEY.
func TestInstall_PreservesVariablesInGeminiSettings(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "gemini") {
		return
	}
	const settings = `{"mcpServers": {"other": {"command": "other", "env": {"KEY": "$MY_KEY"}}}}`
	env := newRealEnv(t)
	env.Link("gemini")
	env.Home.Setenv("MY_KEY", "dummy")
	env.Write(".gemini/settings.json", settings)
	assertMatches(t, env.runCommand(0, "cli-bridge", "install", "gemini"), `Added`)
	assertMatches(t, env.runCommand(0, "cli-bridge", "install", "gemini", "--undo"), `Removed`)
	if actual, err := os.ReadFile(filepath.Join(env.Dir, ".gemini", "settings.json")); string(actual) != settings {
		t.Errorf("settings.json = %s (%v), expected %s", actual, err, settings)
	}
}
