package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"cli-bridge/lanes/lanetest"
)

// expectedAnswer is the output of the model and the stub. Every reply must contain it.
const expectedAnswer = "forty-two"

// benchEnv is the temporary home directory of one benchmark, with a small repository and a fake model.
type benchEnv struct {
	*lanetest.Home
	ctx         context.Context
	cancel      context.CancelFunc
	rounds      int
	project     string
	promptCount atomic.Int64
	cleanups    []func()
}

func newBenchEnv(ctx context.Context, rounds int) *benchEnv {
	e := &benchEnv{rounds: rounds}
	e.ctx, e.cancel = context.WithCancel(ctx)
	e.Home = lanetest.NewHome(e)
	e.project = filepath.Join(e.Dir, "project")
	e.Write("project/app.txt", "text\n")
	if out, err := e.newCommand("git", "init", "-q").CombinedOutput(); err != nil {
		e.Fatalf("git init: %v\n%s", err, out)
	}
	e.Setenv("CLI_BRIDGE_MAX_PARALLEL", fmt.Sprint(concurrentCallCount))
	e.Setenv("CLI_BRIDGE_PAID_DAILY_LIMIT", "0")
	e.Setenv("MOONBRIDGE_ADAPTER", "codex")
	e.Setenv("MOONBRIDGE_SKIP_UPDATE_CHECK", "1")
	return e
}

// addRealLane installs the real CLI of lane, connected to a fake model that answers immediately.
func (e *benchEnv) addRealLane(lane realLane) {
	e.Add(lane.program, lanetest.NewModel(e, lanetest.Steps(lanetest.Say(expectedAnswer))))
	e.Setenv("CLI_BRIDGE_"+strings.ToUpper(lane.key)+"_COST", "paid") // otherwise the dummy key would be withheld
}

// addStub installs a shell script that runs prelude and prints the answer. It is installed as the lane
// "stub", and as codex and claude for the peers that support only those.
func (e *benchEnv) addStub(prelude string) (path string) {
	for _, name := range []string{"codex", "claude", "stub"} {
		e.Write("stubs/"+name, "#!/bin/sh\n"+prelude+"\necho "+expectedAnswer+"\n")
		path = filepath.Join(e.Dir, "stubs", name)
		if err := os.Chmod(path, 0o700); err != nil {
			e.Fatalf("%v", err)
		}
	}
	e.Write("lanes.json", fmt.Sprintf(`[{"key": "stub", "bin": %q, "ask": ["{task}"], "cost": "free", "max_parallel": %d}]`, path, concurrentCallCount))
	e.Setenv("CLI_BRIDGE_LANES_FILE", filepath.Join(e.Dir, "lanes.json"))
	e.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+e.Getenv("PATH"))
	return path
}

func (e *benchEnv) newCommand(program string, args ...string) *exec.Cmd {
	cmd := e.Command(program, args...)
	cmd.Dir, cmd.Env = e.project, append(cmd.Env, "PWD="+e.project)
	return cmd
}

// nextPrompt returns a unique prompt, so that no cache can answer it.
func (e *benchEnv) nextPrompt() string { return fmt.Sprint("Question ", e.promptCount.Add(1)) }

func (e *benchEnv) close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
	e.cancel()
}

// These methods implement lanetest.T.

func (e *benchEnv) Helper()                           {}
func (e *benchEnv) Context() context.Context          { return e.ctx }
func (e *benchEnv) Cleanup(cleanup func())            { e.cleanups = append(e.cleanups, cleanup) }
func (e *benchEnv) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (e *benchEnv) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
