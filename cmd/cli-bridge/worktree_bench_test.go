//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkWorktree times a complete run that acquires a worktree and runs cat in it,
// interleaved with git worktree add. The larger size takes minutes, and 1 GB of disk
// per iteration.
//
//	go test ./cmd/cli-bridge -run '^$' -bench 'Worktree/files=20000$' -benchtime 7x
func BenchmarkWorktree(b *testing.B) {
	for _, files := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) { benchmarkWorktree(b, files) })
	}
}

func benchmarkWorktree(b *testing.B, files int) {
	env := newBenchEnv(b)
	for n := range files {
		env.writeFile(fmt.Sprintf("repo/pkg%d/sub%d/file%d.txt", n/1000, n/50, n), strings.Repeat(fmt.Sprintln("line of file", n), 50))
	}
	env.writeFile("cat.star", "meta(writes = True)\ndef main():\n    return worktree().exec(['cat', 'README']).stdout\n")
	env.runShell("echo hello > README && git init -q && git config gc.auto 0 && git add -A && git commit -qm first && git repack -adq")

	times := map[string][]time.Duration{}
	measure := func(name string, cmd *exec.Cmd) string {
		started := time.Now()
		output, err := cmd.CombinedOutput()
		times[name] = append(times[name], time.Since(started))
		if err != nil {
			b.Fatalf("%s: %v\n%s", name, err, output)
		}
		return string(output)
	}
	run := func(name string) {
		assertMatches(b, measure(name, env.newCommand("run", env.resolvePath("cat.star"))), env.readFile("repo/README"))
	}
	flush := func() { requireNoError(b, exec.Command("sync").Run()) } // keeps pending writes out of the next measurement

	flush()
	run("first")
	for n := 0; b.Loop(); n++ {
		// The worktrees are not removed: ext4 avoids recently freed inodes, which would slow the next one.
		add := exec.Command("git", "worktree", "add", "-q", "--detach", env.resolvePath(fmt.Sprint("added", n)))
		add.Dir, add.Env = env.resolvePath("repo"), env.vars
		measure("git", add)
		flush()
		for range 5 {
			run("reused")
		}
		env.runShell("echo more >> README")
		run("edited")
	}

	median := map[string]float64{}
	for name, all := range times {
		slices.Sort(all)
		median[name] = all[len(all)/2].Seconds() * 1000
		b.ReportMetric(median[name], name+"-ms")
	}
	b.ReportMetric(median["git"]/median["reused"], "times-faster")
	b.ReportMetric(0, "ns/op")
}
