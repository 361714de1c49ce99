package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/runtime/worktree/internal/patchapply"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// saveUndoRecord writes record to path durably. discard restores the previous record at path, if there was
// one, and otherwise deletes the file.
func saveUndoRecord(path string, record patchapply.Record) (discard func() error, err error) {
	var previous patchapply.Record
	discard = func() error { return removeFiles(path) }
	if statefile.Load(path, &previous) == nil {
		discard = func() error { return statefile.SaveDurably(path, previous) }
	}
	err = os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = statefile.SaveDurably(path, record)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save the undo record %s, so the patch was not applied: %w", path, err)
	}
	return discard, nil
}

// Undo reverses, in one atomic step, the applies whose [ApplyOptions.UndoPath] are recordPaths, oldest
// first. A three-way merge keeps the user's later edits; if one conflicts, no file is changed. Files lists
// the paths that Undo changed, so it is empty if the changes were already absent. The error for a missing
// record wraps fs.ErrNotExist.
func (s *Shadow) Undo(ctx context.Context, recordPaths []string) (ApplyResult, error) {
	records := make([]patchapply.Record, len(recordPaths))
	for i, path := range recordPaths {
		if err := statefile.Load(path, &records[i]); err != nil {
			return ApplyResult{}, fmt.Errorf("cannot read the undo record %s: %w", path, err)
		}
		if records[i].Root != s.Root {
			return ApplyResult{}, fmt.Errorf("cannot undo the apply in %s: the record %s belongs to the checkout %q", s.Root, path, records[i].Root)
		}
	}
	applier, release, err := s.lockCheckout(ctx)
	if err != nil {
		return ApplyResult{}, err
	}
	defer release()
	return undoRecords(applier, records...)
}

// UndoPatch is like Undo for a patch that was applied without a record, for example by git apply. A patch
// contains only the executable bit, so a deleted file is restored with the default permissions. Every
// directory that becomes empty is removed, except the run's directory.
func (s *Shadow) UndoPatch(ctx context.Context, patch string) (ApplyResult, error) {
	parsed, err := patchapply.Parse(patch)
	if err != nil {
		return ApplyResult{}, err
	}
	internalDirs := newPathSet(s.internalDirs)
	if result := checkPaths(parsed, func(path string) bool { return !internalDirs.containsPathOrAncestor(path) }); result.Outside != nil {
		return result, nil
	}
	applier, release, err := s.lockCheckout(ctx)
	if err != nil {
		return ApplyResult{}, err
	}
	defer release()
	record, conflicts, err := s.inferRecord(ctx, applier, parsed)
	if err != nil || len(conflicts) > 0 {
		return ApplyResult{Conflicts: conflicts}, err
	}
	return undoRecords(applier, record)
}

// LacksPatch reports whether the checkout's files contain none of the changes of patch. It returns false if
// that cannot be determined, because the user has edited the lines that the patch changes.
func (s *Shadow) LacksPatch(ctx context.Context, patch string) (bool, error) {
	parsed, err := parseSafePatch(patch)
	if err != nil {
		return false, err
	}
	applier, release, err := s.lockCheckout(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	record, conflicts, err := s.inferRecord(ctx, applier, parsed)
	if err != nil || len(conflicts) > 0 {
		return false, err
	}
	return applier.IsUndone(record)
}

func undoRecords(applier *patchapply.Applier, records ...patchapply.Record) (ApplyResult, error) {
	changed, conflicts, err := applier.Undo(records)
	return ApplyResult{Done: err == nil && len(conflicts) == 0, Files: changed, Conflicts: conflicts}, err
}

// lockCheckout locks the repository, and returns an applier for the checkout. release closes the applier
// and unlocks.
func (s *Shadow) lockCheckout(ctx context.Context) (applier *patchapply.Applier, release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(s.getApplyLogPath()), 0o700); err != nil {
		return nil, nil, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	if applier, err = s.openApplier(s.Root, s.getApplyLogPath()); err != nil {
		unlock()
		return nil, nil, err
	}
	return applier, func() {
		applier.Root.Close()
		unlock()
	}, nil
}

// inferRecord calls [patchapply.Applier.InferRecord] with the available base blobs of patch.
func (s *Shadow) inferRecord(ctx context.Context, applier *patchapply.Applier, patch patchapply.Patch) (record patchapply.Record, conflicts []string, err error) {
	blobs, err := s.readBaseBlobs(ctx, patch)
	if err != nil {
		return record, nil, err
	}
	return applier.InferRecord(patch, blobs, toGitPath(s.Prefix))
}

// readBaseBlobs returns the base blobs of patch, by ID, that the shadow repository or the user's contains.
func (s *Shadow) readBaseBlobs(ctx context.Context, patch patchapply.Patch) (map[string][]byte, error) {
	blobs, err := s.git().readBlobs(ctx, patch.Blobs())
	missing := slices.DeleteFunc(patch.Blobs(), func(id string) bool { return blobs[id] != nil })
	if err != nil || len(missing) == 0 || s.gitDir == "" {
		return blobs, err
	}
	committed, err := newUserGit(s.Root).readBlobs(ctx, missing)
	maps.Copy(blobs, committed)
	return blobs, err
}
