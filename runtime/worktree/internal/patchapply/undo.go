package patchapply

import (
	"io/fs"
	"maps"
	"slices"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Undo reverses the applies of records, which are ordered oldest first, in one atomic step, and keeps later
// edits. It returns the paths that it changed. If conflicts is not empty, nothing was changed.
func (a *Applier) Undo(records []Record) (changed, conflicts []string, err error) {
	swaps, conflicts, err := a.planUndo(records)
	if err != nil || len(conflicts) > 0 || len(swaps) == 0 {
		return nil, conflicts, err
	}
	log := a.newLog(swaps, "")
	log.EmptiedDirs = nil
	dirModes := map[string]fs.FileMode{}
	for _, record := range slices.Backward(records) {
		log.EmptiedDirs = append(log.EmptiedDirs, record.CreatedDirs...)
		for _, dir := range record.CreatedDirs {
			delete(dirModes, dir)
		}
		maps.Copy(dirModes, record.DirModes)
	}
	maps.DeleteFunc(dirModes, func(dir string, _ fs.FileMode) bool { // the user may have set the mode of an existing directory
		current, _ := a.readState(dir)
		return current.Kind == kindDirectory
	})
	if conflicts, err = a.execute(log); err != nil || len(conflicts) > 0 {
		return nil, conflicts, err
	}
	a.restoreDirs(dirModes)
	return listPaths(swaps), nil, nil
}

// IsUndone reports whether the files in Root contain none of the changes of record.
func (a *Applier) IsUndone(record Record) (bool, error) {
	swaps, conflicts, err := a.planUndo([]Record{record})
	return err == nil && len(swaps)+len(conflicts) == 0, err
}

// restoreDirs creates each missing directory of dirModes, and sets its mode. It ignores errors, because the
// files are already restored.
func (a *Applier) restoreDirs(dirModes map[string]fs.FileMode) {
	for _, dir := range slices.Sorted(maps.Keys(dirModes)) {
		switch current, _ := a.readState(dir); current.Kind {
		case kindAbsent:
			_ = a.Root.Mkdir(dir, 0o700)
			_ = a.Root.Chmod(dir, dirModes[dir])
		case kindDirectory:
			_ = a.Root.Chmod(dir, dirModes[dir])
		default:
		}
	}
}

// planUndo returns the swaps that reverse records, and the sorted paths that conflict.
func (a *Applier) planUndo(records []Record) (swaps []change, conflicts []string, err error) {
	combined, isCombinable, err := a.combineRecords(records)
	if err != nil {
		return nil, nil, err
	}
	current, err := a.readAppliedStates(combined.Changes)
	if err != nil {
		return nil, nil, err
	}
	target, conflicts, err := a.revertRecords(current, records)
	// A file that is already in its original state conflicts with the reversal of a later apply alone.
	if err == nil && len(conflicts) > 0 && len(records) > 1 && isCombinable {
		target, conflicts, err = a.revertRecords(current, []Record{combined})
	}
	if err != nil {
		return nil, nil, err
	}
	var changes []change
	for _, c := range combined.Changes {
		changes = append(changes, change{c.Path, current[c.Path], target[c.Path]})
	}
	swaps, blocked, err := a.planSwaps(changes)
	for i, swap := range swaps {
		if swap.New.isEquivalent(target[swap.Path]) {
			swaps[i].New = target[swap.Path] // a merge derives the permissions from the executable bit
		}
	}
	return swaps, sortUnique(conflicts, blocked), err
}

// combineRecords returns one record with the net change of each path of records. isCombinable is false if
// an edit between two of the applies conflicts with the reversal of the earlier one.
func (a *Applier) combineRecords(records []Record) (combined Record, isCombinable bool, err error) {
	combined.Renames, isCombinable = map[string]string{}, true
	indexByPath := map[string]int{}
	for _, record := range records {
		maps.Copy(combined.Renames, record.Renames)
		for _, c := range record.Changes {
			index, isDuplicate := indexByPath[c.Path]
			if !isDuplicate {
				indexByPath[c.Path], combined.Changes = len(combined.Changes), append(combined.Changes, c)
				continue
			}
			original, isClean, err := a.revertChange(combined.Changes[index], c.Old)
			if err != nil {
				return combined, false, err
			}
			isCombinable = isCombinable && isClean
			combined.Changes[index] = change{c.Path, original, c.New}
		}
	}
	return combined, isCombinable, nil
}

// readAppliedStates returns the current file at each path of changes, which were applied earlier. Any other
// type of entry counts as absent, and so does the old name of a file that was renamed to another letter case.
func (a *Applier) readAppliedStates(changes []change) (map[string]fileState, error) {
	reversed := make([]change, len(changes))
	for i, c := range changes {
		reversed[i] = change{c.Path, c.New, c.Old}
	}
	findCreatedPath := a.newDeletionLookup(reversed)
	states := map[string]fileState{}
	for _, c := range changes {
		current, err := a.readState(c.Path)
		if err != nil {
			return nil, err
		}
		if current.isFile() && (c.New.isFile() || findCreatedPath(c.Path) == "") {
			states[c.Path] = current
		}
	}
	return states, nil
}

// revertRecords returns the files of current, by path, after the reversal of records, newest first.
func (a *Applier) revertRecords(current map[string]fileState, records []Record) (target map[string]fileState, conflicts []string, err error) {
	target = maps.Clone(current)
	for _, record := range slices.Backward(records) {
		changes := map[string]change{}
		for _, c := range record.Changes {
			changes[c.Path] = c
		}
		for newPath, oldPath := range record.Renames { // later edits of a renamed file move back with it
			created, deleted := changes[newPath], changes[oldPath]
			isRecorded := created.New.isFile() && !created.Old.isFile() && deleted.Old.isFile() && !deleted.New.isFile()
			if !isRecorded || target[newPath].isFile() == target[oldPath].isFile() {
				continue
			}
			file := target[newPath]
			if !file.isFile() { // it already has its old path
				file = target[oldPath]
			}
			reverted, isClean, err := a.revertChange(change{oldPath, deleted.Old, created.New}, file)
			if err != nil {
				return nil, nil, err
			}
			if isClean {
				target[oldPath], target[newPath] = reverted, fileState{}
				delete(changes, oldPath)
			}
		}
		for path, c := range changes {
			reverted, isClean, err := a.revertChange(c, target[path])
			if err != nil {
				return nil, nil, err
			}
			if !isClean {
				conflicts = append(conflicts, path)
				continue
			}
			target[path] = reverted
		}
	}
	return target, conflicts, nil
}

// revertChange returns current without the change c. It restores the exact permissions, unless they were
// changed after c.
func (a *Applier) revertChange(c change, current fileState) (reverted fileState, isClean bool, err error) {
	reverted, isClean, err = a.mergeStates(c.New, current, c.Old)
	if reverted.Kind == kindRegular && c.Old.Perm != 0 && current.Perm == c.New.Perm {
		reverted.Perm = c.Old.Perm
	}
	return reverted, isClean, err
}

// InferRecord returns the record that an apply of patch would have produced, for a patch that was applied
// without one. blobs and keptDir are as in Apply. conflicts lists the files whose base version is neither in
// blobs nor derivable from the current file.
func (a *Applier) InferRecord(patch Patch, blobs map[string][]byte, keptDir string) (record Record, conflicts []string, err error) {
	transitions, conflicts, err := patch.resolve(blobs, a.readState)
	record = Record{Root: a.Root.Name(), Renames: map[string]string{}}
	for _, t := range transitions {
		if t.OldPath == t.NewPath {
			record.Changes = append(record.Changes, change{t.NewPath, t.Old.toState(), t.New.toState()})
		} else {
			record.Changes = append(record.Changes, change{Path: t.NewPath, New: t.New.toState()})
		}
		if t.IsRename {
			record.Changes = append(record.Changes, change{Path: t.OldPath, Old: t.Old.toState()})
			record.Renames[t.NewPath] = t.OldPath
		}
		parent, _ := statcache.Split(t.NewPath)
		for dir := range statcache.Ancestors(parent) {
			if !statcache.IsWithin(dir, keptDir) {
				record.CreatedDirs = append(record.CreatedDirs, dir)
			}
		}
	}
	return record, conflicts, err
}
