package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/lanetest"
)

// transcriptEntry is an entry of cli-bridge runs transcript --json.
type transcriptEntry struct{ Kind, Text, Tool, Command, Path, Status, Output string }

// matches reports whether e has the text, the command and the path of expected, and the status and a substring of the output if it has those.
func (e transcriptEntry) matches(expected transcriptEntry) bool {
	return e.Text == expected.Text && e.Command == expected.Command && e.Path == expected.Path &&
		(expected.Status == "" || e.Status == expected.Status) && strings.Contains(e.Output, expected.Output)
}

// runInCheckout runs cli-bridge in the checkout, and returns its stdout.
func (env *testEnv) runInCheckout(args ...string) []byte {
	env.Helper()
	cmd := env.Command(env.getBridgePath(), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = env.checkout, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		env.Fatalf("cli-bridge %q: %v\n%s\n%s", args, err, stdout, &stderr)
	}
	return stdout
}

// startBuild starts a detached ask_build, which is cancelled when the test ends.
func (env *testEnv) startBuild(task string) {
	env.runInCheckout("ask_build", task, "--lane", env.lane.key, "--detach")
	env.Cleanup(func() {
		cancel := exec.Command(env.getBridgePath(), "runs", "cancel", "last") // env.Command's context has ended
		cancel.Dir, cancel.Env = env.checkout, env.Env()
		_ = cancel.Run() // it fails if the run has ended
		waitUntil(func() bool { return env.listProcesses() == nil })
	})
}

// readTranscript returns the transcript of the last run.
func (env *testEnv) readTranscript() []transcriptEntry {
	env.Helper()
	stdout := env.runInCheckout("runs", "transcript", "last", "--json")
	var report struct{ Result []transcriptEntry }
	if err := json.Unmarshal(stdout, &report); err != nil {
		env.Fatalf("runs transcript printed %s: %v", stdout, err)
	}
	return report.Result
}

// waitForEntries waits until the transcript of the last run has a match for each of expected.
func (env *testEnv) waitForEntries(expected ...transcriptEntry) {
	env.Helper()
	var entries []transcriptEntry
	hasAll := waitUntil(func() bool {
		time.Sleep(500 * time.Millisecond) // each read starts a process
		entries = env.readTranscript()
		return !slices.ContainsFunc(expected, func(e transcriptEntry) bool {
			return !slices.ContainsFunc(entries, func(actual transcriptEntry) bool { return actual.matches(e) })
		})
	})
	if !hasAll {
		env.Fatalf("transcript = %+v, expected it to contain %+v", entries, expected)
	}
}

func (env *testEnv) assertEntries(entries []transcriptEntry, expected ...transcriptEntry) {
	env.Helper()
	if !slices.EqualFunc(entries, expected, transcriptEntry.matches) {
		env.Errorf("transcript = %+v\nexpected %+v", entries, expected)
	}
}

// newBlockedTurn returns a function that returns turn once release has been called, or the test has ended.
func (env *testEnv) newBlockedTurn(turn lanetest.Turn) (waitForTurn func() lanetest.Turn, release func()) {
	released := make(chan struct{})
	return func() lanetest.Turn {
		select {
		case <-released:
		case <-env.Context().Done():
		}
		return turn
	}, sync.OnceFunc(func() { close(released) })
}

// printDirCommand prints the working directory. It avoids $PWD, which copilot masks as a password.
const printDirCommand = `echo "DIR=$(pwd)=END" 'a b'`

// findWorkingDir returns the directory that printDirCommand printed in r's conversation.
func findWorkingDir(r lanetest.Request) string {
	_, suffix, _ := strings.Cut(strings.Join(r.ToolResults, ""), "DIR=/")
	dir, _, _ := strings.Cut(suffix, "=END")
	return "/" + dir
}

func checkBuildTranscript(env *testEnv, _ bool) {
	const failingCommand, blockingCommand = "echo error-$((6 * 7)); exit 3", "until test -e signal; do sleep 0.1; done"
	waitForAnswer, releaseAnswer := env.newBlockedTurn(lanetest.Say("built it"))
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		turns := []lanetest.Turn{
			lanetest.Shell(printDirCommand).WithText("first message"),
			lanetest.WriteFile(filepath.Join(findWorkingDir(r), "new.txt"), "text\n"),
			lanetest.Shell(failingCommand),
			lanetest.Shell(blockingCommand),
		}
		if len(r.ToolResults) >= len(turns) {
			return waitForAnswer()
		}
		return turns[len(r.ToolResults)]
	})
	env.startBuild("the task")
	env.waitForEntries(transcriptEntry{Text: "first message"}, transcriptEntry{Command: printDirCommand}, transcriptEntry{Path: "new.txt"},
		transcriptEntry{Command: blockingCommand, Status: effect.ToolRunning})
	if err := os.WriteFile(filepath.Join(findWorkingDir(env.getLastRequest()), "signal"), nil, 0o600); err != nil {
		env.Fatal(err)
	}
	env.waitForEntries(transcriptEntry{Command: blockingCommand, Status: effect.ToolSucceeded})
	releaseAnswer()
	env.runInCheckout("runs", "result", "last")
	env.assertEntries(env.readTranscript(),
		transcriptEntry{Text: "first message"},
		transcriptEntry{Command: printDirCommand, Status: effect.ToolSucceeded, Output: "=END a b"},
		transcriptEntry{Path: "new.txt", Status: effect.ToolSucceeded},
		transcriptEntry{Command: failingCommand, Status: effect.ToolFailed, Output: "error-42"},
		transcriptEntry{Command: blockingCommand, Status: effect.ToolSucceeded},
		transcriptEntry{Text: "built it"})
}

