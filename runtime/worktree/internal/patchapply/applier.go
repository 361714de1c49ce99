// Package patchapply applies a patch atomically, with a three-way merge, to a directory that the user may
// be editing.
//
// A patch is converted to changes, which are merged with the current files to produce swaps. The new files
// are staged, and the swaps are written to a write-ahead log. Each swap then renames the old file to a
// backup path, verifies that it is the version that was merged, and renames the new file into place without
// overwriting. No step destroys a file, so recovery can determine the progress of an interrupted apply from
// the log and the staging directory.
package patchapply

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Applier applies patches to the directory Root. The caller must hold a lock on the directory.
type Applier struct {
	Root *os.Root
	// LogPath is the path of the write-ahead log, outside Root. The file exists only during an apply.
	LogPath string
	// MergeText is a three-way merge of file content. isClean is false if there is a conflict.
	MergeText TextMerger
	// BeforeApply, if set, is called with the changes that Apply is about to make. An error aborts the apply.
	BeforeApply func(Record) error
	// BeforeStep, if set, is called between any two writes to the disk. Tests use it to interrupt an apply.
	BeforeStep func()

	// mergesAdditions makes two regular files without a regular base merge as if the base were empty.
	mergesAdditions bool
}

// TextMerger merges the change from base to theirs into ours.
type TextMerger func(base, ours, theirs []byte) (merged []byte, isClean bool, err error)

func (a *Applier) callStepHook() {
	if a.BeforeStep != nil {
		a.BeforeStep()
	}
}

// fileKind is the type of the entry at a path. Its values are stored in the log.
type fileKind uint8

const (
	kindAbsent fileKind = iota
	kindRegular
	kindSymlink
	kindDirectory
	kindBlocked // a special file, or a path with an ancestor that is not a directory
)

// fileState is the type, mode and content of the entry at a path. It is stored as CBOR.
type fileState struct {
	Kind       fileKind
	Executable bool
	Perm       fs.FileMode // zero for the default
	Data       []byte
}

func (c fileState) isFile() bool { return c.Kind == kindRegular || c.Kind == kindSymlink }

func (c fileState) hasSameData(other fileState) bool {
	return c.Kind == other.Kind && bytes.Equal(c.Data, other.Data)
}

// isEquivalent compares the properties that git stores: type, content and executable bit.
func (c fileState) isEquivalent(other fileState) bool {
	return c.hasSameData(other) && c.Executable == other.Executable
}

// isIdentical is isEquivalent, and also compares the permissions.
func (c fileState) isIdentical(other fileState) bool {
	return c.isEquivalent(other) && c.Perm == other.Perm
}

// hasLineEnding reports whether c is text with at least one line, and with no line ending other than
// ending.
func (c fileState) hasLineEnding(ending string) bool {
	lines := bytes.Count(c.Data, []byte(ending))
	return c.Kind == kindRegular && lines > 0 && bytes.IndexByte(c.Data, 0) < 0 &&
		bytes.Count(c.Data, []byte("\n"))+bytes.Count(c.Data, []byte("\r")) == lines*len(ending)
}

// withCRLF returns c with CRLF line endings if it is text with only LF endings, and otherwise c.
func (c fileState) withCRLF() fileState {
	if c.hasLineEnding("\n") {
		c.Data = bytes.ReplaceAll(c.Data, []byte("\n"), []byte("\r\n"))
	}
	return c
}

// findBlockingAncestor returns the ancestor of name that exists and is not a directory, or "".
func (a *Applier) findBlockingAncestor(name string) (string, error) {
	for i, char := range name {
		if char != '/' {
			continue
		}
		switch info, err := a.Root.Lstat(name[:i]); {
		case errors.Is(err, fs.ErrNotExist):
			return "", nil
		case err != nil:
			return "", err
		case !info.IsDir():
			return name[:i], nil
		}
	}
	return "", nil
}

// readState returns the state of the entry name. It does not follow symlinks.
func (a *Applier) readState(name string) (fileState, error) {
	if blockingPath, err := a.findBlockingAncestor(name); err != nil || blockingPath != "" {
		return fileState{Kind: kindBlocked}, err
	}
	switch info, err := a.Root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return fileState{}, nil
	case err != nil:
		return fileState{}, err
	case info.IsDir():
		return fileState{Kind: kindDirectory}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := a.Root.Readlink(name)
		return fileState{Kind: kindSymlink, Data: []byte(target)}, err
	case info.Mode().IsRegular():
		data, err := a.Root.ReadFile(name)
		return fileState{Kind: kindRegular, Executable: info.Mode()&0o100 != 0, Perm: info.Mode().Perm(), Data: data}, err
	}
	return fileState{Kind: kindBlocked}, nil
}

// createFile creates the file or symlink name, which must not exist, from c.
func (a *Applier) createFile(name string, c fileState) error {
	if c.Kind == kindSymlink {
		return a.Root.Symlink(string(c.Data), name)
	}
	perm := fs.FileMode(0o666)
	if c.Executable {
		perm = 0o777
	}
	file, err := a.Root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if c.Perm != 0 {
		err = file.Chmod(c.Perm)
	}
	if err == nil {
		_, err = file.Write(c.Data)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// moveIntoPlace renames stagedPath to name, and creates its parent directories. It replaces only a tree of
// empty directories, and otherwise fails with fs.ErrExist.
func (a *Applier) moveIntoPlace(stagedPath, name string) error {
	blockingPath, err := a.findBlockingAncestor(name)
	if err != nil {
		return err
	}
	if blockingPath != "" {
		return fs.ErrExist
	}
	if err := a.Root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	a.removeEmptyTree(name)
	a.callStepHook()
	return renameNoReplace(a.Root, stagedPath, name)
}

// removeEmptyTree removes the directory name if it contains only directories, recursively.
func (a *Applier) removeEmptyTree(name string) {
	if info, err := a.Root.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	names, _ := statcache.ListNames(path.Join(a.Root.Name(), name))
	for _, child := range names {
		a.removeEmptyTree(path.Join(name, child))
	}
	a.removeEmptyDir(name)
}

// removeEmptyDir removes name if it is an empty directory.
func (a *Applier) removeEmptyDir(name string) {
	if current, err := a.readState(name); err == nil && current.Kind == kindDirectory {
		_ = a.Root.Remove(name)
	}
}

// IsSafePath reports whether a patch may write to name: a clean relative path that stays inside the
// directory, and has no element that any file system treats as .git.
func IsSafePath(name string) bool {
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		normalized, _, _ := strings.Cut(part, ":")
		normalized = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) { // HFS+ ignores format characters
				return -1
			}
			return unicode.ToLower(r)
		}, strings.TrimRight(normalized, ". "))
		if normalized == ".git" || normalized == "git~1" || part == ".." {
			return false
		}
	}
	return name != "." && name == path.Clean(name) && !path.IsAbs(name)
}
