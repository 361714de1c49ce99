package patchapply

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Patch is a parsed patch in git's format.
type Patch []*gitdiff.File

// The git modes of a symlink and a submodule.
const (
	gitSymlink   = 0o120000
	gitSubmodule = 0o160000
)

// Parse parses a patch in git's format. Blank text is an empty patch. A change to a submodule's commit is
// an error.
func Parse(text string) (Patch, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(text))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot parse the patch: %w", err)
	case len(files) == 0 && strings.TrimSpace(text) != "":
		return nil, errors.New("cannot parse the patch: no file changes found; expected the output of git diff")
	}
	for _, file := range files {
		if file.OldMode == gitSubmodule || file.NewMode == gitSubmodule {
			return nil, fmt.Errorf("the patch changes the commit of submodule %s, which is not supported; apply it with git", cmp.Or(file.NewName, file.OldName))
		}
	}
	return files, nil
}

// Paths returns the old and new paths of every file in the patch, sorted and without duplicates.
func (p Patch) Paths() (paths []string) {
	for _, file := range p {
		if !file.IsNew {
			paths = append(paths, file.OldName)
		}
		if !file.IsDelete {
			paths = append(paths, file.NewName)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Blobs returns the blob IDs of the base versions of the patch's files.
func (p Patch) Blobs() (ids []string) {
	for _, file := range p {
		if id := file.OldOIDPrefix; !file.IsNew && id != "" && strings.Trim(id, "0123456789abcdef") == "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// change is the transition of one path from Old to New. It is stored as CBOR.
type change struct {
	Path     string
	Old, New fileState
}

// computeChanges returns the state of each path before and after patch. conflicts lists the files whose
// hunks do not apply.
func (a *Applier) computeChanges(patch Patch, blobs map[string][]byte) (changes []change, conflicts []string, err error) {
	indexByPath := map[string]int{}
	for _, file := range patch {
		parts, isClean, err := a.computeFileChanges(file, blobs)
		if err != nil {
			return nil, nil, err
		}
		if !isClean {
			conflicts = append(conflicts, cmp.Or(file.OldName, file.NewName))
		}
		for _, part := range parts {
			switch i, isDuplicate := indexByPath[part.Path]; {
			case !isDuplicate:
				indexByPath[part.Path], changes = len(changes), append(changes, part)
			case changes[i].New.isEquivalent(part.Old): // git writes a change of type as a deletion and a creation
				changes[i].New = part.New
			default:
				return nil, nil, fmt.Errorf("invalid patch: %s is changed more than once", part.Path)
			}
		}
	}
	return changes, conflicts, nil
}

// computeFileChanges returns the changes for one file of a patch: two for a rename, and none if it is
// already applied.
func (a *Applier) computeFileChanges(file *gitdiff.File, blobs map[string][]byte) (changes []change, isClean bool, err error) {
	var current, before fileState
	if !file.IsNew {
		if current, err = a.readState(file.OldName); err != nil {
			return nil, false, err
		}
		// Use the current file as the base if the base blob is unavailable: for a pure rename or mode change, or a
		// patch from another repository.
		before = current
		if data, isKnown := blobs[file.OldOIDPrefix]; isKnown {
			before = fileState{Kind: kindRegular, Data: data}
		} else if !current.isFile() {
			moved, err := a.readState(cmp.Or(file.NewName, file.OldName))
			return nil, file.IsDelete || file.IsRename && len(file.TextFragments) == 0 && moved.isFile(), err
		}
		before = before.withMode(file.OldMode)
	}
	after, isClean := applyHunks(file, before)
	switch {
	case !isClean:
		return nil, false, nil
	case file.IsDelete:
		return []change{{file.OldName, before, fileState{}}}, true, nil
	case file.IsCopy:
		return []change{{Path: file.NewName, New: after}}, true, nil
	case file.IsRename && current.isFile(): // carry the user's edits over to the new path
		after, isClean, err = a.mergeStates(before, current, after)
		return []change{{file.OldName, current, fileState{}}, {Path: file.NewName, New: after}}, isClean, err
	}
	return []change{{file.NewName, before, after}}, true, nil
}

// applyHunks returns before with the hunks and the mode of file applied, and whether the hunks matched.
func applyHunks(file *gitdiff.File, before fileState) (after fileState, isClean bool) {
	var data bytes.Buffer
	err := gitdiff.Apply(&data, bytes.NewReader(before.Data), file)
	after = fileState{Kind: cmp.Or(before.Kind, kindRegular), Executable: before.Executable, Data: data.Bytes()}
	return after.withMode(file.NewMode), err == nil
}

// withMode returns c with the type and executable bit of the git mode. Mode 0 changes nothing.
func (c fileState) withMode(mode fs.FileMode) fileState {
	switch mode {
	case 0:
	case gitSymlink:
		c.Kind, c.Executable = kindSymlink, false
	default:
		c.Kind, c.Executable = kindRegular, mode&0o100 != 0
	}
	return c
}
