//go:build linux

package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"
)

var soakCalls = flag.Int("soak", 0, "number of calls for TestSoak_ServerDoesNotLeak")

// soakLane is a stub lane that logs nothing, and selects its behaviour by the prompt's prefix.
const soakLane = `case $(cat) in
hang*) exec sleep 600 ;;
die*) setsid sleep 600 & kill -9 $$ ;;
flood*) yes | head -c 300000 ;;
build*) echo $$ > made.txt; echo done ;;
*) echo '{"verdict": "approve", "reason": "fine"}' ;;
esac`

// soakMix lists the calls that the client cycles through. A call with no expected pattern is cancelled.
var soakMix = []struct{ tool, args, expected string }{
	{"ask_a", `{"task": "hi"}`, `^\[done\]`},
	{"ask_b", `{"task": "hi", "conversation": "new"}`, `^\[done\]`},
	{"jury", `{"task": "Water is wet"}`, `^\[done: approved\]`},
	{"ask_a", `{"task": "hang"}`, ``},
	{"ask_b", `{"task": "hang", "timeout_s": 0.02}`, `^ERROR`},
	{"ask_c", `{"task": "die"}`, `^ERROR`},
	{"ask_a", `{"task": "flood"}`, `^\[done\]`},
	{"edit", `{}`, `1 file changed`},
	{"edit", `{}`, ``},
	{"workflow", `{"script": "fail('no')"}`, `^ERROR`},
	{"jobs_list", `{}`, runIDPattern},
}

// TestSoak_ServerDoesNotLeak sends mixed calls to one server while other processes use its
// store, and compares its resource usage at the end with that after the first fifth.
func TestSoak_ServerDoesNotLeak(t *testing.T) {
	if *soakCalls == 0 {
		t.Skip("takes minutes: go test ./cmd/cli-bridge -run Soak -v -soak 10000")
	}
	env := newTestEnv(t, "CLI_BRIDGE_TOOLS=all", "CLI_BRIDGE_MAX_OUTPUT_BYTES=100000", "GOTRACEBACK=all")
	env.vars = append(env.vars, "STUB="+env.resolvePath("lane.sh"), "TMPDIR="+env.resolvePath("tmp"))
	requireNoError(t, os.Mkdir(env.resolvePath("tmp"), 0o700))
	env.writeFile("lane.sh", soakLane)
	env.writeFile("repo/app.txt", "app\n")
	env.writeWorkflow("edit", "meta(writes = True)\ndef main():\n    tree = worktree()\n    tree.build('build', lane = 'a')\n    tree.exec('true')\n    return tree.diff().stat\n")
	var stacks bytes.Buffer
	server := env.newCommand("serve")
	server.Stderr = &stacks
	session, err := mcp.NewClient(&mcp.Implementation{Name: "soak", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	requireNoError(t, err)
	defer session.Close()
	client := &mcpClient{env, session, server}

	client.sendMixedCalls(*soakCalls / 5)
	early := client.measureIdleUsage()
	client.sendMixedCalls(*soakCalls - *soakCalls/5)
	late := client.measureIdleUsage()
	t.Logf("after %d calls: %+v; after %d: %+v", *soakCalls/5, early, *soakCalls, late)
	if late.memoryKB > early.memoryKB*3/2 || late.descriptors > early.descriptors {
		t.Error("the server's memory or descriptor count has grown")
	}
	for _, dir := range []string{"tmp", stateDir + "/scratch", stateDir + "/applies"} {
		if leftovers, _ := os.ReadDir(env.resolvePath(dir)); len(leftovers) > 0 {
			t.Errorf("%s still contains %v", dir, leftovers)
		}
	}
	for _, pattern := range []string{"locks/run_*", "shadows/*/scratch-*", "runs/*/saving-*"} {
		if leftovers, _ := filepath.Glob(env.resolvePath(stateDir + "/" + pattern)); leftovers != nil {
			t.Errorf("leftover files: %v", leftovers)
		}
	}

	requireNoError(t, server.Process.Signal(syscall.SIGQUIT)) // Go prints each goroutine, and exits
	_ = session.Wait()
	session.Close()
	goroutines := len(regexp.MustCompile(`(?m)^goroutine \d+ `).FindAllIndex(stacks.Bytes(), -1))
	t.Logf("%d goroutines", goroutines)
	if goroutines == 0 || goroutines > 50 {
		t.Errorf("expected 1 to 50 goroutines:\n%.20000s", &stacks)
	}
}

func (client *mcpClient) sendMixedCalls(calls int) {
	var group errgroup.Group
	group.SetLimit(4)
	for i := range calls {
		if i%50 == 0 {
			group.Go(func() error {
				args := [][]string{{"ask", "a", "hi"}, {"edit"}, {"runs", "prune"}}[i/50%3]
				if output, err := client.env.newCommand(args...).CombinedOutput(); err != nil {
					return fmt.Errorf("%v: %w: %s", args, err, output)
				}
				return nil
			})
		}
		group.Go(func() error {
			call, timeout := soakMix[i%len(soakMix)], time.Minute
			if call.expected == "" { // varies, so that calls are cancelled at every stage
				timeout = time.Duration(i%97) * time.Millisecond
			}
			ctx, cancel := context.WithTimeout(client.env.Context(), timeout)
			defer cancel()
			text, err := client.tryCallTool(ctx, call.tool, call.args)
			if call.expected == "" {
				return nil
			}
			assertMatches(client.env, text, call.expected)
			return err
		})
	}
	requireNoError(client.env, group.Wait())
}

type resourceUsage struct{ memoryKB, descriptors int }

// measureIdleUsage returns the server's resource usage after its runs, their lanes and its idle subprocesses have exited.
func (client *mcpClient) measureIdleUsage() resourceUsage {
	requireNoError(client.env, waitUntil(time.Minute, "only the server is left", func() bool {
		locks, _ := filepath.Glob(client.env.resolvePath(stateDir + "/locks/run_*"))
		return locks == nil && len(client.listProcesses()) == 1
	}))
	proc := fmt.Sprint("/proc/", client.server.Process.Pid)
	status, err := os.ReadFile(proc + "/status")
	requireNoError(client.env, err)
	memory, _ := strconv.Atoi(requireMatch(client.env, string(status), `RssAnon:\s+(\d+)`))
	descriptors, err := os.ReadDir(proc + "/fd")
	requireNoError(client.env, err)
	return resourceUsage{memory, len(descriptors)}
}

// listProcesses maps PIDs to command lines, for each child of the server and each process
// whose working directory is in the test environment.
func (client *mcpClient) listProcesses() map[string]string {
	commands := map[string]string{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		status, _ := os.ReadFile(dir + "/status")
		if cwd, _ := os.Readlink(dir + "/cwd"); strings.HasPrefix(cwd, client.env.dir) || bytes.Contains(status, fmt.Appendf(nil, "PPid:\t%d\n", client.server.Process.Pid)) {
			command, _ := os.ReadFile(dir + "/cmdline")
			commands[filepath.Base(dir)] = string(command)
		}
	}
	return commands
}
