package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/lanes/lanetest"
)

// These tests run the real lane CLIs against a fake model server on loopback.

// realEnv is a home directory that contains a git repository, for tests of the real lane CLIs.
type realEnv struct {
	*testing.T
	*lanetest.Home
	repo string
}

func newRealEnv(t *testing.T) *realEnv {
	env := &realEnv{T: t, Home: lanetest.NewHome(t)}
	env.repo = filepath.Join(env.Dir, "project")
	env.Link("cli-bridge")
	env.Write("project/app.txt", "broken\n")
	env.runCommand(0, "sh", "-c", "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first")
	return env
}

// Setenv sets a variable for the programs in the home directory, and not for the test.
func (env *realEnv) Setenv(name, value string) { env.Home.Setenv(name, value) }

// newCommand returns a command that runs program in the repository.
func (env *realEnv) newCommand(program string, args ...string) *exec.Cmd {
	cmd := env.Command(program, args...)
	cmd.Dir, cmd.Env = env.repo, append(cmd.Env, "CLI_BRIDGE_EXTRA_PATH="+os.DevNull, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// runCommand runs program in the repository, requires exit code expectedCode, and returns its stdout and stderr.
func (env *realEnv) runCommand(expectedCode int, program string, args ...string) string {
	env.Helper()
	cmd := env.newCommand(program, args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != expectedCode {
		env.Fatalf("%s %v: %v, expected exit code %d:\n%s", program, args, cmd.ProcessState, expectedCode, output)
	}
	return string(output)
}

// newFixerModel returns a fake model that edits app.txt when the prompt starts with
// "Fix this bug", and otherwise answers with verdict.
func newFixerModel(verdict string) func(lanetest.Request) lanetest.Turn {
	build := lanetest.Steps(lanetest.Shell("echo fixed > app.txt"), lanetest.Say("I fixed it."))
	return func(request lanetest.Request) lanetest.Turn {
		if strings.HasPrefix(request.Prompt, "Fix this bug") {
			return build(request)
		}
		return lanetest.Say(`{"verdict": "` + verdict + `", "reason": "I read it"}`)
	}
}

func TestRaceFixExample_RealClaudeAndCodex(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	for name, tc := range map[string]struct {
		model    func(lanetest.Request) lanetest.Turn
		code     int
		expected string
	}{
		"approved": {newFixerModel("approve"), 0, `(?m)^\+fixed$`},
		"rejected": {newFixerModel("reject"), 3, `rejected`},
		"down":     {lanetest.Steps(lanetest.Status(401)), 4, `(?s)claude: auth.*gpt: auth|gpt: auth.*claude: auth`},
	} {
		t.Run(name, func(t *testing.T) {
			env := newRealEnv(t)
			model := lanetest.NewModel(t, tc.model)
			env.Add("claude", model)
			env.Add("codex", model)
			before := fingerprintDir(env.repo)
			example := filepath.Join(repoRoot, "docs", "examples", "race_fix.star")
			assertMatches(t, env.runCommand(tc.code, "cli-bridge", "run", example, "it is broken", "--check", "grep -q fixed app.txt"), tc.expected)
			if after := fingerprintDir(env.repo); after != before {
				t.Errorf("the checkout was:\n%s\nand is:\n%s", before, after)
			}
		})
	}
}

func TestVerifyRepair_RealClaudeAndCodex(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	for _, builder := range []string{"claude", "codex"} {
		t.Run(builder, func(t *testing.T) {
			env := newRealEnv(t)
			model := lanetest.NewModel(t, func(request lanetest.Request) lanetest.Turn {
				if len(request.Prompts) == 2 { // the repair round, in the builder's own session
					return lanetest.Steps(lanetest.Shell("echo repaired > app.txt"), lanetest.Say("Now it is."))(request)
				}
				return newFixerModel("approve")(request)
			})
			env.Add("claude", model)
			env.Add("codex", model)
			assertMatches(t, env.runCommand(0, "cli-bridge", "verify_repair", "Fix this bug", "--builder-lane", builder, "--dod-cmd", "grep -q repaired app.txt"),
				`\*\*approved\*\* after 2 rounds`, `(?m)^\+repaired$`)
		})
	}
}

func TestConversation_UsesRealCLISession(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	for _, program := range []string{"claude", "codex"} {
		t.Run(program, func(t *testing.T) {
			env := newRealEnv(t)
			env.Add(program, lanetest.NewModel(t, func(request lanetest.Request) lanetest.Turn {
				return lanetest.Say("heard " + strings.Join(request.Prompts, " then "))
			}))
			env.runCommand(0, "cli-bridge", "ask", program, "one", "--conversation", "talk")
			assertMatches(t, env.runCommand(0, "cli-bridge", "ask", program, "two", "--conversation", "talk"), `(?m)^heard one then two$`)
		})
	}
}

func TestJury_ExcludesRealClaudeHost(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	env := newRealEnv(t)
	const tool = "mcp__bridge__jury"
	hostModel := lanetest.NewModel(t, lanetest.Steps(lanetest.CallTool(tool, `{"task": "Water is wet"}`), lanetest.Say("Done.")))
	env.Add("claude", hostModel)
	env.Add("codex", lanetest.NewModel(t, newFixerModel("approve")))
	bridge, err := exec.LookPath("cli-bridge")
	requireNoError(t, err)
	env.runCommand(0, "claude", "-p", "Ask the jury", "--allowedTools", tool,
		"--mcp-config", `{"mcpServers": {"bridge": {"command": `+toJSON(bridge)+`, "args": ["serve"]}}}`)

	requests := hostModel.Requests()
	if len(requests) != 2 {
		t.Fatalf("request count = %d, expected the host's 2 and none as a juror", len(requests))
	}
	assertMatches(t, strings.Join(requests[1].ToolResults, ""), `\[done: approved\]`, `gpt \(openai\)`, `!anthropic`)
}

func TestAsk_RealOllama(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "ollama") {
		return
	}
	env := newRealEnv(t)
	server := env.StartOllama()
	assertMatches(t, env.runCommand(1, "cli-bridge", "ask", "ollama", "hi"), `\(missing\).*ollama pull`)
	server.CreateTiny("llama-tiny")
	env.Write("project/pick.star", `
def main(prompt):
    r = ask(prompt, schema = {"type": "object", "required": ["v"], "properties": {"v": {"enum": ["yes"]}}, "additionalProperties": False})
    return [r.data["v"], r.model, r.family, r.usage.estimated]
`)
	assertMatches(t, env.runCommand(0, "cli-bridge", "run", "pick.star", "hi", "--json"), `"result":\["yes","llama-tiny:latest","meta",false\]`)
	assertMatches(t, env.runCommand(1, "cli-bridge", "run", "pick.star", strings.Repeat("word ", 4000)), `exceeds the context length`)
	assertMatches(t, env.runCommand(1, "cli-bridge", "ask", "ollama", "hi"), `the answer is incomplete`)
	assertMatches(t, env.runCommand(1, "cli-bridge", "jury", "Water is wet"), `llama-tiny:latest: the model has fewer than a billion parameters`)
	assertMatches(t, env.runCommand(1, "cli-bridge", "ask", "ollama:nope", "hi"), `\(missing\).*not found`)
}
