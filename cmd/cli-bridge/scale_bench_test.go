//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"cli-bridge/presets"
)

// scaleCase is one dimension of input size. setUp creates an input of the given size,
// and returns the operations to time.
type scaleCase struct {
	name    string
	maxSize int
	setUp   func(env *testEnv, size int) []scaleOperation
}

type scaleOperation struct {
	name, expected string
	args           []string // command-line arguments; with overMCP, a tool name and its JSON arguments
	overMCP        bool
}

var scaleCases = []scaleCase{
	{"scripts", 500, func(env *testEnv, size int) []scaleOperation {
		source, err := presets.Files.ReadFile("verify_repair.star")
		requireNoError(env, err)
		for i := range size {
			env.writeWorkflow(fmt.Sprint("mine", i), string(source))
		}
		return []scaleOperation{
			{name: "list", expected: "mine0", args: []string{"list"}},
			{name: "ask", expected: "hello", args: []string{"ask", "cat", "hello"}},
			{name: "workflow", expected: "Writing a workflow", args: []string{"workflow", `{}`}, overMCP: true},
		}
	}},
	{"runs", 100_000, func(env *testEnv, size int) []scaleOperation {
		env.copyRun(size)
		return []scaleOperation{
			{name: "ask", expected: "hello", args: []string{"ask", "cat", "hello"}},
			{name: "list", expected: "run_", args: []string{"runs", "list"}},
			{name: "list without a match", expected: "No runs", args: []string{"runs", "list", "--state", "paused"}},
			{name: "usage", expected: "cat", args: []string{"usage-report"}},
			{name: "stats", expected: "cat", args: []string{"lane-stats"}},
			{name: "ask over MCP", expected: "hello", args: []string{"ask_cat", `{"task": "hello"}`}, overMCP: true},
		}
	}},
	{"prompt bytes", 16_000_000, func(env *testEnv, size int) []scaleOperation {
		prompt := strings.Repeat("Some words, and more", size/20)
		env.writeFile("repo/prompt.txt", prompt)
		env.writeWorkflow("long", "def main():\n    return ask(fs.read('prompt.txt'), lane = 'cat').ok\n")
		return []scaleOperation{
			{name: "ask", expected: "true", args: []string{"long"}},
			{name: "ask over MCP", expected: "Some words", args: []string{"ask_cat", `{"task": "` + prompt + `"}`}, overMCP: true},
		}
	}},
	{"diff bytes", 10_000_000, func(env *testEnv, size int) []scaleOperation {
		env.vars = append(env.vars, `ASK=echo '{"findings": []}'`)
		env.runShell("git init -q && git commit -q --allow-empty -m first")
		for file := range size / 10_000 {
			var text strings.Builder
			for line := 0; text.Len() < 10_000; line++ {
				fmt.Fprintf(&text, "\ttotal%d += price(%d) * count\n", line, file)
			}
			env.writeFile(fmt.Sprintf("repo/pkg%d/file%d.go", file%20, file), text.String())
		}
		return []scaleOperation{{name: "review", expected: "ship", args: []string{"review-diff", "--lanes", "a", "--max-calls", "1000", "--quiet"}}}
	}},
	{"parallel items", 100_000, func(_ *testEnv, size int) []scaleOperation {
		return []scaleOperation{{name: "mock", expected: fmt.Sprint(size), args: []string{"fan", "--count", fmt.Sprint(size), "--mock", "--quiet"}}}
	}},
}

// BenchmarkScale times each operation at maxSize and at a tenth of it. Over MCP, the
// time includes the server's startup.
func BenchmarkScale(b *testing.B) {
	for _, scale := range scaleCases {
		for _, size := range []int{scale.maxSize / 10, scale.maxSize} {
			b.Run(fmt.Sprint(scale.name, "=", size), func(b *testing.B) {
				env := newBenchEnv(b)
				for _, operation := range scale.setUp(env, size) {
					b.Run(operation.name, func(b *testing.B) {
						for b.Loop() {
							operation.runOnce(b, env)
						}
					})
				}
			})
		}
	}
}

func (operation scaleOperation) runOnce(b *testing.B, env *testEnv) {
	if !operation.overMCP {
		env.runAndMeasure(b, operation.expected, operation.args...)
		return
	}
	client := env.connectClient("bench", nil)
	defer client.Close()
	if text := client.callTool(operation.args[0], operation.args[1]); !strings.Contains(text, operation.expected) {
		b.Fatalf("expected %s in: %.500s", operation.expected, text)
	}
	b.ReportMetric(float64(measurePeakMemoryKB(client.server.Process.Pid))/1024, "peak-MB")
}

// copyRun executes one run and stores count copies of it, spread over the last two weeks.
func (env *testEnv) copyRun(count int) {
	env.runCommand(0, "ask", "cat", "hello")
	db := env.openStore()
	defer db.Close()
	_, err := db.Exec(fmt.Sprintf(`
		CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)
			SELECT printf('run_%%012x', i) AS new_id, i * 1209600000 / %[1]d AS age FROM n;
		INSERT INTO runs SELECT new_id, tool, dir, status, outcome, started_ms - age, active_ms - age, elapsed_ms, cancel FROM copies, runs;
		INSERT INTO invocations SELECT new_id, invocation FROM copies, invocations;
		INSERT INTO reports SELECT new_id, report FROM copies, reports;
		INSERT INTO effects SELECT NULL, new_id, position, key, ordinal, kind, replayable, started_ms - age, ended_ms - age, record, request FROM copies, effects;
		INSERT INTO calls (run_id, lane, mock, started_ms, ended_ms, credits) SELECT new_id, lane, mock, started_ms - age, ended_ms - age, credits FROM copies, calls;`, count))
	requireNoError(env, err)
}
