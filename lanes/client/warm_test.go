package client

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/supervisor"
)

const (
	stubServerArgument  = "stub-acp-server"
	stubFailureArgument = "stub-failure"
)

// runStubServer is an ACP agent that answers with its pid. It creates a file in the
// home directory for each start and each prompt.
func runStubServer() {
	touch := func(name string) { _ = os.WriteFile(filepath.Join(os.Getenv("HOME"), name), nil, 0o600) }
	touch(fmt.Sprint("start-", os.Getpid()))
	for lines, session := bufio.NewScanner(os.Stdin), 0; lines.Scan(); {
		m := wire.Decode[struct {
			ID     json.RawMessage
			Method string
			Params struct{ Prompt []struct{ Text string } }
		}](lines.Bytes())
		sendText := func(session int, text string) {
			fmt.Printf(`{"method":"session/update","params":{"sessionId":"%d","update":{"sessionUpdate":"agent_message_chunk","content":{"text":%q}}}}`+"\n", session, text)
		}
		switch m.Method {
		case "session/new":
			session++
		case "session/prompt":
			prompt := m.Params.Prompt[0].Text
			touch(prompt)
			if prompt == "hang" {
				continue
			}
			sendText(session-1, "late detail of the call before ")
			sendText(session, fmt.Sprint(os.Getpid()))
		}
		fmt.Printf(`{"id":%s,"result":{"sessionId":"%d","stopReason":"end_turn"}}`+"\n", m.ID, session)
	}
}

type warmFixture struct {
	*testing.T
	client Client
	spec   lanes.Spec
	call   lanes.Call
}

func newWarmFixture(t *testing.T) *warmFixture {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	f := &warmFixture{T: t, spec: lanes.NewSpec("agent"), call: calltest.NewCall(t, "hi")}
	f.spec.Protocol, f.spec.Bin, f.spec.Args, f.spec.Warm = "acp", self, []string{stubServerArgument}, lanes.WarmServer
	f.spec.Files, f.spec.Ask = map[string]string{"policy": "strict"}, []string{"{files}/policy"}
	f.call.WarmPool = lanes.WarmPoolOptions{Dir: t.TempDir(), Eager: true, Processes: 2, MemoryMB: 1 << 20, IdleTimeout: time.Hour}
	t.Cleanup(f.client.Close)
	return f
}

func (f *warmFixture) tryCall(ctx context.Context, call lanes.Call) lanes.Result {
	call.TempDir = f.TempDir() // as each run has its own
	return f.client.Call(ctx, calltest.NewLane(f.spec), call)
}

// askPID makes the fixture's call, and returns the PID of the process that answered.
func (f *warmFixture) askPID(expectedWarm bool) string {
	f.Helper()
	result := f.tryCall(f.Context(), f.call)
	if result.Failure != nil || result.IsWarm != expectedWarm || strings.Contains(result.Text, " ") {
		f.Fatalf("result = %+v (%v), expected a pid, with Warm = %t", result, result.Failure, expectedWarm)
	}
	return result.Text
}

func (f *warmFixture) globInHome(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), pattern))
	return paths
}

func (f *warmFixture) waitUntil(description string, condition func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("timed out waiting for " + description)
		}
	}
}

func (f *warmFixture) waitForExit(pid string) {
	f.Helper()
	f.waitUntil("the end of "+pid, func() bool { return !isRunning(pid) })
}

func sendSignal(pid, name string) bool {
	return exec.Command("sh", "-c", "kill "+name+" "+pid).Run() == nil
}

func isRunning(pid string) bool { return sendSignal(pid, "-0") }

func TestWarm_KeepsProcessUntilClose(t *testing.T) {
	f := newWarmFixture(t)
	pid := f.askPID(false)
	if again := f.askPID(true); again != pid {
		t.Errorf("%s answered, and then %s", pid, again)
	}
	f.client.Close()
	if left, _ := os.ReadDir(f.call.WarmPool.Dir); isRunning(pid) || len(left) > 0 {
		t.Errorf("after Close, running = %t, and the directories are %v", isRunning(pid), left)
	}
}

func TestWarm_ServesOnlyRepeatedPlainAsk(t *testing.T) {
	f := newWarmFixture(t)
	f.call.WarmPool.Eager = false
	if isRunning(f.askPID(false)) {
		t.Error("a process was kept after a first ask")
	}
	f.askPID(false)
	f.askPID(true)
	plain := f.call
	for name, change := range map[string]func(*lanes.Call){
		"build":        func(c *lanes.Call) { c.Build = true },
		"conversation": func(c *lanes.Call) { c.PersistSession = true },
		"command":      func(c *lanes.Call) { c.Prompt = " $init" },
		"turned off":   func(c *lanes.Call) { c.WarmPool = lanes.WarmPoolOptions{} },
	} {
		f.call = plain
		change(&f.call)
		if isRunning(f.askPID(false)) {
			t.Errorf("%s: its process was kept", name)
		}
	}
}

