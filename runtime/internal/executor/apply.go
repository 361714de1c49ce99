package executor

import (
	"context"
	"fmt"
	"os"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// applyHandler applies patches to worktrees and to the checkout.
type applyHandler struct {
	workspace *workspace.Workspace
	trees     *trees.Manager
	staleness *staleness.Tracker
	approver  *approver
	events    *event.Log
	store     *store.Store
	runID     string
}

// merge applies a patch to a worktree, and adds the patch's authors to those of the worktree.
func (h *applyHandler) merge(ctx context.Context, request effect.TreeMerge) (journal.Record, error) {
	if request.Path != "" { // request.Patch is abridged
		patch, err := os.ReadFile(request.Path)
		if err != nil {
			return journal.Record{}, err
		}
		request.Patch = string(patch)
	}
	return withTree(ctx, h.trees, request.Tree, trees.Write, func(tree *trees.Handle) (effect.Result, error) {
		defer tree.PublishState()
		if request.Markers {
			conflicts, err := tree.Files.MergeWithMarkers(ctx, request.Patch)
			tree.AddAuthors(request.Authors)
			return effect.Result{Apply: &effect.ApplyResult{Done: conflicts == nil, Conflicts: conflicts}}, err
		}
		result, err := tree.Files.Merge(ctx, request.Patch)
		if result.Done {
			tree.AddAuthors(request.Authors)
		}
		return effect.Result{Apply: patches.ToEffectResult(result)}, err
	})
}

// apply applies a worktree's patch to the checkout. A refused apply is not replayable, because the user may remove the cause.
func (h *applyHandler) apply(ctx context.Context, task *journal.Task) (journal.Record, error) {
	request := task.Request.TreeApply
	record, err := withTree(ctx, h.trees, request.Tree, trees.Write, func(tree *trees.Handle) (effect.Result, error) {
		patchPath, err := h.trees.SavePatch(ctx, tree, false) // first, so that a refused patch is not lost
		if err != nil {
			return effect.Result{}, err
		}
		patch, err := patches.Read(patchPath, h.workspace.Dir)
		if err != nil {
			return effect.Result{}, err
		}
		if err := h.confirmStaleApply(ctx, task.Key, patchPath); err != nil {
			return effect.Result{}, err
		}
		var applied worktree.ApplyResult
		h.staleness.WithFingerprintRefresh(ctx, func() { applied, err = h.applyToCheckout(ctx, tree, patch, request.Zone) })
		if err != nil {
			return effect.Result{}, err
		}
		result := effect.Result{Apply: patches.ToEffectResult(applied)}
		if !applied.Done {
			h.events.Print("Nothing was applied: " + result.Apply.FailureReason())
			return result, nil
		}
		if applied.Backup != "" {
			h.events.Print(patches.FormatBackupNotice(applied.Backup))
		}
		tree.AppliedState = tree.Files.State
		if !tree.Files.HasChanges() {
			return result, nil
		}
		return result, patches.MarkApplied(h.store, h.runID, patch)
	})
	record.NotReplayable = err == nil && !record.Result.Apply.Done
	return record, err
}

// confirmStaleApply asks the user before a stale run changes the checkout, because the script
// may be relying on an approval that no longer counts. It returns an error if the user declines.
func (h *applyHandler) confirmStaleApply(ctx context.Context, key journal.EntryKey, patchPath string) error {
	if !h.staleness.IsStale() {
		return nil
	}
	question := "The checkout has changed since the lanes read it, so their answers may be outdated.\n\nApply " + patchPath + " anyway?"
	yes, err := h.approver.askOnce(ctx, key.WithStep("stale"), question, false)
	if err != nil || yes {
		return err
	}
	return fmt.Errorf("nothing was applied: the checkout changed after the lanes read it, and the user declined the apply; the patch is saved in %s", patchPath)
}

// applyToCheckout applies patch, the complete diff of tree. After an earlier apply
// of tree, it applies only the changes since then, because the user may have edited the rest.
func (h *applyHandler) applyToCheckout(ctx context.Context, tree *trees.Handle, patch patches.Patch, zone []string) (worktree.ApplyResult, error) {
	shadow, err := h.workspace.OpenShadow(ctx, tree.Origin)
	if err != nil {
		return worktree.ApplyResult{}, err
	}
	options := worktree.ApplyOptions{
		Zone: h.workspace.RestrictZone(shadow.Root, zone), Provenance: tree.Files.Provenance(), BackupDir: h.store.NewBackupDir(h.runID),
	}
	if tree.AppliedState == "" {
		return patches.Apply(ctx, h.store, h.runID, shadow, patch, options)
	}
	var increment strings.Builder
	if err := tree.Files.DiffSince(ctx, tree.AppliedState, &increment); err != nil {
		return worktree.ApplyResult{}, err
	}
	options.WholePatch, options.UndoPath = &patch.Text, patches.NewUndoPath(patch.Path)
	return shadow.Apply(ctx, increment.String(), options)
}

// restore records that the checkout already contains the state of a replayed apply.
func (h *applyHandler) restore(ctx context.Context, request effect.TreeApply, record *journal.Record) error {
	tree, unlock, err := h.trees.Lock(ctx, request.Tree, trees.Write)
	if err != nil {
		return err
	}
	defer unlock()
	tree.AppliedState = record.State
	return nil
}
