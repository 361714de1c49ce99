package executor

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// diffHandler computes the diffs of the checkout and of worktrees, and saves them with the run.
type diffHandler struct {
	workspace *workspace.Workspace
	trees     *trees.Manager
	envs      *command.EnvFactory
	events    *event.Log
	store     *store.Store
	runID     string
}

// diffCheckout returns the checkout's changes since request.Base, without untracked files that may contain secrets.
func (h *diffHandler) diffCheckout(ctx context.Context, request effect.Changes) (journal.Record, error) {
	checkout, err := workspace.LocateCheckout(ctx, h.workspace.Dir)
	if err != nil {
		return journal.Record{}, err
	}
	scratchDir, err := h.envs.MakeScratchDir("changes")
	if err != nil {
		return journal.Record{}, err
	}
	defer os.RemoveAll(scratchDir)
	diff := &effect.Diff{}
	diff.Path, err = h.store.SaveFile(h.runID, patches.FileName, func(w io.Writer) (err error) {
		diff.Withheld, err = checkout.WriteChanges(ctx, request.Base, request.Staged, scratchDir, h.workspace.Dirs.State, w)
		return err
	})
	if err != nil {
		return journal.Record{}, err
	}
	if diff.Withheld != nil {
		h.events.Print("untracked files that may contain secrets are omitted from the diff: " + strings.Join(diff.Withheld, ", "))
	}
	diff.Patch, err = readFile(diff.Path, h.workspace.Config.MaxReadBytes)
	return journal.Record{Result: effect.Result{Diff: diff}}, err
}

func (h *diffHandler) diffTree(ctx context.Context, request effect.TreeDiff) (journal.Record, error) {
	return withTree(ctx, h.trees, request.Tree, trees.Read, func(tree *trees.Handle) (effect.Result, error) {
		diff, err := h.computeDiff(ctx, tree, request.Paths)
		diff.Authors = tree.Authors()
		return effect.Result{Diff: &diff}, err
	})
}

// computeDiff returns the diff of tree within paths. If paths is nil, it returns the complete diff,
// which becomes the worktree's listed patch, and is cached because the presets request it repeatedly.
func (h *diffHandler) computeDiff(ctx context.Context, tree *trees.Handle, paths []string) (diff effect.Diff, err error) {
	isComplete := paths == nil
	if cached, isCached := tree.CachedDiff(); isCached && isComplete {
		return cached, nil
	}
	if diff.Artifacts, err = h.saveArtifacts(ctx, tree.Files, paths); err != nil {
		return diff, err
	}
	if isComplete {
		diff.Path, err = h.trees.SavePatch(ctx, tree, diff.Artifacts != nil)
	} else {
		diff.Path, err = h.store.SaveFile(h.runID, patches.FileName, func(w io.Writer) error { return tree.Files.Diff(ctx, paths, w) })
	}
	if err != nil {
		return diff, err
	}
	if diff.Patch, diff.IsAbridged, err = h.workspace.ReadPatchForScript(diff.Path); err != nil || !isComplete {
		return diff, err
	}
	if diff.Patch != "" {
		diff.ApplyCmd = h.trees.FormatApplyCommand(diff.Path)
	}
	tree.CacheDiff(diff)
	return diff, nil
}

// saveArtifacts copies the worktree's non-text outputs within paths, or all if paths is nil, into the run's state directory.
func (h *diffHandler) saveArtifacts(ctx context.Context, files *worktree.Tree, paths []string) (savedPaths []string, err error) {
	artifacts, err := files.Artifacts(ctx, paths)
	if err != nil {
		return nil, err
	}
	for _, artifact := range artifacts {
		name := artifact.Path
		if !filepath.IsLocal(name) {
			name = path.Base(name)
		}
		savedPath, err := h.store.SaveFile(h.runID, name, func(w io.Writer) error {
			file, err := files.OpenFile(artifact.Path)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.Copy(w, file)
			return err
		})
		if err != nil {
			return nil, err
		}
		savedPaths = append(savedPaths, savedPath)
	}
	return savedPaths, nil
}
