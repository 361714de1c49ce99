package main

import (
	"path/filepath"
	"testing"
)

// Each archive in testdata/stored/presets contains runs of built-in tools that a released
// version paused. The presets have changed since, so the runs repeat no call only if a
// resume uses the stored sources.

func TestStoredPresetRuns_Resume(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob(filepath.Join(repoRoot, "testdata", "stored", "presets", "*.zip"))
	if len(archives) == 0 {
		t.Fatal("testdata/stored/presets contains no archive")
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			env := newTestEnv(t, "ASK=approve", "BUILD=crash")
			env.extractArchive(path)
			assertMatches(t, env.runCommand(0, "runs", "resume", env.readFile("ids/verify_repair"), "--max-calls", "3", "--json"),
				`"outcome":"approved"`, `"calls":1,"replayed":2`, `\+fixed`)
			// The extracted files have new inodes, so replayed asks make the run stale.
			assertMatches(t, env.runCommand(4, "jury", "--resume", env.readFile("ids/jury"), "--max-calls", "3", "--json"), `"approve":3`, `"calls":1,"replayed":2`)

			env.vars = append(env.vars, "BUILD=echo fixed > app.txt; echo done")
			assertMatches(t, env.runCommand(0, "ask_build", "--resume", env.readFile("ids/ask_build"), "--max-calls", "2", "--json"),
				`"outcome":"approved"`, `"calls":1,"replayed":1`)
		})
	}
}

func TestFreeze_WritesPresetRunsArchive(t *testing.T) {
	if *freeze == "" {
		t.Skip("adds an archive; requires -freeze NAME")
	}
	env := newTestEnv(t, "ASK=approve", `BUILD=if [ $n = 2 ]; then echo fixed; else echo almost; fi > app.txt; echo done`)
	env.writeFile("home/.config/cli-bridge/config.json", `{"keep_days": 36500, "worktree": {"pool_trees": 0}}`)
	env.writeFile("repo/app.txt", "broken\n")
	env.runShell("git init -q -b main --template= && git add -A && git commit -qm first")
	env.recordRun(5, "verify_repair", "Fix it", "--dod-cmd", "grep fixed app.txt", "--builder-lane", "a", "--max-calls", "2")
	env.recordRun(5, "ask_build", "Fix it", "--dod-cmd", "grep fixed app.txt", "--lane", "a", "--max-calls", "1")
	env.recordRun(5, "jury", "Water is wet", "--max-calls", "2")
	env.writeArchive(filepath.Join("presets", *freeze+".zip"))
}
