package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// State contains neither the dependencies that a builder installed, nor its commits and stashes. They are
// moved out of the tree of an unfinished run, and into the tree of the resumed run.

// unversionedIndex describes a saved directory, in which Dirs[i] is stored under the name i. It is stored
// as CBOR.
type unversionedIndex struct {
	Root string // the tree's root, which installed scripts may contain
	Dirs []string
}

func (t *Tree) getUnversionedDir(parentDir string) string {
	return filepath.Join(parentDir, t.Sources())
}

// SaveUnversioned moves into parentDir the tree's .git directory, if a lane has updated its refs, and the
// dependency directories that a gate would use. Afterwards only Close may be called.
func (t *Tree) SaveUnversioned(ctx context.Context, parentDir string) error {
	current, err := t.dir.scanFiles(t.dir.listing)
	if err != nil {
		return err
	}
	saved, dir := unversionedIndex{Root: t.Root}, t.getUnversionedDir(parentDir)
	if saved.Dirs, err = t.listInstalledDirs(ctx, current); err != nil {
		return err
	}
	if len(current.FilterByDir(".git/logs")) > 0 {
		saved.Dirs = append(saved.Dirs, ".git")
	}
	if saved.Dirs == nil {
		return nil
	}
	if err := errors.Join(fsutil.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	for index, savedDir := range saved.Dirs {
		if err := os.Rename(filepath.Join(t.Root, savedDir), filepath.Join(dir, strconv.Itoa(index))); err != nil {
			return err
		}
	}
	return statefile.Save(filepath.Join(dir, indexName), saved)
}

// listInstalledDirs returns the changed dependency directories, if the diff changes a manifest.
func (t *Tree) listInstalledDirs(ctx context.Context, current statcache.Listing) (dirs []string, err error) {
	sources := t.Sources()
	changed, err := t.shadow.git().listChangedPaths(ctx, t.Base, sources)
	if err != nil || !slices.ContainsFunc(changed, isManifest) {
		return nil, err
	}
	sourcePaths, err := t.shadow.git().listTreePaths(ctx, sources)
	for dir := range findDependencyDirs(current) {
		containsSources := slices.ContainsFunc(sourcePaths, func(path string) bool { return statcache.IsWithin(dir, path) })
		if !containsSources && !slices.Equal(current.FilterByDir(dir), t.gates.baseline.FilterByDir(dir)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// RestoreUnversioned moves back the directories that SaveUnversioned saved in parentDir for the current
// State. It does nothing if there are none, or if they belong to a tree with another Root.
func (t *Tree) RestoreUnversioned(parentDir string) error {
	var saved unversionedIndex
	dir := t.getUnversionedDir(parentDir)
	err := statefile.Load(filepath.Join(dir, indexName), &saved)
	if errors.Is(err, fs.ErrNotExist) || err == nil && saved.Root != t.Root {
		return nil
	}
	if err != nil {
		return err
	}
	if err := errors.Join(removeFiles(filepath.Join(dir, indexName)), t.dir.removePaths(saved.Dirs)); err != nil {
		return err
	}
	for index, savedDir := range saved.Dirs {
		path := filepath.Join(t.Root, savedDir)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.Rename(filepath.Join(dir, strconv.Itoa(index)), path)); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(dir), t.dir.rescan())
}
