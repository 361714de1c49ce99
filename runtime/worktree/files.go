package worktree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// getModTime returns the mtime of path, or the zero time if it does not exist.
func getModTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func pathExists(path string) bool { return !getModTime(path).IsZero() }

// removeFiles deletes paths. A missing file is not an error.
func removeFiles(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// linkOrCopy hard-links from to to, or copies it if that fails. It does nothing if to exists.
func linkOrCopy(from, to string) error {
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	if _, err := os.Lstat(to); err == nil {
		return nil
	}
	return copyFile(from, to) // for example across file systems
}

// copyFile copies a file atomically and preserves its mtime, which git uses to detect racy entries in an
// index.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(to), "tmp_copy_*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, source)
	if err := errors.Join(err, partial.Close(), os.Chtimes(partial.Name(), time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return os.Rename(partial.Name(), to)
}
