package subprocess

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/supervisor"
)

func TestEscapePrompt(t *testing.T) {
	dir := calltest.NewCall(t, "").Dir
	calltest.WriteFile(t, dir, "my notes.md", "")
	for _, c := range []struct{ lane, prompt, expected string }{
		{"claude", "/init @app.txt", "/init @app.txt"},
		{"gemini", "/init @app a @ b@", ` /init \@app a @ b@`},
		{"qwen", "see a/b @app.txt:3, @../x @my\\ notes.md", `see a/b \@app.txt:3, \@../x \@my\ notes.md`},
		{"qwen", "@@ -1 +1 @@ @property me@example.com @mystery", "@@ -1 +1 @@ @property me@example.com @mystery"},
		{"grok", "\n/context @/etc/hosts", "Task:\n\n/context @\u200b/etc/hosts"},
	} {
		if actual := escapePrompt(&calltest.FindBuiltinLane(c.lane).Spec, c.prompt, dir); actual != c.expected {
			t.Errorf("%s escapes %q as %q, expected %q", c.lane, c.prompt, actual, c.expected)
		}
	}
}

// runScripted makes a call on a fake process that passes the call's state to script, and then runs until it is stopped.
func runScripted(t *testing.T, call lanes.Call, script func(*CallState)) lanes.Result {
	var state *CallState
	adapter := Adapter{NewParser: func(s *CallState) Parser {
		state = s
		return Parser{ParseStdoutLine: func([]byte) {}}
	}}
	return adapter.RunCold(t.Context(), newLaunch(nil, calltest.NewLane(lanes.NewSpec("stub")), call), func(ctx context.Context, _ supervisor.Streams) (int, error) {
		script(state)
		<-ctx.Done()
		return -1, context.Cause(ctx)
	})
}

func TestCallState_SuspendsIdleTimeoutDuringToolCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		result := runScripted(t, lanes.Call{IdleTimeout: time.Minute}, func(state *CallState) {
			state.HandleEvent(func() { state.BeginTool("t") })
			time.Sleep(time.Hour)
			state.HandleEvent(func() { state.EndTool("t") })
		})
		if elapsed := time.Since(start); result.Failure.Kind != lanes.Timeout || elapsed < 61*time.Minute || elapsed > 62*time.Minute {
			t.Errorf("failure = %v after %v, expected a timeout a minute after the tool call", result.Failure, elapsed)
		}
	})
}

func TestCallState_RetriesUntilRateLimitTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for resetDelay, expected := range map[time.Duration]time.Duration{time.Second: time.Minute, time.Hour: 0} {
			start := time.Now()
			result := runScripted(t, lanes.Call{RateLimitTimeout: time.Minute}, func(state *CallState) {
				state.ReportRetry(&lanes.Failure{Kind: lanes.Limit, ResetAt: start.Add(resetDelay)})
			})
			if elapsed := time.Since(start); result.Failure.Kind != lanes.Limit || elapsed != expected {
				t.Errorf("reset in %v: failure = %v after %v, expected a limit after %v", resetDelay, result.Failure, elapsed, expected)
			}
		}
	})
}

func TestStdinQueue_KeepsOrderWithoutReader(t *testing.T) {
	queue := newStdinQueue()
	for _, text := range []string{"a", "b", "c"} {
		queue.write(text)
	}
	queue.close()
	if actual, err := io.ReadAll(queue); string(actual) != "abc" || err != nil {
		t.Errorf("stdin = %q, %v; expected abc", actual, err)
	}
}

func TestWarmPool_EvictsLeastRecentlyUsed(t *testing.T) {
	var pool warmPool
	defer pool.close()
	options := lanes.WarmPoolOptions{Processes: 2, IdleTimeout: time.Hour}
	dir, _ := os.Stat(t.TempDir())
	for i, step := range []struct {
		command    byte
		wasRunning bool
	}{{'a', false}, {'b', false}, {'a', true}, {'c', false}, {'a', true}, {'b', false}} {
		w, wasRunning := pool.acquire(poolKey{commandHash: [sha256.Size]byte{step.command}, dir: dir}, options, func(*worker) {})
		pool.release(w, options, false)
		if wasRunning != step.wasRunning {
			t.Errorf("step %d: wasRunning = %t, expected %t", i, wasRunning, step.wasRunning)
		}
	}
}

func TestCallWarm_ReceivesResponseThatPrecedesAttach(t *testing.T) {
	spec := lanes.NewSpec("stub")
	spec.Warm = lanes.WarmServer
	call := calltest.NewCall(t, "hi")
	call.WarmPool = lanes.WarmPoolOptions{Dir: t.TempDir(), Eager: true, Processes: 1, IdleTimeout: time.Hour}
	adapter := &Adapter{Server: &ServerAdapter{Adapter: Adapter{NewParser: func(state *CallState) Parser {
		return Parser{
			StartSession: func() { fmt.Fprintln(&state.worker.stdout, "{new}") },
			ParseStdoutLine: func(line []byte) {
				state.AppendText(string(line))
				state.IsComplete, state.IsReusable = state.BeginPrompt(), true
				state.Stop(ErrCallEnded)
			},
		}
	}}}}
	var runner Runner
	defer runner.Close()
	lane := calltest.NewLane(spec)
	launch := newLaunch(nil, lane, call)
	launch.server = adapter.Server
	if err := launch.prepare(t.Context(), &adapter.Server.Adapter); err != nil {
		t.Fatal(err)
	}
	w, _ := runner.warmPool.acquire(newPoolKey(launch), call.WarmPool, func(*worker) {})
	fmt.Fprintln(&w.stdout, "{stale}")
	runner.warmPool.release(w, call.WarmPool, false)
	result, _ := runner.callWarm(t.Context(), adapter, newLaunch(nil, lane, call), func() *lanes.Failure { return nil })
	calltest.AssertText(t, result, "{new}")
}
