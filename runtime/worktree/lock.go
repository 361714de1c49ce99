package worktree

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"cli-bridge/lanes/fsutil"
)

const lockSuffix = ".lock"

// tryLock locks dir without blocking, and reports whether it succeeded. The operating system releases the
// lock when the process exits.
func tryLock(dir string) (unlock func(), isLocked bool) {
	unlock, _ = acquireLock(dir, (*flock.Flock).TryLock)
	return unlock, unlock != nil
}

// waitForLock locks dir. It blocks until the lock is free or ctx is cancelled.
func waitForLock(ctx context.Context, dir string) (unlock func(), err error) {
	return acquireLock(dir, func(lock *flock.Flock) (bool, error) { return lock.TryLockContext(ctx, 2*time.Millisecond) })
}

// acquireLock calls lockFile on the lock file next to dir. unlock is nil if another owner has the lock.
func acquireLock(dir string, lockFile func(*flock.Flock) (bool, error)) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	for {
		lock := flock.New(dir + lockSuffix)
		if taken, err := lockFile(lock); !taken {
			return nil, err
		}
		// removeLockedDir may have deleted the lock file after it was opened here.
		isCurrent, err := fsutil.IsLockCurrent(lock)
		if isCurrent {
			return func() { lock.Close() }, nil
		}
		lock.Close()
		if err != nil {
			return nil, err
		}
	}
}

// removeLockedDir deletes dir, which the caller has locked, and its lock file. It first deletes markerFile,
// whose presence marks dir as valid, so that an interrupted deletion is detected.
func removeLockedDir(dir, markerFile string) error {
	if err := removeFiles(filepath.Join(dir, markerFile)); err != nil {
		return err
	}
	if err := fsutil.RemoveAll(dir); err != nil {
		return err
	}
	_ = os.Remove(dir + lockSuffix) // Windows cannot delete an open file
	return nil
}
