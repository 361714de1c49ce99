//go:build unix

package statcache

import (
	"cmp"
	"io/fs"

	"golang.org/x/sys/unix"
)

// cursor keeps the ancestor directories of the last path open, so that the kernel resolves only one path
// element for each file.
type cursor struct {
	root     string
	openDirs []openDir
}

type openDir struct {
	path string
	fd   int
}

// statPath returns the metadata of path, relative to the root. It fails if an ancestor is a symlink.
func (c *cursor) statPath(path string) (FileStat, error) {
	dir, name := Split(path)
	fd, err := c.enterDir(dir)
	if err != nil {
		return FileStat{}, err
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(fd, cmp.Or(name, "."), &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return FileStat{}, err
	}
	mode := fs.FileMode(stat.Mode) & fs.ModePerm
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	if stat.Mode&unix.S_ISGID != 0 { // a new directory inherits this bit
		mode |= fs.ModeSetgid
	}
	return FileStat{Mode: mode, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}, nil
}

// enterDir returns a descriptor of dir. It closes the open directories that are not ancestors of dir.
func (c *cursor) enterDir(dir string) (fd int, err error) {
	for len(c.openDirs) > 0 {
		last := c.openDirs[len(c.openDirs)-1]
		if last.path == dir {
			return last.fd, nil
		}
		if IsWithin(last.path, dir) {
			break
		}
		c.closeInnermost()
	}
	from, name := unix.AT_FDCWD, c.root
	if dir != "" {
		var parent string
		parent, name = Split(dir)
		if from, err = c.enterDir(parent); err != nil {
			return 0, err
		}
	}
	fd, err = unix.Openat(from, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	c.openDirs = append(c.openDirs, openDir{dir, fd})
	return fd, nil
}

func (c *cursor) closeInnermost() {
	last := len(c.openDirs) - 1
	_ = unix.Close(c.openDirs[last].fd)
	c.openDirs = c.openDirs[:last]
}

func (c *cursor) close() {
	for len(c.openDirs) > 0 {
		c.closeInnermost()
	}
}
