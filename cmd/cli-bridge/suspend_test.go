//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTimeout_AcceptsResultProducedDuringSuspension(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	const small, large = "send_signal started; wait_signal go; echo answer", "send_signal started; wait_signal go; yes answer | head -n 100000"
	const command = `touch $SIGNALS/started; until [ -e $SIGNALS/go ]; do sleep 0.01; done; yes answer | head -n 100000`
	for name, tc := range map[string]struct{ lane, expression, expected string }{
		"ask":                         {small, "ask('hi', lane = 'a', timeout_s = TIMEOUT).text", `"answer"`},
		"ask larger than pipe buffer": {large, "ask('hi', lane = 'a', timeout_s = TIMEOUT).text.count('answer')", "100000"},
		"tree.exec":                   {"", "worktree().exec(COMMAND, timeout_s = TIMEOUT).code", "0"},
		"tree.verify":                 {"", "bool(worktree().verify(COMMAND, timeout_s = TIMEOUT))", "true"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The sandbox would prevent the command from writing its signal file.
			env := newTestEnv(t, "ASK="+tc.lane, "CLI_BRIDGE_SANDBOX=false")
			env.runShell("git init -q -b main && git commit -q --allow-empty -m first")
			env.writeWorkflow("slow", fmt.Sprintf("meta(writes = True)\nTIMEOUT = %v\nCOMMAND = %q\ndef main():\n    return %s\n",
				timeout.Seconds(), strings.ReplaceAll(command, "$SIGNALS", env.resolvePath("signals")), tc.expression))
			var stdout strings.Builder
			cmd := env.newCommand("slow", "--json")
			cmd.Stdout = &stdout
			requireNoError(t, cmd.Start())
			defer func() { _ = cmd.Process.Kill() }()
			env.waitForFile("signals/started")
			requireNoError(t, cmd.Process.Signal(syscall.SIGSTOP))
			requireNoError(t, waitUntil(time.Minute, "the bridge is stopped", func() bool {
				stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", cmd.Process.Pid))
				return strings.Contains(string(stat), ") T ")
			}))
			env.writeFile("signals/go", "")
			time.Sleep(timeout) // the suspension; any longer duration has the same result
			requireNoError(t, cmd.Process.Signal(syscall.SIGCONT))
			requireNoError(t, cmd.Wait())
			assertMatches(t, stdout.String(), `"result":`+tc.expected+`,`)
			if pathExists(env.resolvePath("log/a.2")) {
				t.Error("the lane was asked twice")
			}
		})
	}
}
