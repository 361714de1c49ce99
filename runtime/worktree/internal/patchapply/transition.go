package patchapply

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Transition is one file of a patch with its complete content before and after. Old is nil for a new file,
// and New for a deleted one. The paths differ only for a rename or a copy.
type Transition struct {
	OldPath, NewPath string
	Old, New         *File
	IsRename         bool
}

// ListTransitions returns the transitions of the patch. If blobs, which is as in [Applier.Apply], lacks the
// base of a file, it is derived from files, which maps paths to their versions with or without the patch.
// unresolved lists the paths for which that fails.
func (p Patch) ListTransitions(blobs map[string][]byte, files map[string]*File) (transitions []Transition, unresolved []string, err error) {
	return p.resolve(blobs, func(path string) (fileState, error) { return files[path].toState(), nil })
}

// resolve is ListTransitions with a function that reads the files.
func (p Patch) resolve(blobs map[string][]byte, readState func(path string) (fileState, error)) (transitions []Transition, unresolved []string, err error) {
	indexByPath := map[string]int{}
	for _, file := range p {
		t := Transition{OldPath: cmp.Or(file.OldName, file.NewName), NewPath: cmp.Or(file.NewName, file.OldName), IsRename: file.IsRename}
		current, err := readState(t.NewPath)
		if err == nil && !current.isFile() {
			current, err = readState(t.OldPath)
		}
		if err != nil {
			return nil, nil, err
		}
		before, after, isResolved := resolveVersions(file, blobs, current)
		if !isResolved {
			unresolved = append(unresolved, t.OldPath)
			continue
		}
		if !file.IsNew {
			t.Old = before.toFile()
		}
		if !file.IsDelete {
			t.New = after.toFile()
		}
		switch index, isDuplicate := indexByPath[t.NewPath]; {
		case !isDuplicate:
			indexByPath[t.NewPath], transitions = len(transitions), append(transitions, t)
		case file.IsNew && transitions[index].New == nil: // git writes a change of type as a deletion and a creation
			transitions[index].New = t.New
		default:
			return nil, nil, fmt.Errorf("invalid patch: %s is changed more than once", t.NewPath)
		}
	}
	return transitions, unresolved, nil
}

// resolveVersions returns the versions before and after file. If blobs lacks the first, it derives both
// from current, in which file may or may not be applied.
func resolveVersions(file *gitdiff.File, blobs map[string][]byte, current fileState) (before, after fileState, isResolved bool) {
	base, isKnown := blobs[file.OldOIDPrefix]
	switch {
	case isKnown || file.IsNew:
	case file.IsDelete:
		base, _ = applyAtOffsets(reverseFile(file), nil)
		if file.OldOIDPrefix != "" && !hasBlobID(base, file.OldOIDPrefix) {
			return before, after, false
		}
	case !current.isFile():
		return before, after, false
	default:
		return deriveVersions(file, current)
	}
	before = fileState{Kind: kindRegular, Data: base}.withMode(file.OldMode)
	after, isResolved = applyHunks(file, before)
	return before, after, isResolved
}

// deriveVersions returns the versions before and after file, one of which has the content of current. It
// fails unless the blob IDs or the hunks of file determine which.
func deriveVersions(file *gitdiff.File, current fileState) (before, after fileState, isResolved bool) {
	current.Perm = 0
	before = current.withMode(file.OldMode)
	after = before.withMode(file.NewMode)
	if !file.IsBinary && len(file.TextFragments) == 0 { // a pure rename or mode change
		return before, after, true
	}
	patched, canApply := applyAtOffsets(file, current.Data)
	reverted, canRevert := applyAtOffsets(reverseFile(file), current.Data)
	switch {
	case hasBlobID(current.Data, file.OldOIDPrefix):
		canRevert = false
	case hasBlobID(current.Data, file.NewOIDPrefix):
		canApply = false
	case file.IsBinary: // a binary hunk has no context, so it applies to any content
		return before, after, false
	}
	if canApply {
		after.Data = patched
	} else {
		before.Data = reverted
	}
	return before, after, canApply != canRevert
}

