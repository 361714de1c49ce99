package trees

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestManager returns a manager, and a function that adds a worktree of a project with one file.
func newTestManager(t *testing.T) (manager *Manager, addTree func(parentID effect.TreeID) *Handle) {
	t.Helper()
	projectDir, stateDir := t.TempDir(), t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(projectDir, "a.txt"), []byte("a\n"), 0o600))
	s, err := store.Open(stateDir)
	requireNoError(t, err)
	requireNoError(t, s.BeginRun("run", "test", projectDir, []byte{0}))
	checkout, err := worktree.Locate(t.Context(), projectDir)
	requireNoError(t, err)
	shadow := worktree.NewShadow(checkout, stateDir, worktree.Limits{Files: 10, Bytes: 1000})
	snapshot, err := shadow.Snapshot(t.Context())
	requireNoError(t, err)
	manager = NewManager(Options{Store: s, RunID: "run", RunDir: projectDir, StateDir: stateDir})
	t.Cleanup(func() {
		manager.CloseAll()
		_ = s.Close()
	})
	return manager, func(parentID effect.TreeID) *Handle {
		files, err := shadow.AcquireTree(t.Context(), snapshot, worktree.Options{})
		requireNoError(t, err)
		return manager.Add(files, projectDir, parentID)
	}
}

func TestAdd_InheritsAuthorsAndFirstAncestor(t *testing.T) {
	t.Parallel()
	_, addTree := newTestManager(t)
	root := addTree(0)
	root.AddAuthors([]effect.Lane{{Key: "gpt"}})
	grandchild := addTree(addTree(root.ID).ID)
	if authors := grandchild.Authors(); grandchild.FirstAncestor != root.ID || len(authors) != 1 || authors[0].Key != "gpt" {
		t.Errorf("FirstAncestor = %d, Authors = %v", grandchild.FirstAncestor, authors)
	}
}

func TestLock_ExcludesWriterAndRejectsClosedTree(t *testing.T) {
	t.Parallel()
	manager, addTree := newTestManager(t)
	id := addTree(0).ID
	_, unlockFirst, err := manager.Lock(t.Context(), id, Read)
	requireNoError(t, err)
	_, unlockSecond, err := manager.Lock(t.Context(), id, Read)
	requireNoError(t, err)
	if manager.Get(id).access.TryAcquire(int64(Write)) {
		t.Fatal("a writer acquired a worktree that has readers")
	}
	unlockFirst()
	unlockSecond()
	requireNoError(t, errors.Join(manager.Close(t.Context(), id), manager.Close(t.Context(), id)))
	if _, _, err := manager.Lock(context.Background(), id, Read); !errors.Is(err, ErrClosed) {
		t.Errorf("error = %v, expected ErrClosed", err)
	}
}

func TestSavePatch_ReplacesPreviousPatchUnlessShared(t *testing.T) {
	t.Parallel()
	manager, addTree := newTestManager(t)
	first, second := addTree(0), addTree(0)
	for _, step := range []struct {
		tree          *Handle
		text          string
		expectedCount int
	}{{first, "b\n", 1}, {second, "b\n", 1}, {first, "c\n", 2}, {second, "c\n", 1}} {
		requireNoError(t, errors.Join(step.tree.Files.WriteFile("a.txt", step.text), step.tree.UpdateState(t.Context())))
		_, err := manager.SavePatch(t.Context(), step.tree, false)
		requireNoError(t, err)
		if listed, err := manager.options.Store.Patches("run"); err != nil || len(listed) != step.expectedCount {
			t.Errorf("after worktree %d wrote %q: patches = %v, %v; expected %d", step.tree.ID, step.text, listed, err, step.expectedCount)
		}
	}
}
