package statcache

import (
	"io/fs"
	"os"
	"path/filepath"
)

// cursor caches the last directory that it verified not to be a symlink.
type cursor struct{ root, checkedDir string }

// statPath returns the metadata of path, relative to the root. Windows has no ctime, so a change that
// preserves size and mtime is not detected.
func (c *cursor) statPath(path string) (FileStat, error) {
	if dir, _ := Split(path); dir != c.checkedDir {
		if parent, err := c.statPath(dir); err != nil || !parent.Mode.IsDir() {
			return FileStat{}, fs.ErrNotExist
		}
		c.checkedDir = dir
	}
	info, err := os.Lstat(filepath.Join(c.root, path))
	if err != nil {
		return FileStat{}, err
	}
	modified := info.ModTime().UnixNano()
	return FileStat{Mode: info.Mode(), Size: info.Size(), Modified: modified, Changed: modified}, nil
}

func (c *cursor) close() {}
