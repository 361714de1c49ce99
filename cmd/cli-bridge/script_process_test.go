//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cli-bridge/runtime/scriptproc"
)

// listScriptProcesses returns the PIDs of the server's children that execute scripts.
func (client *mcpClient) listScriptProcesses() (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", client.server.Process.Pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for pid := range strings.FieldsSeq(string(children)) {
			if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.Contains(string(line), scriptproc.Argument) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func TestScriptProcess_ReusedUnlessFailedOrLarge(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("hold", "def main(size = 1):\n    return 1 // size + len('x' * size)\n")
	client := env.connectClient("test", nil)
	requireNoError(t, waitUntil(time.Minute, "two calls share a process", func() bool { // on a loaded machine, the idle process can expire between the calls
		client.callTool("hold", `{}`)
		first := client.listScriptProcesses()
		assertMatches(t, client.callTool("hold", `{"size": 2}`), `\n2$`)
		return len(first) == 1 && slices.Equal(first, client.listScriptProcesses())
	}))
	for size, expected := range map[int]string{0: `division by zero`, 100 << 20: `\n104857600$`} {
		assertMatches(t, client.callTool("hold", fmt.Sprintf(`{"size": %d}`, size)), expected)
		if kept := client.listScriptProcesses(); kept != nil {
			t.Errorf("after a size of %d, the process %v was kept", size, kept)
		}
	}
}
