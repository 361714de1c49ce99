package fsutil

import (
	"os"

	"github.com/gofrs/flock"
)

// IsLockCurrent reports whether the file that lock has locked is still the file at its path. It is
// false if the previous owner deleted the file between the caller's open and its lock: the lock then
// excludes no other process, and must be closed. An error means that the open file cannot be examined.
func IsLockCurrent(lock *flock.Flock) (bool, error) {
	lockedInfo, err := lock.Stat()
	if err != nil {
		return false, err
	}
	pathInfo, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(lockedInfo, pathInfo), nil
}
