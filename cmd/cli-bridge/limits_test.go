package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// Each limit is tested at its default, except the snapshot limits, which would need 5 GB of disk.
func TestLimits_EnforcedAtBoundary(t *testing.T) {
	t.Parallel()
	const worktreeScript = "meta(writes = True)\ndef main():\n    worktree()\n"
	for setting, tc := range map[string]struct {
		variable           string
		accepted, rejected int
		script             func(env *testEnv, n int) string
	}{
		"max_script_bytes": {accepted: 1 << 20, rejected: 1<<20 + 1, script: func(_ *testEnv, n int) string { return "x = 1 " + strings.Repeat("#", n-6) }},
		"max_script_memory_mb": {accepted: 448, rejected: 576, script: func(_ *testEnv, n int) string {
			return fmt.Sprintf("held = ['x' * (1 << 20) for _ in range(%d)]", n)
		}},
		"max_prompt_bytes": {variable: "ASK=echo heard", accepted: 16 << 20, rejected: 16<<20 + 1, script: func(_ *testEnv, n int) string {
			return fmt.Sprintf("log(ask('x' * %d, lane = 'a').text)", n)
		}},
		"max_parallel_items": {accepted: 100_000, rejected: 100_001, script: func(_ *testEnv, n int) string {
			return fmt.Sprintf("parallel(lambda i: i, range(%d))", n)
		}},
		"max_call_depth": {accepted: 16, rejected: 17, script: func(_ *testEnv, n int) string {
			return fmt.Sprintf("def main(left = %d):\n    return left and call('edge', left = left - 1)", n)
		}},
		"max_snapshot_files": {variable: "CLI_BRIDGE_MAX_SNAPSHOT_FILES=50", accepted: 50, rejected: 51, script: func(env *testEnv, n int) string {
			for i := range n {
				env.writeFile(fmt.Sprint("repo/", i), "")
			}
			return worktreeScript
		}},
		"max_snapshot_bytes": {variable: "CLI_BRIDGE_MAX_SNAPSHOT_BYTES=5000", accepted: 5000, rejected: 5001, script: func(env *testEnv, n int) string {
			env.writeFile("repo/large", strings.Repeat("x", n))
			return worktreeScript
		}},
	} {
		t.Run(setting, func(t *testing.T) {
			if raceEnabled && (setting == "max_script_memory_mb" || setting == "max_parallel_items") {
				t.Skip("the race detector's memory counts toward max_script_memory_mb")
			}
			env := newTestEnv(t, tc.variable)
			env.writeWorkflow("edge", tc.script(env, tc.accepted))
			env.runCommand(0, "edge")
			env.writeWorkflow("edge", tc.script(env, tc.rejected))
			output, err := env.newCommand("edge").CombinedOutput()
			assertMatches(t, string(output), setting)
			if err == nil {
				t.Errorf("the value %d exceeds the limit, but was accepted", tc.rejected)
			}
		})
	}
}

func TestSnapshot_RejectsOversizedFileWithoutReading(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeFile("repo/sparse", "")
	requireNoError(t, os.Truncate(env.resolvePath("repo/sparse"), 5<<30+1))
	assertMatches(t, env.runCommand(1, "build", "a", "task"), `more than 5368709120 bytes.*max_snapshot_bytes`)
}

// A script is parsed and checked in the server process, where max_compute_s does not apply.
func TestCheck_LargestScriptsFinishWithinTimeout(t *testing.T) {
	t.Parallel()
	client := newTestEnv(t).connectClient("test", nil)
	chainLength := 100_000
	if raceEnabled {
		chainLength /= 10
	}
	for _, link := range []string{".a", "[0]", ".a()", " % a"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		text, err := client.tryCallTool(ctx, "workflow", `{"script": `+toJSON("a = None\nx = a"+strings.Repeat(link, chainLength))+`}`)
		cancel()
		requireNoError(t, err)
		assertMatches(t, text, `^ERROR`)
	}
}
