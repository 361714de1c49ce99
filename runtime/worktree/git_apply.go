package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/patchapply"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// The user may also apply a patch with git apply, instead of Shadow.Apply.

// CheckForGitApply predicts the result of running git apply with the patch text in workDir. Reason is set
// if git would apply only part of the patch, cannot handle one of its files, or would make a change that
// Apply refuses. Done is set if git would succeed, or the patch is already applied.
func (s *Shadow) CheckForGitApply(ctx context.Context, text string, provenance Provenance, workDir string) (ApplyResult, error) {
	patch, err := patchapply.Parse(text)
	if err != nil {
		return ApplyResult{}, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return ApplyResult{}, err
	}
	defer unlock()
	if isApplied, err := s.containsParsedPatch(ctx, patch); err != nil || isApplied { // for example after build --apply
		return ApplyResult{Done: isApplied}, err
	}
	if refusal, err := s.findRefusal(ctx, patch, patch, ApplyOptions{Provenance: provenance}); err != nil || refusal.Reason != "" {
		return refusal, err
	}
	if subdirectory := s.listContained(fsutil.RealPath(workDir)); s.gitDir != "" && len(subdirectory) > 0 {
		skipped := slices.DeleteFunc(patch.Paths(), func(path string) bool { return statcache.IsWithin(subdirectory[0], path) })
		if len(skipped) > 0 {
			return ApplyResult{Reason: fmt.Sprintf("git apply in %s would silently skip %s", subdirectory[0], formatPaths(skipped))}, nil
		}
	}
	isCreated := newPathSet(patch.ListCreated())
	existing := slices.DeleteFunc(patch.Paths(), func(path string) bool { return isCreated[path] })
	if filtered := slices.Sorted(maps.Keys(s.findFiltered(ctx, existing))); len(filtered) > 0 {
		return ApplyResult{Reason: "git apply cannot modify these files, which use Git LFS or another filter: " + formatPaths(filtered)}, nil
	}
	err = newUserGit(s.Root).stream(ctx, strings.NewReader(text), nil, "apply", "--check")
	return ApplyResult{Done: err == nil}, nil
}

// HasPatch reports whether the checkout's files or its history contain every change of the patch text.
func (s *Shadow) HasPatch(ctx context.Context, text string) (bool, error) {
	patch, err := patchapply.Parse(text)
	if err != nil || len(patch) == 0 {
		return false, err
	}
	if isApplied, _ := s.containsParsedPatch(ctx, patch); isApplied { // fails if the shadow repository was deleted
		return true, nil
	}
	return s.isPatchCommitted(ctx, patch)
}

// ContainsPatch reports whether the checkout's files contain every change of the patch text.
func (s *Shadow) ContainsPatch(ctx context.Context, text string) (bool, error) {
	patch, err := patchapply.Parse(text)
	if err != nil {
		return false, err
	}
	return s.containsParsedPatch(ctx, patch)
}

func (s *Shadow) containsParsedPatch(ctx context.Context, patch patchapply.Patch) (bool, error) {
	applier, blobs, err := s.openForPatch(ctx, patch, s.Root, "")
	if err != nil {
		return false, err
	}
	defer applier.Root.Close()
	return applier.Contains(patch, blobs)
}

// isPatchCommitted reports whether, for each file of patch, some commit changed it to the patch's result.
func (s *Shadow) isPatchCommitted(ctx context.Context, patch patchapply.Patch) (bool, error) {
	if head, err := s.resolveCommit(ctx, "HEAD"); err != nil || head == "" {
		return false, err
	}
	g, results := newUserGit(s.Root), patch.ListResults()
	for _, result := range results { // checking that the first blob exists usually avoids the history walk
		if strings.Trim(result.Blob, "0") != "" {
			if _, err := g.run(ctx, "cat-file", "-e", result.Blob); err != nil {
				return false, context.Cause(ctx)
			}
			break
		}
	}
	items, err := g.listForPaths(ctx, patch.Paths(), "log", "-z", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--full-history", "--root",
		"--format=", "HEAD", "--branches", "--tags", "--remotes")
	isCommitted := map[patchapply.Result]bool{}
	for _, change := range parseRawChanges(items) {
		isCommitted[patchapply.Result{Path: change.path, Blob: change.newID}] = true
		if change.status == "A" || change.oldID == change.newID { // the patch of a pure rename or mode change has no blob ID
			isCommitted[patchapply.Result{Path: change.path}] = true
		}
	}
	return err == nil && !slices.ContainsFunc(results, func(result patchapply.Result) bool { return !isCommitted[result] }), err
}
