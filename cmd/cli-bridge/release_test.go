package main

import (
	"flag"
	"testing"

	"cli-bridge/lanes/lanetest"
)

var installed = flag.String("installed", "", "absolute path of the release binary for TestInstalled_RunsPresets")

// TestInstalled_RunsPresets tests a release binary. The other tests run the test binary as cli-bridge.
func TestInstalled_RunsPresets(t *testing.T) {
	if *installed == "" {
		t.Skip("requires a release binary: go test ./cmd/cli-bridge -run Installed -installed PATH")
	}
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	env := newRealEnv(t)
	assertMatches(t, env.runCommand(0, *installed, "jury", "Water is wet", "--mock"), `\*\*approved\*\*: 3 approve`)
	assertMatches(t, env.runCommand(0, *installed, "verify_repair", "Fix this bug", "--mock"), `\*\*approved\*\* after 1 round`, `MOCK.md`)

	model := lanetest.NewModel(t, newFixerModel("approve"))
	env.Add("claude", model)
	env.Add("codex", model)
	assertMatches(t, env.runCommand(0, *installed, "jury", "Water is wet"), `\*\*approved\*\*: 2 approve`, `claude \(anthropic\)`, `gpt \(openai\)`)
	assertMatches(t, env.runCommand(0, *installed, "verify_repair", "Fix this bug", "--dod-cmd", "grep -q fixed app.txt"),
		`\*\*approved\*\* after 1 round`, `(?m)^\+fixed$`)
}
