package patchapply

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// File is a regular file or a symlink. For a symlink, Data is the target.
type File struct {
	Data         []byte
	IsSymlink    bool
	IsExecutable bool
	Perm         fs.FileMode
}

func (c fileState) toFile() *File {
	if !c.isFile() {
		return nil
	}
	return &File{Data: c.Data, IsSymlink: c.Kind == kindSymlink, IsExecutable: c.Executable, Perm: c.Perm}
}

// Edit is the transition of the file at Path from Old to New. Nil means that the file does not exist.
type Edit struct {
	Path     string
	Old, New *File
}

// ExcludePaths returns the patch without the files whose old or new path satisfies isExcluded.
func (p Patch) ExcludePaths(isExcluded func(path string) bool) Patch {
	return slices.DeleteFunc(slices.Clone(p), func(file *gitdiff.File) bool {
		return !file.IsNew && isExcluded(file.OldName) || !file.IsDelete && isExcluded(file.NewName)
	})
}

// ListCreated returns the paths at which the patch creates a file.
func (p Patch) ListCreated() (paths []string) {
	for _, file := range p {
		if file.IsNew || file.IsRename || file.IsCopy {
			paths = append(paths, file.NewName)
		}
	}
	return paths
}

// ListEdits returns the edits that patch makes to the base versions of existing files, ignoring later
// changes to them. A renamed file has its old Path. Edits that are already applied are omitted.
func (a *Applier) ListEdits(patch Patch, blobs map[string][]byte) (edits []Edit, err error) {
	for _, file := range patch {
		if file.IsNew || file.IsCopy {
			continue
		}
		current, err := a.readState(file.OldName)
		if err != nil {
			return nil, err
		}
		before := current
		if data, isKnown := blobs[file.OldOIDPrefix]; isKnown {
			before.Data = data
		}
		after, isClean := applyHunks(file, before)
		if file.IsDelete {
			after = fileState{}
		}
		if current.isFile() && (isClean || file.IsDelete) && !current.isEquivalent(after) {
			edits = append(edits, Edit{file.OldName, before.toFile(), after.toFile()})
		}
	}
	return edits, nil
}

// Contains reports whether the files in Root already contain every change of patch.
func (a *Applier) Contains(patch Patch, blobs map[string][]byte) (bool, error) {
	swaps, conflicts, err := a.planPatch(patch, blobs)
	return err == nil && len(swaps)+len(conflicts) == 0, err
}

// Result is the blob ID that Path has after a patch. Blob is "" if the patch does not specify one.
type Result struct{ Path, Blob string }

// ListResults returns a Result for each file of the patch. For a deletion, Blob consists of zeros.
func (p Patch) ListResults() (results []Result) {
	for _, file := range p {
		results = append(results, Result{cmp.Or(file.NewName, file.OldName), file.NewOIDPrefix})
	}
	return results
}
