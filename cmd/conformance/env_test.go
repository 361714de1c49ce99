package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"cli-bridge/cmd/internal/terminal"
	"cli-bridge/lanes/lanetest"
)

// TestMain makes the test binary double as cli-bridge.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(terminal.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// fileText is the content of the checkout's app.txt.
const fileText = "the kettle is on"

// A testEnv is a home directory with one CLI, a checkout, and the bridge's state and config.
type testEnv struct {
	testing.TB
	*lanetest.Home
	lane     subject
	model    *lanetest.Model
	script   atomic.Pointer[func(lanetest.Request) lanetest.Turn]
	checkout string
	cwd      string

	warm             bool // see enableWarm
	expectsColdStart bool // the next ask is one that a warm process cannot complete
}

func newTestEnv(t testing.TB, lane subject) *testEnv {
	env := &testEnv{TB: t, Home: lanetest.NewHome(t), lane: lane}
	env.setTurns(lanetest.Say("hello"))
	env.model = lanetest.NewModel(t, func(r lanetest.Request) lanetest.Turn {
		if isWarmUp(r) {
			return lanetest.Say("ready")
		}
		return (*env.script.Load())(r)
	})
	if lane.program != "" {
		env.Add(lane.program, env.model)
	}
	env.checkout = filepath.Join(env.Dir, "project")
	env.cwd = env.checkout
	env.Write("project/app.txt", fileText+"\n")
	env.Write("project/sub/more.txt", "more\n")
	env.Write(markerScript, "touch "+filepath.Join(env.Dir, markerFile))
	env.Setenv("CLI_BRIDGE_SANDBOX_WRITABLE", filepath.Dir(filepath.Join(env.Dir, markerFile))) // or the sandbox would hide an intrusion
	env.configure("")
	env.Setenv("CLI_BRIDGE_LIMIT_PATIENCE_S", "0")
	env.Setenv("CLI_BRIDGE_RETRIES", "0")
	env.Setenv(lane.getCostVariable(), "paid") // or a dummy key in the environment would be withheld
	if out, err := env.Command("git", "init", "-q", env.checkout).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v\n%s", err, out)
	}
	return env
}

// Setenv sets a variable for the user, and not for the test.
func (env *testEnv) Setenv(name, value string) { env.Home.Setenv(name, value) }

// configure sets fields of the lane, given as the members of a JSON object.
func (env *testEnv) configure(fields string) {
	env.Write(".config/cli-bridge/config.json", `{"lanes": {"`+env.lane.key+`": {`+fields+`}}}`)
}

func (env *testEnv) setTurns(turns ...lanetest.Turn) { env.setScript(lanetest.Steps(turns...)) }

func (env *testEnv) setScript(script func(lanetest.Request) lanetest.Turn) { env.script.Store(&script) }

// expand replaces CHECKOUT and HOME_DIR in text by their paths.
func (env *testEnv) expand(text string) string {
	return strings.NewReplacer("CHECKOUT", env.checkout, "HOME_DIR", env.Dir).Replace(text)
}

func (env *testEnv) readFile(path string) string {
	text, _ := os.ReadFile(filepath.Join(env.Dir, path)) // a missing file is empty
	return string(text)
}

// appendFiles appends to files, or creates them, in a directory under HOME.
func (env *testEnv) appendFiles(directory string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(directory, name)
		env.Write(path, env.readFile(path)+env.expand(text))
	}
}

// replaceInFile replaces the first old in a file under HOME.
func (env *testEnv) replaceInFile(path, old, replacement string) {
	env.Write(path, strings.Replace(env.readFile(path), old, replacement, 1))
}

// reply is a script's summary of one call.
type reply struct {
	OK            bool
	Text, Lane    string
	Model, Family string
	Kind, Message string
	RetryAfterS   float64
	Seconds       float64
	Input, Output int
	Estimated     bool
	Patch         string
	Stderr        string
	Attempts      []string // each as "lane: kind"
}

const prelude = `
meta(writes = True)

def summarize(r, patch = ""):
    if not r:
        return {"kind": r.error.kind, "message": r.error.message, "RetryAfterS": r.error.retry_after_s, "seconds": r.seconds,
                "stderr": r.stderr[-400:], "attempts": [a.lane for a in r.attempts]}
    return {"ok": True, "text": r.text, "lane": r.lane, "model": r.model, "family": r.family, "patch": patch,
            "input": r.usage.input_tokens, "output": r.usage.output_tokens, "estimated": r.usage.estimated,
            "attempts": ["%s: %s" % (a.lane, a.kind or "ok") for a in r.attempts]}

def main(lane, prompt):
    `

