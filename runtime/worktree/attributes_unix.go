//go:build linux || darwin

package worktree

import (
	"strings"

	"golang.org/x/sys/unix"
)

// removeExtendedAttributes removes the extended attributes and ACLs of dir, except security labels. Errors
// are ignored, because some file systems support neither.
func removeExtendedAttributes(dir string) {
	size, _ := unix.Llistxattr(dir, nil)
	if size <= 0 {
		return
	}
	names := make([]byte, size)
	_, _ = unix.Llistxattr(dir, names)
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name != "" && !strings.HasPrefix(name, "security.") {
			_ = unix.Lremovexattr(dir, name)
		}
	}
}