// hasBlobID reports whether the git object ID of data starts with idPrefix, in either object format.
func hasBlobID(data []byte, idPrefix string) bool {
	object := append(fmt.Appendf(nil, "blob %d\x00", len(data)), data...)
	return idPrefix != "" &&
		(strings.HasPrefix(fmt.Sprintf("%x", sha1.Sum(object)), idPrefix) || strings.HasPrefix(fmt.Sprintf("%x", sha256.Sum256(object)), idPrefix))
}

// reverseFile returns a file whose hunks reverse those of file.
func reverseFile(file *gitdiff.File) *gitdiff.File {
	reversed := &gitdiff.File{IsBinary: file.IsBinary, BinaryFragment: file.ReverseBinaryFragment}
	for _, hunk := range file.TextFragments {
		lines := slices.Clone(hunk.Lines)
		for i, line := range lines {
			switch line.Op {
			case gitdiff.OpAdd:
				lines[i].Op = gitdiff.OpDelete
			case gitdiff.OpDelete:
				lines[i].Op = gitdiff.OpAdd
			case gitdiff.OpContext:
			}
		}
		reversed.TextFragments = append(reversed.TextFragments, &gitdiff.TextFragment{OldPosition: hunk.NewPosition, TrailingContext: hunk.TrailingContext, Lines: lines})
	}
	return reversed
}

// applyAtOffsets applies each hunk of file to data at the matching position that is closest to its line
// number. A hunk without trailing context matches only at the end of data.
func applyAtOffsets(file *gitdiff.File, data []byte) (result []byte, isClean bool) {
	if file.IsBinary {
		var patched bytes.Buffer
		err := gitdiff.Apply(&patched, bytes.NewReader(data), file)
		return patched.Bytes(), err == nil
	}
	lines := slices.Collect(strings.Lines(string(data)))
	var resultLines []string
	nextLine, offset := 0, 0
	for _, hunk := range file.TextFragments {
		var oldLines, newLines []string
		for _, line := range hunk.Lines {
			if line.Old() {
				oldLines = append(oldLines, line.Line)
			}
			if line.New() {
				newLines = append(newLines, line.Line)
			}
		}
		declared, first, last := max(int(hunk.OldPosition)-1, 0), nextLine, len(lines)-len(oldLines)
		if hunk.TrailingContext == 0 {
			first = max(first, last)
		}
		if declared == 0 && (len(hunk.Lines) == 0 || hunk.Lines[0].Op != gitdiff.OpContext) { // anchored to the start
			last = min(last, 0)
		}
		start := findClosestMatch(lines, oldLines, first, last, declared+offset)
		if start < 0 {
			return nil, false
		}
		resultLines = append(append(resultLines, lines[nextLine:start]...), newLines...)
		nextLine, offset = start+len(oldLines), start-declared
	}
	return []byte(strings.Join(append(resultLines, lines[nextLine:]...), "")), true
}

// findClosestMatch returns the index between first and last, closest to expected, at which lines contains
// pattern, or -1.
func findClosestMatch(lines, pattern []string, first, last, expected int) int {
	closest := -1
	for index := first; index <= last; index++ {
		isCloser := closest < 0 || index-expected < expected-closest
		if isCloser && slices.Equal(lines[index:index+len(pattern)], pattern) {
			closest = index
		}
	}
	return closest
}

// MergeFiles merges the change from base to theirs into ours. Nil is an absent file. isClean is false if
// there is a conflict.
func MergeFiles(base, ours, theirs *File, mergeText TextMerger) (merged *File, isClean bool, err error) {
	state, isClean, err := (&Applier{MergeText: mergeText}).mergeStates(base.toState(), ours.toState(), theirs.toState())
	return state.toFile(), isClean, err
}

// IsEquivalent reports whether f and other, which may be nil, have the same type, content and executable bit.
func (f *File) IsEquivalent(other *File) bool { return f.toState().isEquivalent(other.toState()) }

func (f *File) toState() fileState {
	switch {
	case f == nil:
		return fileState{}
	case f.IsSymlink:
		return fileState{Kind: kindSymlink, Data: f.Data}
	}
	return fileState{Kind: kindRegular, Executable: f.IsExecutable, Perm: f.Perm, Data: f.Data}
}