func (env *testEnv) getBridgePath() string {
	path, err := os.Executable()
	if err != nil {
		env.Fatal(err)
	}
	return path
}

// newScriptCommand returns a cli-bridge command that runs body as the function main(lane, prompt).
func (env *testEnv) newScriptCommand(body, prompt string) *exec.Cmd {
	env.Write("scripts/case.star", prelude+body+"\n")
	cmd := env.Command(env.getBridgePath(), "run", filepath.Join(env.Dir, "scripts/case.star"), "--json", env.lane.key, "-")
	cmd.Dir, cmd.Stdin = env.cwd, strings.NewReader(prompt)
	return cmd
}

// runScript runs body, which must return a list of summaries, and decodes them.
func (env *testEnv) runScript(body, prompt string) []reply {
	env.Helper()
	replies, progress, err := runAndDecode(env.newScriptCommand(body, prompt))
	if err != nil {
		env.Fatal(err)
	}
	if strings.Contains(body, warmUp) {
		env.assertWarmState(progress)
	}
	return replies
}

func runAndDecode(cmd *exec.Cmd) ([]reply, string, error) {
	var progress strings.Builder
	cmd.Stderr = &progress
	out, err := cmd.Output()
	var report struct{ Result []reply }
	if err := cmp.Or(err, json.Unmarshal(out, &report)); err != nil {
		return nil, "", fmt.Errorf("cli-bridge: %w\n%s\n%s", err, out, &progress)
	}
	return report.Result, progress.String(), nil
}

// formatWarmUp returns the statements that start the lane's warm process, or "" in a cold case.
func (env *testEnv) formatWarmUp(arguments string) string {
	if !env.warm {
		return ""
	}
	return strings.Repeat(fmt.Sprintf("ask(%q, lane = lane, **dict(dict(%s), timeout_s = 300))\n    ", warmUp, arguments), 1+env.lane.extraWarmUpCount)
}

func (env *testEnv) formatAsk(arguments string) string {
	return env.formatWarmUp(arguments) + "return [summarize(ask(prompt, lane = lane, " + arguments + "))]"
}

// ask calls the lane with prompt. more has further Starlark arguments for the builtin ask.
func (env *testEnv) ask(prompt, more string) reply {
	env.Helper()
	return env.runScript(env.formatAsk(more), prompt)[0]
}

const buildOnce = `tree = worktree()
    return [summarize(tree.build(prompt, lane = lane), tree.diff().patch)]`

func (env *testEnv) requireAnswer(r reply, text string) {
	env.Helper()
	if !r.OK || r.Text != text {
		env.Fatalf("reply = %+v, expected the answer %q", r, text)
	}
}

func (env *testEnv) requireFailure(r reply, kind, substring string) {
	env.Helper()
	if r.Kind != kind || !strings.Contains(r.Message, substring) {
		env.Fatalf("reply = %+v, expected a failure of kind %s that contains %q", r, kind, substring)
	}
}

// requireRejection checks that a call failed with substring in its message, before any request to the model.
func (env *testEnv) requireRejection(call func() reply, substring string) {
	env.Helper()
	before := len(env.listRequests())
	env.requireFailure(call(), "failed", substring)
	if len(env.listRequests()) != before {
		env.Error("the model received a request")
	}
}

// listRequests returns the model's requests, except those of warm-up calls.
func (env *testEnv) listRequests() []lanetest.Request {
	return slices.DeleteFunc(env.model.Requests(), isWarmUp)
}

func (env *testEnv) getLastRequest() lanetest.Request {
	env.Helper()
	requests := env.listRequests()
	if len(requests) == 0 {
		env.Fatal("the model was never asked")
	}
	return requests[len(requests)-1]
}

// listFiles returns dir and every path under it.
func listFiles(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	return paths
}

func (env *testEnv) assertNoProcesses() {
	env.Helper()
	if left := env.listProcesses(); left != nil {
		env.Errorf("still running: %q", left)
	}
}

// listProcesses returns the command lines of the processes in the user's directories.
func (env *testEnv) listProcesses() []string {
	return slices.Collect(maps.Values(env.readProcessTable()))
}

func (env *testEnv) readProcessTable() map[int]string {
	commands := map[int]string{}
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, filepath.Dir(env.Dir)+"/") {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			commands[pid] = strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return commands
}
