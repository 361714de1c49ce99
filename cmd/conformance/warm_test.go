package conformance

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/lanes/lanetest"
)

// warmUp is the prompt of the ask that comes first in each command of a warm case.
const warmUp = "warm-up"

func isWarmUp(r lanetest.Request) bool { return strings.TrimSpace(r.Prompt) == warmUp }

// enableWarm makes each ask from now on the second that its process takes.
func (env *testEnv) enableWarm() {
	env.warm = true
	env.Setenv("CLI_BRIDGE_WARM", "eager")
}

// assertWarmState checks, by a command's progress, that its last ask was as warm as it should be.
func (env *testEnv) assertWarmState(progress string) {
	env.Helper()
	if actual, expected := isLastCallWarm(progress), !env.expectsColdStart && !env.hasColdFile(); actual != expected {
		env.Errorf("warm = %t, expected %t:\n%s", actual, expected, progress)
	}
}

func isLastCallWarm(progress string) bool {
	return strings.Contains(progress[strings.LastIndex(progress, "→")+1:], "(warm)")
}

func (env *testEnv) hasColdFile() bool {
	return env.lane.coldStartFile != "" && env.readFile(env.lane.coldStartFile) != ""
}

// removeColdFile lets a warm case reach the warm process after all.
func (env *testEnv) removeColdFile() {
	if env.warm && env.hasColdFile() {
		_ = os.Remove(filepath.Join(env.Dir, env.lane.coldStartFile))
	}
}

// An mcpHost calls the user's lane through cli-bridge serve.
type mcpHost struct {
	*testEnv
	session *mcp.ClientSession
	server  *os.Process
}

func (env *testEnv) startServer() *mcpHost {
	env.Setenv("CLI_BRIDGE_WAIT_S", "600")
	cmd := env.Command(env.getBridgePath(), "serve")
	cmd.Dir = env.checkout
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(env.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		env.Fatal(err)
	}
	env.Cleanup(func() { session.Close() })
	return &mcpHost{env, session, cmd.Process}
}

func (h *mcpHost) ask(ctx context.Context, prompt string) (*mcp.CallToolResult, error) {
	return h.session.CallTool(ctx, &mcp.CallToolParams{Name: "ask_" + h.lane.key, Arguments: map[string]string{"task": prompt}})
}

func (h *mcpHost) requireAnswer(prompt, answer string) {
	h.Helper()
	result, err := h.ask(h.Context(), prompt)
	if err != nil {
		h.Error(err)
	} else if text := result.Content[0].(*mcp.TextContent).Text; !strings.HasSuffix(text, "\n"+answer) {
		h.Errorf("asking %q gave %q, expected %q", prompt, text, answer)
	}
}

// listLanePIDs returns the processes of the lane that are in the checkout.
func (h *mcpHost) listLanePIDs() (pids []int) {
	for pid, command := range h.readProcessTable() {
		if pid != h.server.Pid && strings.Contains(command, h.lane.program) {
			pids = append(pids, pid)
		}
	}
	return slices.Sorted(slices.Values(pids))
}

// checkContextIsFresh tests one server through a second call, a change of
// login, a process that dies, and the server's own death.
func checkContextIsFresh(env *testEnv, _ bool) {
	app := filepath.Join(env.checkout, "app.txt")
	h := env.startServer()
	env.setTurns(lanetest.ReadFile(app), lanetest.Say("earlier-answer"))
	h.requireAnswer("earlier-prompt", "earlier-answer")
	pids, before := h.listLanePIDs(), len(env.listRequests())

	env.Write("project/app.txt", "the tea is poured\n")
	env.setTurns(lanetest.ReadFile(app), lanetest.Say("hello"))
	h.requireAnswer("hi", "hello")
	if now := h.listLanePIDs(); env.spec().Warm == "server" && (pids == nil || !slices.Equal(pids, now)) {
		env.Errorf("the lane's processes were %v and are %v, expected the same", pids, now)
	}
	for _, request := range env.listRequests()[before:] {
		for _, earlier := range []string{"earlier-prompt", "earlier-answer", fileText} {
			if bytes.Contains(request.Body, []byte(earlier)) {
				env.Errorf("a request of the second call contains %q from the first", earlier)
			}
		}
	}
	if results := env.getLastRequest().ToolResults; !strings.Contains(fmt.Sprint(results), "the tea is poured") {
		env.Errorf("the second call read %q, expected the file as it is now", results)
	}

	env.setTurns(lanetest.Say("hello"))
	if env.lane.changeLogin != nil {
		env.lane.changeLogin(env)
		h.requireAnswer("hi", "hello")
		if !strings.Contains(fmt.Sprint(env.getLastRequest().Header), secondLogin) {
			env.Errorf("after a change of login, the request has the headers %v", env.getLastRequest().Header)
		}
	}

	for _, pid := range h.listLanePIDs() {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill()
		}
	}
	before = len(env.listRequests())
	h.requireAnswer("hi", "hello")
	if len(env.listRequests()) != before+1 {
		env.Errorf("after the warm process died, a call made %d requests, expected 1", len(env.listRequests())-before)
	}

	h.requireAnswer("hi", "hello")
	_ = h.server.Kill()
	listLeftovers := func() []string {
		directories, _ := filepath.Glob(filepath.Join(env.Dir, ".local/state/cli-bridge/warm/*"))
		return append(directories, env.listProcesses()...)
	}
	if !waitUntil(func() bool { return listLeftovers() == nil }) {
		env.Errorf("the server was killed, and left %q", listLeftovers())
	}
}

// checkConcurrentCalls has three calls in flight at once, of which the first is
// cancelled. On a server that they share, the others must not notice.
func checkConcurrentCalls(env *testEnv, _ bool) {
	h := env.startServer()
	ctx, cancel := context.WithCancel(env.Context())
	defer cancel()
	disconnected := make(chan struct{})
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if strings.HasPrefix(r.Prompt, "unwanted") {
			waitUntil(func() bool { return len(env.listRequests()) == 3 })
			cancel()
			return lanetest.Hang().Then(func() { close(disconnected) })
		}
		select {
		case <-disconnected:
		case <-env.Context().Done():
		}
		return lanetest.Say("to " + strings.TrimSpace(strings.Join(r.Prompts, "")))
	})
	var calls sync.WaitGroup
	calls.Go(func() { _, _ = h.ask(ctx, "unwanted") })
	calls.Go(func() { h.requireAnswer("one", "to one") })
	calls.Go(func() { h.requireAnswer("two", "to two") })
	calls.Wait()
	if len(env.listRequests()) != 3 {
		env.Errorf("three calls made %d requests", len(env.listRequests()))
	}
}

// checkCommandEndsWithCall is for a lane whose ask has a shell.
func checkCommandEndsWithCall(env *testEnv, _ bool) {
	h := env.startServer()
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if len(r.ToolResults) > 0 && !waitUntil(func() bool { return slices.Contains(env.listProcesses(), "tail -f app.txt") }) {
			env.Errorf("the command never ran: %q", r.ToolResults)
		}
		return lanetest.Steps(lanetest.CallTool("exec_command", `{"cmd": "tail -f app.txt", "yield_time_ms": 250}`), lanetest.Say("hello"))(r)
	})
	h.requireAnswer("hi", "hello")
	if slices.Contains(env.listProcesses(), "tail -f app.txt") {
		env.Error("the command outlived its call")
	}
}

func checkWarmCancel(env *testEnv) {
	env.setTurns(lanetest.Hang())
	env.interrupt(env.newScriptCommand(env.formatAsk(""), "hi"), func() bool { return len(env.listRequests()) > 0 })
}