func TestWarm_RestartsAfterConfigChange(t *testing.T) {
	f := newWarmFixture(t)
	f.spec.WarmWatch = []string{"${HOME}/login*"}
	for name, change := range map[string]func(){
		"login":       func() { calltest.WriteFile(t, os.Getenv("HOME"), "login.json", "new") },
		"environment": func() { t.Setenv("SOME_SETTING", "new") },
		"file":        func() { f.spec.Files = map[string]string{"policy": "lax"} },
		"sandbox":     func() { f.call.Sandbox.Writable, f.call.Sandbox.Protected = []string{"/"}, []string{t.TempDir()} },
		"dir":         func() { _ = os.Rename(f.call.Dir, f.call.Dir+".old"); calltest.WriteFile(t, f.call.Dir, "a", "") },
	} {
		before := f.tryCall(t.Context(), f.call).Text
		change()
		if f.askPID(false) == before {
			t.Errorf("%s: the same process answered", name)
		}
		f.askPID(true)
	}
}

func TestWarm_ReplacesKilledProcess(t *testing.T) {
	f := newWarmFixture(t)
	sendSignal(f.askPID(false), "-KILL")
	f.askPID(false)
}

func TestWarm_BacksOffAfterFailedStart(t *testing.T) {
	f := newWarmFixture(t)
	f.spec.WarmArgs = []string{stubFailureArgument}
	f.askPID(false)
	f.askPID(false)
	if tries := f.globInHome("failed-*"); len(tries) != 1 {
		t.Errorf("the warm mode was tried %d times", len(tries))
	}
}

func TestWarm_StopsProcessOnCancel(t *testing.T) {
	f := newWarmFixture(t)
	pid := f.askPID(false)
	ctx, cancel := context.WithCancel(t.Context())
	hang := f.call
	hang.Prompt = "hang"
	var result lanes.Result
	var hanging sync.WaitGroup
	hanging.Go(func() { result = f.tryCall(ctx, hang) })
	f.waitUntil("the prompt", func() bool { return f.globInHome("hang") != nil })

	f.call.WarmPool.Processes = 1
	if isRunning(f.askPID(false)) {
		t.Error("a second process was kept, beyond the bound")
	}
	cancel()
	hanging.Wait()
	if result.Failure == nil || result.Failure.Kind != lanes.Interrupted || isRunning(pid) {
		t.Errorf("failure = %v, and running = %t", result.Failure, isRunning(pid))
	}
}

func TestWarm_EnforcesPoolLimits(t *testing.T) {
	t.Run("in number", func(t *testing.T) {
		f := newWarmFixture(t)
		askIn := func(dir string, expectedWarm bool) string {
			f.call.Dir = filepath.Dir(calltest.WriteFile(t, os.Getenv("HOME"), dir+"/file", ""))
			return f.askPID(expectedWarm)
		}
		askIn("a", false)
		leastRecent := askIn("b", false)
		askIn("a", true)
		askIn("c", false)
		f.waitForExit(leastRecent)
		askIn("a", true)
	})
	t.Run("in idle time", func(t *testing.T) {
		f := newWarmFixture(t)
		f.call.WarmPool.IdleTimeout = time.Millisecond
		f.waitForExit(f.askPID(false))
	})
	t.Run("in memory", func(t *testing.T) {
		if supervisor.MeasureTreeMemory(os.Getpid()) == 0 {
			t.Skip("this system does not report a process's memory")
		}
		f := newWarmFixture(t)
		f.call.WarmPool.MemoryMB = 0
		f.waitForExit(f.askPID(false))
	})
}

func TestWarm_PrestartedProcessServesOneCall(t *testing.T) {
	f := newWarmFixture(t)
	f.spec = newShellSpec(`printf $$; touch "$HOME/start-$$"; printf -- "-$(cat)-$(cat "$1")"`, "{files}/policy")
	f.spec.Warm, f.spec.Files = lanes.WarmPrestart, map[string]string{"policy": "strict"}
	f.askPID(false)
	f.waitUntil("the spare", func() bool { return len(f.globInHome("start-*")) == 2 })
	started := strings.Join(f.globInHome("start-*"), " ")

	f.call.Prompt = "second"
	pid, rest, _ := strings.Cut(f.askPID(true), "-")
	if !strings.Contains(started, "start-"+pid) || rest != "second-strict" || isRunning(pid) {
		t.Errorf("%s answered %q, and running = %t; started ahead were %s", pid, rest, isRunning(pid), started)
	}

	if dirs, _ := os.ReadDir(f.call.WarmPool.Dir); len(dirs) > 1 {
		t.Errorf("directories = %v after the call, expected only that of the next process", dirs)
	}

	f.spec.Ask = []string{"{files}/policy", "{task}"} // a prestarted process cannot have the prompt in its arguments
	f.askPID(false)
	f.askPID(false)
}
