package worktree

import (
	"context"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/patchapply"
)

// findRefusal returns a result with a Reason if patch must be refused even though it may merge cleanly.
// wholePatch is patch together with any part that was applied earlier. The caller must have locked the
// repository.
func (s *Shadow) findRefusal(ctx context.Context, patch, wholePatch patchapply.Patch, options ApplyOptions) (refusal ApplyResult, err error) {
	if len(patch) == 0 {
		return refusal, nil
	}
	isApplied := newPathSet(patch.Paths())
	edits, err := s.listEdits(ctx, wholePatch.ExcludePaths(func(path string) bool { return !isApplied[path] }))
	if err != nil {
		return refusal, err
	}
	if !options.Force {
		if refusal, err = s.findForceableRefusal(ctx, edits, patch.ListCreated(), options); err != nil || refusal.IsForceable {
			return refusal, err
		}
	}
	if refusal.Conflicts, err = s.findOutsideSparseCheckout(ctx, patch.ListCreated()); err != nil || refusal.Conflicts != nil {
		refusal.Reason = "the patch creates paths that conflict with these tracked files outside the sparse checkout: " + formatPaths(refusal.Conflicts)
		return refusal, err
	}
	if refusal.Conflicts = s.findStoredForms(ctx, edits); refusal.Conflicts != nil {
		refusal.Reason = "the patch would replace the content of these files with the output of a git filter, such as an LFS pointer: " + formatPaths(refusal.Conflicts)
	}
	return refusal, nil
}

// findForceableRefusal returns a result with every reason for a refusal that options.Force would override.
func (s *Shadow) findForceableRefusal(ctx context.Context, edits []patchapply.Edit, created []string, options ApplyOptions) (refusal ApplyResult, err error) {
	mismatch, err := s.describeMismatch(ctx, options.Provenance)
	if err != nil {
		return refusal, err
	}
	reasons := slices.DeleteFunc([]string{options.RefusalReason, mismatch}, func(reason string) bool { return reason == "" })
	refusal.Discarded, err = s.findDiscarded(ctx, edits, created, options.Provenance)
	if refusal.Discarded != nil {
		refusal.IsDiscardOnly = len(reasons) == 0
		reasons = append(reasons, "the patch would delete or revert your uncommitted changes in "+formatPaths(refusal.Discarded))
	}
	refusal.Reason, refusal.IsForceable = strings.Join(reasons, ", and "), len(reasons) > 0
	return refusal, err
}

// listEdits returns the edits that patch makes to existing files of the checkout.
func (s *Shadow) listEdits(ctx context.Context, patch patchapply.Patch) ([]patchapply.Edit, error) {
	applier, blobs, err := s.openForPatch(ctx, patch, s.Root, "")
	if err != nil {
		return nil, err
	}
	defer applier.Root.Close()
	return applier.ListEdits(patch, blobs)
}

// findOutsideSparseCheckout returns the tracked files at or below paths that a sparse checkout omits.
func (c *Checkout) findOutsideSparseCheckout(ctx context.Context, paths []string) (outside []string, err error) {
	if c.gitDir == "" {
		return nil, nil
	}
	return newUserGit(c.Root).listSkippedFiles(ctx, paths)
}

// listSkippedFiles returns the files at or below paths that have the skip-worktree bit in the index.
func (g gitRunner) listSkippedFiles(ctx context.Context, paths []string) (skipped []string, err error) {
	entries, err := g.listForPaths(ctx, paths, "ls-files", "-t", "-z")
	for _, entry := range entries {
		if path, isSkipped := strings.CutPrefix(entry, "S "); isSkipped {
			skipped = append(skipped, path)
		}
	}
	return skipped, err
}

// findStoredForms returns the paths at which edits replace the working-tree form of a file by the output of
// its clean filter, such as an LFS pointer.
func (s *Shadow) findStoredForms(ctx context.Context, edits []patchapply.Edit) (paths []string) {
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit patchapply.Edit) bool { return edit.New == nil || len(edit.New.Data) == 0 })
	for _, edit := range edits {
		paths = append(paths, edit.Path)
	}
	isFiltered := s.findFiltered(ctx, paths)
	isStored := func(data []byte) bool {
		_, err := newUserGit(s.Root).run(ctx, "cat-file", "-e", s.hashBlob(data))
		return err == nil || parseLFSPointer(data) != ""
	}
	paths = nil
	for _, edit := range edits {
		if isFiltered[edit.Path] && isStored(edit.New.Data) && !isStored(edit.Old.Data) {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}