// checkAskTranscript reads files, because an ask can neither edit nor, on most lanes, run a command.
func checkAskTranscript(env *testEnv, isLimited bool) {
	readEntry := func(name, status, output string) transcriptEntry {
		if env.lane.asksHaveShell {
			return transcriptEntry{Command: "cat -- '" + filepath.Join(env.checkout, name) + "'", Status: status, Output: output}
		}
		return transcriptEntry{Path: name, Status: status, Output: output}
	}
	existing, missing := readEntry("app.txt", effect.ToolSucceeded, fileText), readEntry("missing.txt", effect.ToolFailed, "")
	if env.warm && isLimited {
		existing.Output = ""
	}
	waitForAnswer, releaseAnswer := env.newBlockedTurn(lanetest.Say("read it"))
	var isAnswerRequested atomic.Bool
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if len(r.ToolResults) >= 2 {
			isAnswerRequested.Store(true)
			return waitForAnswer()
		}
		return lanetest.Steps(
			lanetest.ReadFile(filepath.Join(env.checkout, "app.txt")).WithText("first message"),
			lanetest.ReadFile(filepath.Join(env.checkout, "missing.txt")))(r)
	})
	cmd := env.newScriptCommand(env.formatAsk(""), "Read two files.")
	var progress strings.Builder
	cmd.Stderr = &progress
	if err := cmd.Start(); err != nil {
		env.Fatal(err)
	}
	waitForExit := sync.OnceValue(func() error {
		releaseAnswer()
		return cmd.Wait()
	})
	defer waitForExit() //nolint:errcheck // the test has already failed, or checked the error
	waitUntil(isAnswerRequested.Load)
	env.waitForEntries(existing, missing)
	if err := waitForExit(); err != nil {
		env.Fatalf("cli-bridge: %v\n%s", err, &progress)
	}
	if env.warm {
		env.assertWarmState(progress.String())
	}
	entries := slices.DeleteFunc(env.readTranscript(), func(e transcriptEntry) bool { return e.Text == "ready" })
	env.assertEntries(entries, transcriptEntry{Text: "first message"}, existing, missing, transcriptEntry{Text: "read it"})
}

const subagentTask = "the subtask"

// subagentTurnsByLane has the turns with which a model runs a subagent on subagentTask, and waits for it.
var subagentTurnsByLane = func() map[string][]lanetest.Turn {
	call := func(tool, argsFormat string) lanetest.Turn {
		return lanetest.CallTool(tool, fmt.Sprintf(argsFormat, subagentTask))
	}
	const claudeArgs = `{"description": "sub", "prompt": %q, "subagent_type": "general-purpose", "run_in_background": false}`
	return map[string][]lanetest.Turn{
		"claude":   {call("Agent", claudeArgs)},
		"gpt":      {call("collaboration.spawn_agent", `{"task_name": "sub", "message": %q, "fork_turns": "none"}`), lanetest.CallTool("collaboration.wait_agent", "{}")},
		"gemini":   {call("invoke_agent", `{"agent_name": "generalist", "prompt": %q}`)},
		"opencode": {call("task", `{"description": "sub", "prompt": %q, "subagent_type": "general"}`)},
		"kimi":     {call("Agent", `{"description": "sub", "prompt": %q}`)},
		"qwen":     {lanetest.CallTool("tool_search", `{"query": "select:agent"}`), call("tool_call", `{"name": "agent", "arguments": `+claudeArgs+`}`)},
		"copilot":  {call("task", `{"name": "sub", "description": "sub", "prompt": %q, "agent_type": "general-purpose", "mode": "sync"}`)},
		"grok":     {call("spawn_subagent", `{"description": "sub", "prompt": %q, "background": false}`)},
		"mistral":  {call("task", `{"task": %q, "agent": "explore"}`)},
	}
}()

