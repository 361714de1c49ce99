package worktree

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"
)

func isTestOwner(owner []byte) bool { return string(owner) == "owner" }

func (f *fixture) newLeasedTree() *Tree {
	f.t.Helper()
	tree := f.newTree()
	requireNoError(f.t, tree.SaveLease([]byte("owner"), true))
	return tree
}

func (f *fixture) readLeasedDiff() (patch string, paths []string) {
	f.t.Helper()
	var diff strings.Builder
	leaseCount, err := WriteLeasedDiffs(testContext, f.stateDir, isTestOwner, &diff)
	requireNoError(f.t, err)
	assertEqual(f.t, "lease count", leaseCount, 1)
	paths, err = ListLeasedChanges(testContext, f.stateDir, isTestOwner)
	requireNoError(f.t, err)
	return diff.String(), paths
}

// assertLeasedDiffMatches checks that a reader gets the owner's diff, and leaves the state directory unchanged.
func (f *fixture) assertLeasedDiffMatches(tree *Tree) {
	f.t.Helper()
	before := readDirContents(f.t, f.stateDir)
	patch, paths := f.readLeasedDiff()
	assertSameContents(f.t, readDirContents(f.t, f.stateDir), before)
	assertEqual(f.t, "diff", patch, f.runLane(tree, ""))
	expectedPaths, err := tree.shadow.git().listChangedPaths(testContext, tree.Base, tree.Sources())
	requireNoError(f.t, err)
	assertEqual(f.t, "paths", paths, expectedPaths)
}

func TestLeasedDiff_MatchesOwnerDiff(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, setup, lane string }{
		{name: "no change", lane: `touch a`},
		{name: "ignored and staged files", lane: `write_file out/x 1; write_file y.log 1; git add -f y.log; write_file node_modules/m/new 1; write_file 'ü "x"' 'x\r\n'; echo 1 >> a`},
		{name: "after setup", setup: `write_file made 1; write_file kept 1; write_file z.log 1; echo 1 >> a; rm dir/c`, lane: `rm made; echo 2 >> dir/b`},
		{name: "configured programs", lane: `echo 1 >> a; echo '* filter=x diff=x' > .gitattributes; write_file x.log 1
			for key in filter.x.clean diff.x.textconv core.fsmonitor; do git config $key "touch $TEMP_DIR/executed"; done`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, basicProject+`write_file node_modules/m/index.js 1; echo dirty >> a`)
			tree := f.newTree()
			f.runShell(tree.Root, c.setup)
			requireNoError(t, tree.ResetBase(testContext))
			requireNoError(t, tree.SaveLease([]byte("owner"), true))
			requireNoError(t, f.newTree().SaveLease([]byte("other owner"), true))
			f.runShell(tree.Root, c.lane)
			f.assertLeasedDiffMatches(tree)
			assertEqual(t, "a program ran", pathExists(filepath.Join(f.tempDir, "executed")), false)
		})
	}
}

func TestLeasedDiff_MatchesOwnerDiffAfterRandomEdits(t *testing.T) {
	seedProperties(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, "")
		for index, edit := range rapid.SliceOfN(newEditGenerator("text", "text", "binary", "symlink"), 3, 8).Draw(t, "files") {
			edit.apply(f.root, fmt.Sprint("original", index))
		}
		tree := f.newLeasedTree()
		for index, edit := range rapid.SliceOfN(newEditGenerator("prepend", "text", "binary", "delete", "chmod", "symlink", "rename"), 2, 6).Draw(t, "lane") {
			edit.apply(tree.Root, fmt.Sprint("lane", index))
		}
		f.assertLeasedDiffMatches(tree)
	})
}

func TestLeasedDiff_UsesRecordedStateUnlessBeingEdited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	tree := f.newLeasedTree()
	expected := f.runLane(tree, `echo 1 >> a`)
	view, err := tree.OpenGate(testContext, []string{"."})
	requireNoError(t, err)
	patch, paths := f.readLeasedDiff()
	assertEqual(t, "during a gate", fmt.Sprint(patch, paths), expected+"[a]")
	requireNoError(t, view.Close(testContext))

	f.runShell(tree.Root, `write_file new 1`)
	_, paths = f.readLeasedDiff()
	assertEqual(t, "after the gate", paths, "[a new]")
	f.runShell(tree.Root, `mkfifo dir/.gitignore; write_file dir/new 1`)
	_, paths = f.readLeasedDiff()
	assertEqual(t, "with a named pipe", paths, "[a]")
	f.runShell(tree.Root, `rm dir/.gitignore`)
	requireNoError(t, tree.SaveLease([]byte("owner"), false))
	_, paths = f.readLeasedDiff()
	assertEqual(t, "between builds", paths, "[a]")
}

func TestLeasedDiff_ToleratesConcurrentEdits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	tree := f.newLeasedTree()
	var reader errgroup.Group
	done := make(chan struct{})
	reader.Go(func() error {
		defer close(done)
		for range 15 {
			if _, err := WriteLeasedDiffs(testContext, f.stateDir, isTestOwner, io.Discard); err != nil {
				return err
			}
		}
		return nil
	})
	edits := []fileEdit{{Kind: "text", Path: "dir/x/y"}, {Kind: "symlink", Path: "dir"}, {Kind: "delete", Path: "dir"}, {Kind: "text", Path: "dir"}, {Kind: "delete", Path: "dir"}, {Kind: "text", Path: "a"}}
	for index := 0; ; index++ {
		select {
		case <-done:
			requireNoError(t, reader.Wait())
			return
		default:
			edits[index%len(edits)].apply(tree.Root, fmt.Sprint(index))
		}
	}
}

func BenchmarkListLeasedChanges(b *testing.B) {
	f := newFixture(b, `git init -q; for dir in $(seq 200); do mkdir $dir; done`)
	for index := range 20_000 {
		requireNoError(b, os.WriteFile(filepath.Join(f.root, fmt.Sprint(index%200+1), fmt.Sprint(index)), nil, 0o600))
	}
	f.runShell(f.newLeasedTree().Root, `echo 1 >> 1/0; rm 2/1; write_file 3/new 1`)
	for b.Loop() {
		paths, err := ListLeasedChanges(testContext, f.stateDir, isTestOwner)
		requireNoError(b, err)
		assertEqual(b, "paths", paths, "[1/0 2/1 3/new]")
	}
}
