package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// treeHandler opens worktrees, and reads, writes and runs commands in them.
type treeHandler struct {
	workspace    *workspace.Workspace
	trees        *trees.Manager
	envs         *command.EnvFactory
	runner       command.Runner
	events       *event.Log
	runs         *runLoader
	outputDir    string // contains the run's own files
	setupCommand string
}

// withTree calls operation with the worktree id locked, and returns its result with the worktree's new state.
func withTree(ctx context.Context, manager *trees.Manager, id effect.TreeID, access trees.Access, operation func(*trees.Handle) (effect.Result, error)) (journal.Record, error) {
	tree, unlock, err := manager.Lock(ctx, id, access)
	if err != nil {
		return journal.Record{}, err
	}
	defer unlock()
	untrackedBefore := tree.Files.UntrackedChangeCount
	result, err := operation(tree)
	return journal.Record{Result: result, State: tree.Files.State, HasUntrackedChanges: tree.Files.UntrackedChangeCount > untrackedBefore}, err
}

// restoreFiles resets the worktree id to state, which a replayed effect recorded.
func restoreFiles(ctx context.Context, manager *trees.Manager, id effect.TreeID, state string) error {
	tree, unlock, err := manager.Lock(ctx, id, trees.Write)
	if err != nil {
		return err
	}
	defer unlock()
	if tree.Files.State == state {
		return nil
	}
	if err := tree.RestoreState(ctx, state); err != nil {
		return err
	}
	return tree.Files.RestoreUnversioned(manager.UnversionedDir())
}

// open creates a worktree. If the source exceeds request.MaxBytes, the result has no Tree.
func (h *treeHandler) open(ctx context.Context, request effect.OpenTree) (journal.Record, error) {
	base, err := h.runs.findBase(request.Commit)
	if err != nil {
		return journal.Record{}, err
	}
	var record journal.Record
	if base != nil {
		if request.Dir != "" || len(request.Hide) > 0 {
			return record, errors.New("dir and hide cannot be used when base is a run")
		}
		request.Commit, request.Dir, record.TreeSlot = "", base.patch.Dir, base.history.Slot
	}
	shadow, err := h.openShadow(ctx, request)
	if err != nil {
		return journal.Record{}, err
	}
	snapshot, err := h.takeSnapshot(ctx, shadow, request)
	if err == nil && len(request.Hide) > 0 {
		snapshot, err = shadow.HidePaths(ctx, snapshot, request.Hide)
	}
	if errors.Is(err, worktree.ErrTooManyBytes) && request.MaxBytes > 0 && request.MaxBytes < h.workspace.Config.MaxSnapshotBytes {
		return journal.Record{NotReplayable: true}, nil
	}
	if err != nil {
		return journal.Record{}, err
	}
	record.Snapshot = &snapshot
	if err := h.acquireTree(ctx, shadow, request.From, &record); err != nil || base == nil {
		return record, err
	}
	err = h.runs.mergeBase(ctx, base, shadow, h.trees.Get(record.Result.Tree), request.Markers, &record)
	return record, err
}

// restoreOpen creates a worktree from the snapshot of a replayed record.
func (h *treeHandler) restoreOpen(ctx context.Context, request effect.OpenTree, record *journal.Record) error {
	inheritance := record.Inheritance
	if inheritance != nil {
		request.Dir = inheritance.Dir
	}
	shadow, err := h.openShadow(ctx, request)
	if err != nil {
		return err
	}
	if err := h.acquireTree(ctx, shadow, request.From, record); err != nil || inheritance == nil {
		return err
	}
	tree := h.trees.Get(record.Result.Tree)
	tree.InheritHistory(inheritance.Authors, record.Turns, inheritance.Includes)
	return tree.RestoreState(ctx, inheritance.State)
}

