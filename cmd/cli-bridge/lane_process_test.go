package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// These tests cover failures at the process boundary between the server and a stub lane.

func TestAsk_PreservesPromptAndAnswerBytes(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ prompt, lane string }{
		"plain":           {"Hello there", "echo_prompt"},
		"split character": {"提出 é", `head -c 4 "$prompt"; sleep 0.05; tail -c +5 "$prompt"`},
		"dashes":          {"--help --version", "echo_prompt"},
		"metacharacters":  {"$(touch x) `id` ; | > \" ' \\ ${HOME} {task} %s", "echo_prompt"},
		"1 MB":            {strings.Repeat("0123456789abcdé", 1<<16), "echo_prompt"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, "ASK="+tc.lane, "CLI_BRIDGE_INLINE_MAX_CHARS=2000000")
			_, answer, _ := strings.Cut(env.connectClient("test", nil).callTool("ask_a", formatAskArgs(tc.prompt)), "\n\n")
			if received := env.readFile("log/a.1"); received != tc.prompt || answer != tc.prompt {
				t.Errorf("prompt = %.100q\nlane received %.100q\nanswer = %.100q", tc.prompt, received, answer)
			}
		})
	}
}

func TestAsk_ReportsAndSanitizesLaneOutput(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ lane, expected string }{
		"exit 3":           {"echo internal error >&2; exit 3", `(?s)^ERROR .*exited with code 3: internal error`},
		"exit 0, silent":   {"echo nothing to add >&2", `(?s)^ERROR .*without an answer: nothing to add`},
		"invalid UTF-8":    {`printf 'caf\351 ok'`, `\ncaf\x{FFFD} ok$`},
		"terminal escapes": {`printf '\033[1;31mred\033[0m \033]0;title\007plain\010'`, `\nred plain$`},
		"an API key":       {"echo use sk-ant-api03-abcdefghijklmnopqrstuvwxyz but token = next\\(lexer\\)", `\nuse \[redacted\] but token = next\(lexer\)$`},
	} {
		t.Run(name, func(t *testing.T) {
			assertMatches(t, newTestEnv(t, "ASK="+tc.lane).connectClient("test", nil).callTool("ask_a", formatAskArgs("hi")), tc.expected)
		})
	}
}

func TestAsk_LaneDoesNotInheritServerStdin(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, `ASK=send_signal asked; wait_signal pinged; echo "rest: [$(cat)]"`)
	client := env.connectClient("test", nil)
	go func() {
		env.waitForFile("signals/asked")
		_ = client.Ping(t.Context(), nil)
		env.writeFile("signals/pinged", "")
	}()
	assertMatches(t, client.callTool("ask_a", formatAskArgs("hi")), `\nrest: \[\]$`)
}

// spawnOrphan is shell code that starts a child in its own session, which keeps stdout open.
const spawnOrphan = `setsid sh -c 'echo $$ > $SIGNALS/.orphan; mv $SIGNALS/.orphan $SIGNALS/orphan; exec sleep 600' & wait_signal orphan; `

// killTimeout is the maximum time for which a lane's process tree may outlive its call.
const killTimeout = 3 * time.Second

func TestAsk_AbortKillsProcessTree(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(client *mcpClient, cancel func()){
		"cancel":          func(_ *mcpClient, cancel func()) { cancel() },
		"SIGKILL":         func(client *mcpClient, _ func()) { _ = client.server.Process.Kill() },
		"stdin is closed": nil,
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, "ASK="+spawnOrphan+"hang")
			var trigger func()
			if stop == nil {
				raw := env.connectRaw()
				raw.send(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"ask_a","arguments":{"task":"hi"}}}`)
				trigger = func() { raw.stdin.Close() }
			} else {
				client := env.connectClient("test", nil)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go func() { _, _ = client.tryCallTool(ctx, "ask_a", formatAskArgs("hi")) }()
				trigger = func() { stop(client, cancel) }
			}
			lane := env.waitForFile("signals/pid.a.1")
			trigger()
			requireNoError(t, waitForProcessExit(lane, killTimeout))
			requireNoError(t, waitForProcessExit(env.readFile("signals/orphan"), killTimeout))
		})
	}
}

func TestAsk_TimeoutKillsProcessTree(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "ASK="+spawnOrphan+"hang")
	client := env.connectClient("test", nil)
	// On a loaded machine the call can time out before the lane has started its child.
	for timeout := 0.3; !pathExists(env.resolvePath("signals/orphan")); timeout *= 2 {
		assertMatches(t, client.callTool("ask_a", fmt.Sprintf(`{"task": "hi", "timeout_s": %v}`, timeout)), `(?s)^ERROR .*\(timeout\).*timed out after`)
	}
	requireNoError(t, waitForProcessExit(env.readFile("signals/orphan"), 0))
}

func TestAsk_ReturnsWhileChildKeepsStdoutOpen(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "ASK="+spawnOrphan+"echo answered")
	assertMatches(t, env.connectClient("test", nil).callTool("ask_a", formatAskArgs("hi")), `\nanswered$`)
	requireNoError(t, waitForProcessExit(env.readFile("signals/orphan"), 0))
}

func TestAsk_LargeOutputUsesBoundedMemory(t *testing.T) {
	t.Parallel()
	const stdoutBytes, stderrBytes = 200 << 20, 50 << 20
	env := newTestEnv(t, fmt.Sprintf("ASK_a=yes | head -c %d", stdoutBytes), fmt.Sprintf("ASK_b=yes | head -c %d >&2; echo fine", stderrBytes))
	client := env.connectClient("test", nil)
	text := client.callTool("ask_a", formatAskArgs("hi"))
	assertMatches(t, text, `^\[done\] run \w+\n\ny\ny\n`)
	info, err := os.Stat(requireMatch(t, text, `the full output is in (\S+)`))
	requireNoError(t, err)
	if info.Size() != stdoutBytes {
		t.Errorf("saved %d bytes, expected %d", info.Size(), stdoutBytes)
	}
	assertMatches(t, client.callTool("ask_b", formatAskArgs("hi")), `\nfine$`)
	if total := measurePeakMemoryKB(client.server.Process.Pid); total > 100<<10 && !raceEnabled {
		t.Errorf("the server and its children peaked at %d KB", total)
	}
}
