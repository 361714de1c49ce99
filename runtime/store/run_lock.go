package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"cli-bridge/lanes/fsutil"
)

// RunLock marks a run as live. The operating system releases it when the process exits.
type RunLock struct {
	lock *flock.Flock
	// ScratchDir is the directory for files that the run needs only while it is live. The caller creates it.
	ScratchDir string
}

func (s *Store) getLockPath(id string) string { return filepath.Join(s.dir, "locks", id) }

// ErrRunLocked is returned by LockRun for a run that is live.
var ErrRunLocked = errors.New("the run is locked by a live process")

// LockRun marks run id as live until Release. It returns ErrRunLocked if the run is already live.
func (s *Store) LockRun(id string) (*RunLock, error) {
	// IsRunLocked holds the lock briefly, so retry before reporting a conflict.
	for range 20 {
		if runLock, err := s.tryLockRun(id); !errors.Is(err, ErrRunLocked) {
			return runLock, err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil, ErrRunLocked
}

func (s *Store) tryLockRun(id string) (*RunLock, error) {
	lock := flock.New(s.getLockPath(id))
	isLocked, err := lock.TryLock()
	if err != nil {
		return nil, s.explainWriteError(err)
	}
	if isLocked {
		isLocked, _ = fsutil.IsLockCurrent(lock)
	}
	if !isLocked {
		lock.Close()
		return nil, ErrRunLocked
	}
	return &RunLock{lock, filepath.Join(s.dir, "scratch", id)}, nil
}

// Release deletes the run's scratch and temporary directories, and unlocks the run.
func (l *RunLock) Release() {
	l.removeTempDir()
	_ = fsutil.RemoveAll(l.ScratchDir) // RemoveOrphanedScratch retries
	err := os.Remove(l.lock.Path())
	_ = l.lock.Close()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(l.lock.Path()) // Windows cannot delete an open file
	}
}

// IsRunLocked reports whether any process holds the lock of run id.
func (s *Store) IsRunLocked(id string) bool {
	probe := flock.New(s.getLockPath(id), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	isFree, err := probe.TryRLock()
	return err == nil && !isFree
}

var runIDPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^run_[0-9a-f]{12}$`) })

// RemoveOrphanedScratch deletes the scratch directories of runs whose process was killed.
func (s *Store) RemoveOrphanedScratch() {
	entries, _ := os.ReadDir(filepath.Join(s.dir, "scratch"))
	for _, entry := range entries {
		if !runIDPattern().MatchString(entry.Name()) { // the directory may contain the user's own files
			continue
		}
		if runLock, err := s.tryLockRun(entry.Name()); err == nil {
			runLock.Release()
		}
	}
}