// openShadow returns the shadow repository of the directory that request copies. It creates request.Dir if that is missing.
func (h *treeHandler) openShadow(ctx context.Context, request effect.OpenTree) (*worktree.Shadow, error) {
	dir := h.workspace.Dir
	if request.From != 0 {
		dir = h.trees.Get(request.From).Origin
	} else if request.Dir != "" {
		dir = fsutil.RealPath(textfile.ResolvePath(dir, request.Dir))
		if err := h.workspace.CheckDirAllowed(dir); err != nil {
			return nil, err
		}
		if err := h.trees.MakeDir(dir); err != nil {
			return nil, fmt.Errorf("dir must be a directory, or a path where one can be created: %w", err)
		}
	}
	return h.workspace.OpenShadowWithLimit(ctx, dir, cmp.Or(max(0, request.MaxBytes), h.workspace.Config.MaxSnapshotBytes))
}

// takeSnapshot returns a snapshot of the source of request: another worktree, a commit, or the checkout.
func (h *treeHandler) takeSnapshot(ctx context.Context, shadow *worktree.Shadow, request effect.OpenTree) (worktree.Snapshot, error) {
	switch {
	case request.From != 0:
		parent, unlock, err := h.trees.Lock(ctx, request.From, trees.Read)
		if err != nil {
			return worktree.Snapshot{}, err
		}
		defer unlock()
		return parent.Files.Snapshot(ctx)
	case request.Commit != "":
		return shadow.SnapshotRevision(ctx, request.Commit)
	}
	return shadow.Snapshot(ctx)
}

// acquireTree adds a worktree of record.Snapshot to the run, and stores its ID, pool slot and state in record.
func (h *treeHandler) acquireTree(ctx context.Context, shadow *worktree.Shadow, parentID effect.TreeID, record *journal.Record) error {
	options := h.workspace.TreeOptions()
	options.PreferredSlot = record.TreeSlot
	files, err := shadow.AcquireTree(ctx, *record.Snapshot, options)
	if err != nil {
		return err
	}
	tree := h.trees.Add(files, filepath.Join(shadow.Root, shadow.Prefix), parentID)
	defer tree.PublishState()
	record.TreeSlot, record.Result.Tree = files.SlotName(), tree.ID
	if h.setupCommand != "" {
		if err := h.runSetup(ctx, tree); err != nil {
			return err
		}
	}
	if record.State != "" && record.State != files.State { // the setup command wrote different files than in the recorded execution
		err = cmp.Or(files.Restore(ctx, record.State), files.ResetBase(ctx))
	}
	record.State = files.State
	return err
}

func (h *treeHandler) readFile(ctx context.Context, request effect.TreeRead) (journal.Record, error) {
	return withTree(ctx, h.trees, request.Tree, trees.Read, func(tree *trees.Handle) (effect.Result, error) {
		file, err := tree.Files.OpenFile(request.Path)
		if err != nil {
			return effect.Result{}, err
		}
		text, err := readAndClose(file, h.workspace.Config.MaxReadBytes)
		return effect.Result{Text: text}, err
	})
}

func (h *treeHandler) checkExists(ctx context.Context, request effect.TreeExists) (journal.Record, error) {
	return withTree(ctx, h.trees, request.Tree, trees.Read, func(tree *trees.Handle) (effect.Result, error) {
		return effect.Result{Bool: tree.Files.Exists(request.Path)}, nil
	})
}

func (h *treeHandler) writeFile(ctx context.Context, request effect.TreeWrite) (journal.Record, error) {
	return withTree(ctx, h.trees, request.Tree, trees.Write, func(tree *trees.Handle) (effect.Result, error) {
		if err := tree.Files.WriteFile(request.Path, request.Text); err != nil {
			return effect.Result{}, err
		}
		return effect.Result{}, tree.UpdateState(ctx)
	})
}

// saveCopy copies a worktree into the run's own files. It omits .git, to which a lane may have added hooks.
func (h *treeHandler) saveCopy(ctx context.Context, request effect.TreeSave) (journal.Record, error) {
	return withTree(ctx, h.trees, request.Tree, trees.Read, func(tree *trees.Handle) (effect.Result, error) {
		copyDir := filepath.Join(h.outputDir, job.NewID("tree-", 4))
		err := os.CopyFS(copyDir, os.DirFS(tree.Files.Root))
		return effect.Result{Text: copyDir}, errors.Join(err, os.RemoveAll(filepath.Join(copyDir, ".git")))
	})
}
