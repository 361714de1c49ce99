//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// newBenchEnv returns a testEnv that runs a release build, because the test binary
// starts more slowly. Its lane "cat" has the lowest possible process overhead.
func newBenchEnv(b *testing.B) *testEnv {
	env := newTestEnv(b)
	requireNoError(b, os.Remove(env.resolvePath("bin/cli-bridge")))
	if output, err := exec.Command("go", "build", "-o", env.resolvePath("bin/cli-bridge"), ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	env.writeFile("home/.config/cli-bridge/config.json", `{"lanes": {"cat": {"bin": "cat", "ask": [], "max_parallel": 4}}}`)
	env.writeWorkflow("fan", `
meta(max_calls = 1000000)
def main(count = 1):
    return len([r.text for r in parallel(lambda i: ask("question %d" % i, lane = "cat"), range(count))])
`)
	return env
}

// runAndMeasure runs cli-bridge, requires its stdout to contain expected, and reports
// the peak memory of its largest process.
func (env *testEnv) runAndMeasure(b *testing.B, expected string, args ...string) string {
	cmd := env.newCommand(args...)
	output, err := cmd.Output()
	if err != nil || !strings.Contains(string(output), expected) {
		b.Fatalf("%v, expected %s in: %.500s", err, expected, output)
	}
	b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MB")
	return string(output)
}

func BenchmarkStart(b *testing.B) {
	env := newBenchEnv(b)
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			env.runAndMeasure(b, "jury", "list")
		}
	})
	b.Run("serve and list tools", func(b *testing.B) {
		for b.Loop() {
			client := env.connectClient("bench", nil)
			if client.listTools()["jury"] == nil {
				b.Fatal("jury is not listed")
			}
			client.Close()
		}
	})
}

func BenchmarkOneCall(b *testing.B) {
	env := newBenchEnv(b)
	b.Run("terminal", func(b *testing.B) {
		for b.Loop() {
			env.runAndMeasure(b, "hello", "ask", "cat", "hello")
		}
	})
	b.Run("MCP", func(b *testing.B) {
		client := env.connectClient("bench", nil)
		for b.Loop() {
			if text := client.callTool("ask_cat", `{"task": "hello"}`); !strings.HasSuffix(text, "hello") {
				b.Fatal(text)
			}
		}
	})
}

func BenchmarkParallel(b *testing.B) {
	env := newBenchEnv(b)
	for _, count := range []int{1000, 10_000} {
		args := []string{"fan", "--count", fmt.Sprint(count), "--json", "--quiet"}
		b.Run(fmt.Sprint("mock/", count), func(b *testing.B) {
			for b.Loop() {
				env.runAndMeasure(b, fmt.Sprint(`"calls":`, count), append(args, "--mock")...)
			}
		})
		var id string
		b.Run(fmt.Sprint("run/", count), func(b *testing.B) {
			for b.Loop() {
				id = requireMatch(b, env.runAndMeasure(b, fmt.Sprint(`"calls":`, count), args...), runIDPattern)
			}
		})
		b.Run(fmt.Sprint("replay/", count), func(b *testing.B) {
			for b.Loop() {
				env.runAndMeasure(b, fmt.Sprint(`"calls":0,"replayed":`, count), "runs", "resume", id, "--json", "--quiet")
			}
		})
	}
}