func checkSubagentTranscript(env *testEnv, _ bool) {
	const task = "the main task"
	subagentTurn, expected := lanetest.Shell("echo sub-$((6 * 7))"), transcriptEntry{Command: "echo sub-$((6 * 7))", Status: effect.ToolSucceeded, Output: "sub-42"}
	if env.lane.key == "mistral" { // its subagent has no shell
		subagentTurn, expected = lanetest.ReadFile("app.txt"), transcriptEntry{Path: "app.txt", Status: effect.ToolSucceeded, Output: fileText}
	}
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		switch {
		case strings.Contains(r.Prompt, task):
			return lanetest.Steps(append(slices.Clone(subagentTurnsByLane[env.lane.key]), lanetest.Say("built it"))...)(r)
		case len(r.Prompts) > 1: // gemini reminds its subagent to call a final tool
			return lanetest.Say("subagent's report")
		}
		return lanetest.Steps(subagentTurn, lanetest.Say("subagent's report"))(r)
	})
	env.requireAnswer(env.runScript(buildOnce, task)[0], "built it")
	entries := slices.DeleteFunc(env.readTranscript(), func(e transcriptEntry) bool { return e.Tool != "" && e.Command+e.Path == "" })
	env.assertEntries(entries, expected, transcriptEntry{Text: "built it"})
}

func checkCodeCellTranscript(env *testEnv, _ bool) {
	env.setTurns(lanetest.CallTool("exec", `await tools.exec_command({cmd: "echo cell"});
		await tools.apply_patch("*** Begin Patch\n*** Add File: a.txt\n+a\n*** Add File: b.txt\n+b\n*** End Patch")`), lanetest.Say("built it"))
	env.requireAnswer(env.runScript(buildOnce, "the task")[0], "built it")
	env.assertEntries(env.readTranscript(),
		transcriptEntry{Command: "echo cell", Status: effect.ToolSucceeded, Output: "cell"},
		transcriptEntry{Path: "a.txt", Status: effect.ToolSucceeded},
		transcriptEntry{Path: "b.txt", Status: effect.ToolSucceeded},
		transcriptEntry{Text: "built it"})
}

func checkInterruptOfRequest(env *testEnv, _ bool) { assertInterruptKeepsSession(env, lanetest.Hang()) }

func checkInterruptOfCommand(env *testEnv, _ bool) {
	const command = "tail -f kept.txt"
	assertInterruptKeepsSession(env, lanetest.Shell(command), transcriptEntry{Command: command, Status: effect.ToolRunning})
}

// assertInterruptKeepsSession interrupts a build in blockingTurn, its second turn, once the transcript has blockingEntries.
func assertInterruptKeepsSession(env *testEnv, blockingTurn lanetest.Turn, blockingEntries ...transcriptEntry) {
	// Only the vendor's session has the command and its output: the bridge's own transcript of the turns has neither.
	const command, commandOutput, instruction = "echo kept-$((6 * 7)) | tee kept.txt", "kept-42", "Use tabs from now on"
	const resumedCommand = "echo resumed; exit 4"
	resumedScript := lanetest.Sequence(lanetest.Shell(resumedCommand), lanetest.Say("steered"))
	var isBlocked atomic.Bool
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		switch {
		case bytes.Contains(r.Body, []byte(instruction)):
			return resumedScript(r)
		case len(r.ToolResults) == 0:
			return lanetest.Shell(command)
		}
		isBlocked.Store(true)
		return blockingTurn
	})
	env.startBuild("the task")
	waitUntil(isBlocked.Load)
	env.waitForEntries(append(blockingEntries, transcriptEntry{Command: command, Status: effect.ToolSucceeded})...)
	requestCount := len(env.listRequests())
	env.runInCheckout("runs", "steer", "last", "--interrupt", instruction)
	if !waitUntil(func() bool { return len(env.listRequests()) > requestCount }) {
		env.Fatalf("the model received no request after the interrupt: %s", env.runInCheckout("runs", "show", "last"))
	}
	request := env.listRequests()[requestCount]
	for _, expected := range []string{command, commandOutput, instruction} {
		if !bytes.Contains(request.Body, []byte(expected)) {
			env.Errorf("the request after the interrupt lacks %q; its prompts are %q", expected, request.Prompts)
		}
	}
	if len(request.Prompts) < 2 || strings.Contains(request.Prompt, command) {
		env.Errorf("prompts = %q, expected the instruction as a further prompt of the earlier session", request.Prompts)
	}
	env.runInCheckout("runs", "result", "last")
	expectedEntries := []transcriptEntry{{Command: command}}
	for _, entry := range blockingEntries {
		expectedEntries = append(expectedEntries, transcriptEntry{Command: entry.Command})
	}
	env.assertEntries(env.readTranscript(), append(expectedEntries, transcriptEntry{Command: resumedCommand, Status: effect.ToolFailed}, transcriptEntry{Text: "steered"})...)
	if patch := env.runInCheckout("runs", "diff", "last"); !bytes.Contains(patch, []byte("+"+commandOutput)) {
		env.Errorf("patch = %s, expected the file from before the interrupt", patch)
	}
}
