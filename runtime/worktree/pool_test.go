package worktree

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// readVisibleState returns everything in tree that a lane can read. The index is listed without its
// timestamps.
func (f *fixture) readVisibleState(tree *Tree) dirContents {
	p := readDirContents(f.t, tree.Root)
	p[".git/index"] = f.runShell(tree.Root, `git ls-files --stage -v; git diff-files --name-only`)
	return p
}

func TestAcquireTree_ReusedTreeEqualsNewTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+installScript)
	first := f.newTree()
	requireNoError(t, first.Close())
	for _, c := range []struct{ lane, user string }{
		{modifyEverythingScript, ``},
		{`rm -rf .git * .gitignore; ln -s $TEMP_DIR/project/.git .git; ln -s $TEMP_DIR/project/dir dir`, ``},
		{`cat a`, `write_file node_modules/m/index.js newer; rm node_modules/m/other.js; write_file dir/node_modules/n/x 1`},
		{`rm -r dir`, `rm -r dir; write_file dir 1; write_file deep/er/f 1; commit_all`},
		{`rm -r deep/er`, `rm -r deep; git add -f node_modules/m/index.js; write_file node_modules/m/more.js 1`},
		{`cat a`, `git rm -qrf node_modules; rm -r node_modules`},
	} {
		tree := f.newTree()
		f.runShell(tree.Root, c.lane)
		requireNoError(t, tree.Close())
		f.runShell(f.root, c.user)
		checkout := readDirContents(t, f.root)

		reused := f.newTree()
		assertEqual(t, "directory", reused.Root, first.Root)
		unused, err := f.newShadow().AcquireTree(testContext, f.createSnapshot(), Options{CopyIgnored: true})
		requireNoError(t, err)
		assertSameContents(t, f.readVisibleState(reused), f.readVisibleState(unused))
		assertSameContents(t, readDirContents(t, reused.Root).withoutPrefix(".git"), checkout.withoutPrefix(".git"))
		assertSameContents(t, readDirContents(t, f.root), checkout)
		requireNoError(t, unused.Close())
		requireNoError(t, reused.Close())
	}
}

func TestAcquireTree_RewritesOnlyChangedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+installScript)
	_, err := Fingerprint(testContext, f.root, nil) // returns when no timestamp is racy
	requireNoError(t, err)
	tree := f.newTree()
	f.runShell(tree.Root, `ls -i a node_modules/m/index.js > $TEMP_DIR/inodes; write_file dir/b 2; write_file node_modules/m/other.js 2`)
	held, err := os.Open(filepath.Join(tree.Root, "a")) // prevents the reuse of its inode number
	requireNoError(t, err)
	defer held.Close()
	requireNoError(t, tree.Close())
	f.runShell(f.newTree().Root, `ls -i a node_modules/m/index.js | cmp - $TEMP_DIR/inodes; grep b dir/b; grep o node_modules/m/other.js`)
}

func TestAcquireTree_IsExclusive(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	var group errgroup.Group
	for n := range 4 {
		shadow := f.newShadow()
		group.Go(func() error {
			for range 3 {
				snapshot, err := shadow.Snapshot(testContext)
				if err != nil {
					return err
				}
				tree, err := shadow.AcquireTree(testContext, snapshot, Options{PoolTrees: 2})
				if err != nil {
					return err
				}
				var patch strings.Builder
				if err := errors.Join(tree.WriteFile(fmt.Sprint(n), "x"), tree.UpdateState(testContext), tree.Diff(testContext, nil, &patch), tree.Close()); err != nil {
					return err
				} else if actual := listPatchedFiles(patch.String()); len(actual) != 1 || actual[0] != fmt.Sprint(n) {
					return fmt.Errorf("user %d of the pool has changed %v", n, actual)
				}
			}
			return nil
		})
	}
	requireNoError(t, group.Wait())
}

func TestAcquireTree_ReusesTreeOfKilledProcess(t *testing.T) {
	t.Parallel()
	if tempDir := os.Getenv("HOLD_TREE_IN"); tempDir != "" {
		f := &fixture{t: t, tempDir: tempDir, dir: filepath.Join(tempDir, "project"), stateDir: filepath.Join(tempDir, "state")}
		tree := f.newTree()
		f.runLane(tree, `write_file a 2; write_file out/x 1`)
		fmt.Println(tree.Root)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	f := newFixture(t, basicProject)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "HOLD_TREE_IN="+f.tempDir, "TMPDIR="+f.tempDir)
	_, err := child.StdinPipe()
	requireNoError(t, err)
	stdout, err := child.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, child.Start())
	held, err := bufio.NewReader(stdout).ReadString('\n')
	requireNoError(t, err)
	other := f.newTree()
	assertEqual(t, "shared with a live process", other.Root+"\n" == held, false)
	requireNoError(t, child.Process.Kill())
	_ = child.Wait()
	reclaimed := f.newTree()
	assertEqual(t, "directory", reclaimed.Root+"\n", held)
	assertSameContents(t, f.readVisibleState(reclaimed), f.readVisibleState(other))
}

func TestPool_EnforcesLimits(t *testing.T) {
	t.Parallel()
	f, removed := newFixture(t, basicProject), newFixture(t, basicProject)
	removed.stateDir = f.stateDir
	requireNoError(t, removed.newTree().Close())
	requireNoError(t, os.RemoveAll(removed.root))
	countIdleTrees := func(options Options, sizes ...int) int {
		var trees []*Tree
		for _, size := range sizes {
			tree, err := f.newShadow().AcquireTree(testContext, f.createSnapshot(), options)
			requireNoError(t, errors.Join(err, tree.WriteFile("out/big", strings.Repeat("x", size)), tree.UpdateState(testContext)))
			trees = append(trees, tree)
		}
		for _, tree := range trees {
			requireNoError(t, tree.Close())
		}
		return len(listSlots(f.stateDir, ""))
	}
	assertEqual(t, "after a checkout was deleted", countIdleTrees(Options{PoolTrees: 9}, 0), 1)
	assertEqual(t, "by count", countIdleTrees(Options{PoolTrees: 2}, 0, 0, 0), 2)
	assertEqual(t, "by size", countIdleTrees(Options{PoolTrees: 9, PoolBytes: 1 << 20}, 600<<10, 600<<10), 1)
	assertEqual(t, "none", countIdleTrees(Options{}, 0), 0)
}

func TestPrune_DeletesOnlyUnusedData(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	snapshot := f.createSnapshot()
	requireNoError(t, f.acquireTree(snapshot).Close())
	requireNoError(t, Prune(f.stateDir, time.Hour))
	tree := f.acquireTree(snapshot)
	requireNoError(t, Prune(f.stateDir, -time.Hour))
	assertEqual(t, "the patch of a tree in use", listPatchedFiles(f.runLane(tree, `git log; write_file a 2`)), "[a]")
	requireNoError(t, tree.Close())
	requireNoError(t, Prune(f.stateDir, -time.Hour))
	assertEqual(t, "remaining files", f.runShell(f.stateDir, `find . -mindepth 2`), "")
	_, err := f.newShadow().AcquireTree(testContext, snapshot, pooledOptions)
	assertErrorContains(t, err, "pruned")
	assertEqual(t, "a new snapshot", f.createSnapshot(), snapshot)
}
