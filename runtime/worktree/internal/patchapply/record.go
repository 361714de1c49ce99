package patchapply

import (
	"io/fs"
	"slices"
)

// Record describes the changes of one apply completely, so that Undo needs no other data. It is stored as
// CBOR.
type Record struct {
	Root    string
	Changes []change
	// Renames maps the new path of each renamed file to its old path.
	Renames map[string]string
	// CreatedDirs are the directories that Undo removes if it leaves them empty.
	CreatedDirs []string
	// DirModes has the mode of each directory that the apply may have removed.
	DirModes map[string]fs.FileMode
}

// newRecord returns the record of log, which applies patch and has not been executed yet.
func (a *Applier) newRecord(log *applyLog, patch Patch) Record {
	record := Record{Root: log.Root, Changes: log.Swaps, Renames: map[string]string{}, CreatedDirs: sortUnique(log.CreatedDirs), DirModes: map[string]fs.FileMode{}}
	for _, file := range patch {
		if file.IsRename {
			record.Renames[file.NewName] = file.OldName
		}
	}
	dirs := slices.Clone(log.EmptiedDirs)
	for _, swap := range log.Swaps {
		if info, err := a.Root.Lstat(swap.Path); err != nil || !info.IsDir() {
			continue
		}
		_ = fs.WalkDir(a.Root.FS(), swap.Path, func(name string, _ fs.DirEntry, _ error) error { // canCreate has read the same directories
			dirs = append(dirs, name)
			return nil
		})
	}
	for _, dir := range sortUnique(dirs) {
		if info, err := a.Root.Lstat(dir); err == nil && info.IsDir() {
			record.DirModes[dir] = info.Mode()
		}
	}
	return record
}

// ListEdits returns the record's changes.
func (r Record) ListEdits() []Edit {
	edits := make([]Edit, len(r.Changes))
	for i, c := range r.Changes {
		edits[i] = Edit{c.Path, c.Old.toFile(), c.New.toFile()}
	}
	return edits
}

// listPaths returns the sorted paths of changes.
func listPaths(changes []change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return sortUnique(paths)
}
