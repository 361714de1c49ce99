package patchapply

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// planPatch returns the swaps that apply patch, and the sorted paths that conflict. blobs is as in Apply.
func (a *Applier) planPatch(patch Patch, blobs map[string][]byte) (swaps []change, conflicts []string, err error) {
	changes, conflicts, err := a.computeChanges(patch, blobs)
	if err != nil {
		return nil, nil, err
	}
	swaps, mergeConflicts, err := a.planSwaps(changes)
	return swaps, sortUnique(conflicts, mergeConflicts), err
}

// sortUnique returns the paths of all lists, sorted and without duplicates.
func sortUnique(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// planSwaps merges changes with the current files. In each returned swap, Old is the current state.
// Deletions are ordered first, because they may free a path.
func (a *Applier) planSwaps(changes []change) (swaps []change, conflicts []string, err error) {
	currentKinds, findDeletedPath := map[string]fileKind{}, a.newDeletionLookup(changes)
	for _, c := range changes {
		current, err := a.readState(c.Path)
		if err != nil {
			return nil, nil, err
		}
		if current.isFile() && !c.Old.isFile() {
			switch old := findDeletedPath(c.Path); {
			case old == "":
			case path.Dir(old) == path.Dir(c.Path):
				current = fileState{} // the deletion precedes this swap
			default: // swaps rename only files, so the directory would keep its letter case
				conflicts = append(conflicts, c.Path)
				continue
			}
		}
		currentKinds[c.Path] = current.Kind
		if !current.isFile() {
			current = fileState{}
		}
		switch merged, isClean, err := a.mergeStates(c.Old, current, c.New); {
		case err != nil:
			return nil, nil, err
		case !isClean:
			conflicts = append(conflicts, c.Path)
		case !merged.isEquivalent(current):
			swaps = append(swaps, change{c.Path, current, merged})
		}
	}
	finalKinds := map[string]fileKind{}
	for _, swap := range swaps {
		finalKinds[swap.Path] = swap.New.Kind
	}
	swaps = slices.DeleteFunc(swaps, func(swap change) bool {
		isBlocked := swap.New.isFile() && !a.canCreate(swap.Path, currentKinds[swap.Path], finalKinds)
		if isBlocked {
			conflicts = append(conflicts, swap.Path)
		}
		return isBlocked
	})
	slices.SortStableFunc(swaps, func(x, y change) int { return cmp.Compare(x.New.Kind, y.New.Kind) })
	return swaps, conflicts, nil
}

// newDeletionLookup returns a function that maps a path to the path under which changes delete the same
// file, or to "". A case-insensitive file system treats Foo and foo as one file.
func (a *Applier) newDeletionLookup(changes []change) func(name string) string {
	deleted := map[string]fs.FileInfo{}
	for _, c := range changes {
		if c.Old.isFile() && !c.New.isFile() {
			deleted[c.Path], _ = a.Root.Lstat(c.Path) // os.SameFile returns false for nil
		}
	}
	return func(name string) string {
		file, _ := a.Root.Lstat(name)
		for old, info := range deleted {
			if os.SameFile(file, info) {
				return old
			}
		}
		return ""
	}
}

// canCreate reports whether a file can be created at name, whose type is now currentKind, after each path
// in finalKinds has the type given there.
func (a *Applier) canCreate(name string, currentKind fileKind, finalKinds map[string]fileKind) bool {
	isDeleted := func(name string) bool {
		finalKind, swapped := finalKinds[name]
		return swapped && finalKind == kindAbsent
	}
	for ancestor := range statcache.Ancestors(name) {
		if ancestor != name && finalKinds[ancestor] != kindAbsent {
			return false
		}
	}
	switch currentKind {
	case kindBlocked:
		blockingPath, err := a.findBlockingAncestor(name)
		return err == nil && isDeleted(blockingPath)
	case kindDirectory:
		err := fs.WalkDir(a.Root.FS(), name, func(descendant string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !isDeleted(descendant) {
				return fs.ErrExist
			}
			return err
		})
		return err == nil
	}
	return true
}

// mergeStates applies the change from base to theirs to ours. isClean is false if there is a conflict.
func (a *Applier) mergeStates(base, ours, theirs fileState) (merged fileState, isClean bool, err error) {
	// A patch against a commit has LF line endings, even if git converted the checkout's file to CRLF.
	if ours.hasLineEnding("\r\n") && base.hasLineEnding("\n") && !ours.isEquivalent(theirs) {
		base, theirs = base.withCRLF(), theirs.withCRLF()
	}
	switch {
	case ours.isEquivalent(theirs) || base.isEquivalent(theirs):
		return ours, true, nil
	case a.mergesAdditions && ours.Kind == kindRegular && theirs.Kind == kindRegular && base.Kind != kindRegular:
		base = fileState{Kind: kindRegular, Executable: ours.Executable}
	case ours.Kind != kindRegular || theirs.Kind != kindRegular || base.Kind != kindRegular:
		return theirs, ours.isEquivalent(base), nil
	}
	merged, isClean = ours, true
	switch {
	case ours.hasSameData(base):
		merged.Data = theirs.Data
	case !theirs.hasSameData(base) && !theirs.hasSameData(ours):
		merged.Data, isClean, err = a.MergeText(base.Data, ours.Data, theirs.Data)
	}
	if theirs.Executable != base.Executable && theirs.Executable != ours.Executable {
		merged.Executable, merged.Perm = theirs.Executable, ours.Perm&^0o111
		if merged.Executable {
			merged.Perm |= 0o100 | ours.Perm&0o044>>2 // grant execute permission to each class that has read permission
		}
	}
	return merged, isClean, err
}
