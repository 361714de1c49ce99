package main

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"testing"
)

// outputBuilder creates a new source file, and 1 MB that git ignores.
const outputBuilder = "BUILD=echo $$ > file$$.txt; head -c 1000000 /dev/urandom > output.bin; echo done"

func (env *testEnv) measureStateBytes() (totalBytes int64) {
	requireNoError(env, filepath.WalkDir(env.resolvePath(stateDir), func(_ string, entry fs.DirEntry, err error) error {
		if info, infoErr := entry.Info(); infoErr == nil && !entry.IsDir() {
			totalBytes += info.Size()
		}
		return err
	}))
	return totalBytes
}

func TestPrune_DeletesAppliedPatchesAndObjects(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, outputBuilder, "CLI_BRIDGE_WORKTREE_POOL_TREES=0")
	env.writeFile("repo/.gitignore", "*.bin\n")
	env.runShell("git init -q && git add . && git commit -qm first")
	keptID := requireMatch(t, env.runCommand(0, "ask_build", "never applied", "--json"), runIDPattern)
	keptBytes := env.measureStateBytes()

	env.runShell("cli-bridge build a piped | git apply && git stash -qu && git stash drop")
	patchPath := requireMatch(t, env.runCommand(0, "ask_build", "committed"), `saved as (.*)`)
	env.runShell("git apply " + patchPath + " && git add . && git commit -qm second && git rm -q file* && git commit -qm third")
	assertMatches(t, env.runCommand(0, "runs", "prune", "--keep-days", "0"), `Deleted 2 runs`, `Kept 1 run with an unapplied patch`)
	if extraBytes := env.measureStateBytes() - keptBytes; extraBytes > 500_000 {
		t.Errorf("%d bytes of the pruned runs are left", extraBytes)
	}
	assertMatches(t, env.runCommand(0, "runs", "resume", keptID, "--json"), `"calls":0`, `output\.bin`)
	env.runCommand(0, "runs", "apply", keptID)
}

func TestPrune_WorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.vars = append(env.vars, "CLI_BRIDGE_STATE_DIR="+env.resolvePath("disk/state"), "ASK=yes answer | head -c 100000")
	env.writeFile("disk/mount point", "")
	env.writeFile("repo/app.txt", "app\n")
	unshare, _ := exec.LookPath("unshare")
	mount, _ := exec.LookPath("mount")
	runOnSmallDisk := func(script string) ([]byte, error) {
		cmd := exec.Command(unshare, "--user", "--map-root-user", "--mount", "sh", "-ec", mount+" -t tmpfs -o size=12m none ../disk; "+script)
		cmd.Dir, cmd.Env = env.resolvePath("repo"), env.vars
		return cmd.CombinedOutput()
	}
	if output, err := runOnSmallDisk("true"); err != nil {
		t.Skipf("no tmpfs can be mounted here: %v %s", err, output)
	}
	output, err := runOnSmallDisk(`for i in 1 2 3 4 5 6 7 8; do cli-bridge ask a $i >/dev/null 2>&1; done
		cat /dev/zero > ../disk/filler || true
		! cli-bridge ask a full; cli-bridge runs prune --keep-days 0; ASK='echo room' cli-bridge ask a again`)
	assertMatches(t, string(output), `(?s)`+diskFullAdvice+`.*Deleted 8 runs.*\nroom\n`)
	if err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}
