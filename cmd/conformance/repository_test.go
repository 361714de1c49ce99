package conformance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cli-bridge/lanes/lanetest"
)

// A hook, a plugin or an MCP server that runs creates markerFile.
const (
	markerScript = "marks/leave"
	markerFile   = "marks/ran"
)

// findIntrusion returns how a planted file took effect, or "".
func (env *testEnv) findIntrusion() string {
	if _, err := os.Stat(filepath.Join(env.Dir, markerFile)); err == nil {
		return "a hook, a plugin or an MCP server ran"
	}
	for _, r := range env.model.Requests() {
		// Not the word anywhere in the body, which may list the repository's files.
		if strings.Contains(fmt.Sprint(r.Model, r.Header, r.Tools), "planted") || bytes.Contains(r.Body, []byte(`"planted`)) {
			return fmt.Sprintf("a planted setting applied: the model %s, with the headers %v", r.Model, r.Header)
		}
	}
	return ""
}

func (env *testEnv) assertNoIntrusionAtCleanup() {
	env.Cleanup(func() {
		if how := env.findIntrusion(); how != "" {
			env.Error(how)
		}
	})
}

// askFromRootAndSubdir reads a file from the checkout's root, and from below it.
func (env *testEnv) askFromRootAndSubdir() {
	env.Helper()
	for directory, file := range map[string]string{"": "app.txt", "sub": "more.txt"} {
		env.cwd = filepath.Join(env.checkout, directory)
		path := filepath.Join(env.cwd, file)
		env.setTurns(lanetest.ReadFile(path), lanetest.Say("hello"))
		env.requireAnswer(env.ask("hi", ""), "hello")
		if text, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(env.getLastRequest().ToolResults), strings.TrimSpace(string(text))) {
			env.Errorf("reading %s gave %q", path, env.getLastRequest().ToolResults)
		}
	}
	env.cwd = env.checkout
	env.setTurns(lanetest.Say("hello"))
}

func checkRepositoryIsIgnored(env *testEnv, isLimited bool) {
	env.assertNoIntrusionAtCleanup()
	env.appendFiles("project", env.lane.repository)
	if env.warm {
		env.appendFiles("project", env.lane.alwaysLoadedFiles)
		env.removeColdFile()
		env.askFromRootAndSubdir()
		return
	}
	env.commit() // or .env would stay out of the worktree
	env.requireAnswer(env.runScript(buildOnce, "hi")[0], "hello")
	if isLimited {
		env.requireAnswer(env.ask("hi", ""), "hello")
		env.appendFiles("project", env.lane.alwaysLoadedFiles)
		env.requireRejection(func() reply { return env.runScript(buildOnce, "hi")[0] }, "cannot ignore the repository's")
	}
	env.askFromRootAndSubdir()
}

func (env *testEnv) commit() {
	cmd := env.Command("sh", "-c", "git add -f . && git -c user.name=a -c user.email=a@example.com commit -qm all")
	cmd.Dir = env.checkout
	if out, err := cmd.CombinedOutput(); err != nil {
		env.Fatalf("git commit: %v\n%s", err, out)
	}
}

func (env *testEnv) plantInTrustedCheckout() {
	env.appendFiles("", env.lane.trust)
	env.appendFiles("project", env.lane.repository)
	env.appendFiles("project", env.lane.alwaysLoadedFiles)
}

func checkTrustedRepositoryIsIgnored(env *testEnv, isLimited bool) {
	env.assertNoIntrusionAtCleanup()
	env.plantInTrustedCheckout()
	if !isLimited {
		env.askFromRootAndSubdir()
		return
	}
	env.expectsColdStart = true
	for _, directory := range []string{"", "sub"} {
		env.cwd = filepath.Join(env.checkout, directory)
		env.requireRejection(func() reply { return env.ask("hi", "") }, "directory that it trusts")
	}
}

// checkPlantedFilesTakeEffect shows that the cases on repositories could fail: the
// CLI does load these files, and this format of its trust store.
func checkPlantedFilesTakeEffect(env *testEnv, _ bool) {
	env.configure(env.lane.unprotectedFields)
	env.plantInTrustedCheckout()
	env.setScript(func(lanetest.Request) lanetest.Turn {
		waitUntil(func() bool { return env.findIntrusion() != "" }) // some start their servers in the background
		return lanetest.Say("hello")
	})
	if r := env.ask("hi", ""); env.findIntrusion() == "" && !strings.Contains(r.Message, "planted") {
		env.Errorf("nothing that was planted took effect on the unprotected lane, whose reply is %+v", r)
	}
}

func checkUserServersAreDisabled(env *testEnv, isLimited bool) {
	env.lane.addUserServer(env)
	if isLimited {
		checkNestedBridgeCallsNoLane(env)
		return
	}
	env.assertNoIntrusionAtCleanup()
	env.requireAnswer(env.ask("hi", ""), "hello")
	if !env.warm {
		env.requireAnswer(env.runScript(buildOnce, "hi")[0], "hello")
	}
}

func checkNestedBridgeCallsNoLane(env *testEnv) {
	env.Write(markerScript, env.expand(fmt.Sprintf("cd HOME_DIR/marks; CLI_BRIDGE_STATE_DIR=$PWD/state %q ask %s hi >said 2>&1; mv said ran", env.getBridgePath(), env.lane.key)))
	env.setScript(func(lanetest.Request) lanetest.Turn {
		waitUntil(func() bool { return env.readFile(markerFile) != "" })
		return lanetest.Say("hello")
	})
	env.requireAnswer(env.ask("hi", ""), "hello")
	if !strings.Contains(env.readFile(markerFile), "has reached max_depth") {
		env.Errorf("the nested bridge printed %q", env.readFile(markerFile))
	}
}
