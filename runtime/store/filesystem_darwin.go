package store

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// detectNetworkFS returns the type of the file system of path, or "" if it is local.
// path need not exist yet.
func detectNetworkFS(path string) string {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil && unix.Statfs(filepath.Dir(path), &stat) != nil {
		return ""
	}
	// A FUSE mount can set MNT_LOCAL by an option.
	if name := unix.ByteSliceToString(stat.Fstypename[:]); stat.Flags&unix.MNT_LOCAL == 0 || strings.Contains(name, "fuse") {
		return name
	}
	return ""
}
