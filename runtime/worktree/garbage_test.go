package worktree

import (
	"testing"
	"time"
)

func TestCollectGarbage_KeepsOnlyReachableObjects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, linesProject+"write_file secret 'to be purged'; commit_all; git gc -q")
	f.createSnapshot()
	f.runShell(f.root, "git reset -q --hard HEAD~1; git reflog expire --expire=now --all; git gc -q --prune=now; echo mine >> a")
	snapshot := f.createSnapshot()
	tree := f.acquireTree(snapshot)
	f.runLane(tree, "write_file kept 'a kept state'")
	keptState := tree.State
	f.runLane(tree, "write_file dropped 'a dropped state'")
	requireNoError(t, tree.Close())
	hasBlob := func(text string) bool {
		_, err := f.newShadow().git().run(testContext, "cat-file", "-e", f.newShadow().hashBlob([]byte(text)))
		return err == nil
	}
	collect := func(cutoff time.Time) []bool {
		listRoots := func() ([]string, error) {
			return append(ListStateIDs(keptState, &snapshot), f.newShadow().hashBlob([]byte("of another shadow"))), nil
		}
		_, err := CollectGarbage(testContext, f.stateDir, GarbageOptions{ListRoots: listRoots, Cutoff: cutoff})
		requireNoError(t, err)
		return []bool{hasBlob("a kept state"), hasBlob("a dropped state"), hasBlob("to be purged")}
	}
	assertEqual(t, "blobs while a run is live", collect(time.Now().Add(-time.Hour)), "[true true true]")
	assertEqual(t, "blobs afterwards", collect(time.Now().Add(time.Hour)), "[true false false]")

	tree = f.acquireTree(snapshot)
	requireNoError(t, tree.Restore(testContext, keptState))
	f.runShell(tree.Root, "grep kept kept; grep mine a; git log -p | grep second")
}
