package patches

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cli-bridge/runtime/store"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/worktree"
)

// The suffixes of the files beside a patch that record where it went.
const (
	// appliedBySuffix names the file with the ID of a later run whose applied patch includes this one.
	appliedBySuffix = ".applied-by"
	// branchSuffix names the file with the branch that the patch was committed to.
	branchSuffix = ".branch"
	// commitSuffix names the file with the hash of the commit on that branch.
	commitSuffix = ".commit"
	// undoSuffix, followed by a timestamp, names the undo record of one apply.
	undoSuffix = ".undo-"
)

// Included is the patch of an earlier run that a patch contains. Its field names are stored.
type Included struct {
	RunID, Path string
	// Sources is the git tree ID of the worktree directly after that patch was merged into it.
	Sources string
}

// IsMarkedApplied reports whether the store lists the patch at path as applied for the run runID.
func IsMarkedApplied(s *store.Store, runID, path string) (bool, error) {
	listed, err := s.Patches(runID)
	return slices.Contains(listed, store.Patch{Path: path, Applied: true}), err
}

// IsApplied reports whether patch was applied, or its branch was merged, and the checkout of shadow still contains some of it.
// The user may have edited the changes since. They may also have removed all of them, as with "git stash".
func IsApplied(ctx context.Context, s *store.Store, runID string, shadow *worktree.Shadow, patch Patch) (bool, error) {
	isMarked, err := IsMarkedApplied(s, runID, patch.Path)
	if err != nil {
		return false, err
	}
	if commit := readMarker(patch.Path + commitSuffix); !isMarked && (commit == "" || !shadow.ContainsCommit(ctx, commit)) {
		return false, nil
	}
	isAbsent, err := shadow.LacksPatch(ctx, patch.Text)
	return !isAbsent, err
}

// MarkApplied lists patch, which belongs to the run runID, as applied, and also the patches that it includes.
func MarkApplied(s *store.Store, runID string, patch Patch) error {
	for _, included := range patch.Info.Includes {
		isMarked, err := IsMarkedApplied(s, included.RunID, included.Path)
		if err != nil {
			return err
		}
		if _, statErr := os.Stat(included.Path); isMarked || statErr != nil { // its run may have been pruned
			continue
		}
		if err := textfile.WriteAtomic(included.Path+appliedBySuffix, []byte(runID)); err != nil {
			return err
		}
		if err := s.SavePatch(included.RunID, store.Patch{Path: included.Path, Applied: true}); err != nil {
			return err
		}
	}
	return s.SavePatch(runID, store.Patch{Path: patch.Path, Applied: true})
}

// MarkUndone reverses MarkApplied, and deletes the undo records of patch.
func MarkUndone(s *store.Store, runID string, patch Patch) error {
	errs := []error{s.MarkPatchUnapplied(runID, patch.Path)}
	for _, included := range patch.Info.Includes {
		if ReadAppliedBy(included.Path) == runID {
			errs = append(errs, s.MarkPatchUnapplied(included.RunID, included.Path), os.Remove(included.Path+appliedBySuffix))
		}
	}
	for _, path := range ListUndoRecords(patch) {
		errs = append(errs, os.RemoveAll(path))
	}
	if err := os.Remove(patch.Path + appliedBySuffix); !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// UnmarkApplier is for a patch that the checkout no longer contains. If a later run applied it as part of its own
// patch, that one was removed too, so UnmarkApplier lists it as not applied.
func UnmarkApplier(s *store.Store, patch Patch) error {
	applierID := ReadAppliedBy(patch.Path)
	if applierID == "" {
		return nil
	}
	listed, err := s.Patches(applierID)
	for _, entry := range listed {
		err = errors.Join(err, s.MarkPatchUnapplied(applierID, entry.Path))
	}
	return errors.Join(err, os.Remove(patch.Path+appliedBySuffix))
}

// ReadAppliedBy returns the ID of the later run that applied the patch at path as part of its own, or "".
func ReadAppliedBy(path string) string { return readMarker(path + appliedBySuffix) }

// SaveBranch records that the patch at path was committed to branch, as commit.
func SaveBranch(path, branch, commit string) error {
	return errors.Join(textfile.WriteAtomic(path+branchSuffix, []byte(branch)), textfile.WriteAtomic(path+commitSuffix, []byte(commit)))
}

// ReadBranch returns the last branch that SaveBranch recorded for the patch at path, or "".
func ReadBranch(path string) string { return readMarker(path + branchSuffix) }

func readMarker(path string) string {
	text, _ := os.ReadFile(path) // most patches have no such file
	return string(text)
}

// NewUndoPath returns an unused path for the undo record of an apply of the patch at patchPath.
func NewUndoPath(patchPath string) string {
	return fmt.Sprintf("%s%s%020d", patchPath, undoSuffix, time.Now().UnixNano())
}

// ListUndoRecords returns the paths of the undo records of patches, oldest first.
func ListUndoRecords(patches ...Patch) (paths []string) {
	for _, patch := range patches {
		dir := filepath.Dir(patch.Path)
		entries, _ := os.ReadDir(dir) // an unreadable directory has no usable record
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), filepath.Base(patch.Path)+undoSuffix) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	return paths
}
