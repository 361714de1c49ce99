package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestWatcher_DetectsEveryWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t, fmt.Sprintf(`write_file a a; write_file deep/er/b b; mkdir many; (cd many; seq %d | xargs touch)`, minWatchedFiles))
	snapshot := f.createSnapshot()
	// prepareUnmodifiedTree leaves a tree in the pool that is marked as unmodified. It retries, because a
	// watcher can report a false positive, which costs only a scan: for example, a process forked during the
	// reset closes a file late. The next use resets nothing.
	prepareUnmodifiedTree := func() (root string) {
		for range 3 {
			tree := f.acquireTree(snapshot)
			assertEqual(t, "files", f.runShell(tree.Root, `cat a deep/er/*; test ! -x a`), "ab")
			requireNoError(t, tree.UpdateState(testContext))
			if tree.dir.watcher == nil {
				t.Skip("the system allows too few watches")
			}
			assertEqual(t, "watching", hasInotifyDescriptor(), true)
			requireNoError(t, tree.Close())
			if pathExists(tree.slot.path.join(unmodifiedMarkerName)) {
				return tree.Root
			}
		}
		t.Fatal("a tree that was only read was never marked as unmodified")
		return ""
	}
	for script, expected := range map[string]string{
		`echo more >> deep/er/b`: "[deep/er/b]", `chmod +x a`: "[a]", `write_file deep/er/c c`: "[deep/er/c]", `rm a`: "[a]", `mv deep/er $TEMP_DIR`: "[deep/er/b]",
	} {
		prepareUnmodifiedTree()
		tree := f.acquireTree(snapshot)
		assertEqual(t, "partial scan time is zero", tree.dir.partialScanTime.IsZero(), false)
		assertEqual(t, script, listPatchedFiles(f.runLane(tree, script)), expected)
		requireNoError(t, tree.Close())
	}

	prepareUnmodifiedTree()
	tree := f.acquireTree(snapshot)
	file, err := os.OpenFile(filepath.Join(tree.Root, "a"), os.O_RDWR, 0)
	requireNoError(t, err)
	mapped, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
	requireNoError(t, err)
	mapped[0] = 'x'
	requireNoError(t, errors.Join(unix.Munmap(mapped), file.Close()))
	assertEqual(t, "written through mmap", listPatchedFiles(f.runLane(tree, "")), "[a]")
	requireNoError(t, tree.Close())

	prepareUnmodifiedTree()
	tree = f.acquireTree(snapshot)
	f.runShell(tree.Root, `echo unrecorded >> a`)
	requireNoError(t, tree.Close())

	f.runShell(prepareUnmodifiedTree(), `rm a; write_file deep/er/stray 1`)

	root := prepareUnmodifiedTree()
	f.runShell(root, `echo while idle >> a`)
	f.waitUntilNotRacy(root)
	tree = f.acquireTree(snapshot)
	requireNoError(t, tree.WriteFile("new", "x"))
	assertErrorContains(t, tree.UpdateState(testContext), "a was edited in the pooled worktree")
	requireNoError(t, tree.Close())
	prepareUnmodifiedTree()

	// No other test has a tree large enough to be watched.
	for deadline := time.Now().Add(time.Minute); hasInotifyDescriptor(); time.Sleep(time.Millisecond) {
		assertEqual(t, "a watch outlives its tree", time.Now().After(deadline), false)
	}
}

func hasInotifyDescriptor() bool {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	return slices.ContainsFunc(descriptors, func(path string) bool {
		target, _ := os.Readlink(path)
		return target == "anon_inode:inotify"
	})
}
