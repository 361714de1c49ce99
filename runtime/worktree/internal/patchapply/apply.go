package patchapply

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// applyLog is the write-ahead record of an apply in progress. It is stored as CBOR.
type applyLog struct {
	Root       string
	StagingDir string `cbor:"Staging"` // inside Root, so that renames stay on one file system
	// Round is 0 for the patch itself. Each later round recovers from an interrupted one, and is never rolled
	// back.
	Round int
	Swaps []change
	// EmptiedDirs are the directories that the swaps may leave empty.
	EmptiedDirs []string `cbor:"Emptied"`
	// CreatedDirs are the directories that the swaps create.
	CreatedDirs []string `cbor:"Made"`
}

// getStagedPath returns the path at which the new file of a swap is staged.
func (log *applyLog) getStagedPath(swap int) string {
	return fmt.Sprintf("%s/%d-%d.new", log.StagingDir, log.Round, swap)
}

// getBackupPath returns the path to which the old file of a swap is moved.
func (log *applyLog) getBackupPath(swap int) string {
	return fmt.Sprintf("%s/%d-%d.old", log.StagingDir, log.Round, swap)
}

// concurrentEditError reports that another process changed a file after it was merged.
type concurrentEditError struct{ path string }

func (e *concurrentEditError) Error() string {
	return e.path + " was modified by another process while the patch was being applied"
}

// Apply applies patch, whose paths must satisfy IsSafePath. blobs maps the available IDs of [Patch.Blobs]
// to their content. If conflicts is not empty, nothing was changed. The directory keptDir is not removed,
// even if the patch leaves it empty.
func (a *Applier) Apply(patch Patch, blobs map[string][]byte, keptDir string) (conflicts []string, err error) {
	swaps, conflicts, err := a.planPatch(patch, blobs)
	if err != nil || len(conflicts) > 0 || len(swaps) == 0 {
		return conflicts, err
	}
	log := a.newLog(swaps, keptDir)
	if a.BeforeApply != nil {
		if err := a.BeforeApply(a.newRecord(log, patch)); err != nil {
			return nil, err
		}
	}
	return a.execute(log)
}

// newLog returns the log of an apply that performs swaps. keptDir is as in Apply.
func (a *Applier) newLog(swaps []change, keptDir string) *applyLog {
	log := &applyLog{Root: a.Root.Name(), StagingDir: ".cli-bridge-apply-" + rand.Text()[:8], Swaps: swaps}
	for _, swap := range swaps {
		parent, _ := statcache.Split(swap.Path)
		for dir := range statcache.Ancestors(parent) {
			if info, err := a.Root.Lstat(dir); err != nil || !info.IsDir() {
				log.CreatedDirs = append(log.CreatedDirs, dir)
			} else if swap.New.Kind == kindAbsent && !statcache.IsWithin(dir, keptDir) {
				log.EmptiedDirs = append(log.EmptiedDirs, dir)
			}
		}
	}
	return log
}

// execute performs the swaps of log atomically. If another process edits one of their files meanwhile, it
// changes nothing and returns that path as a conflict.
func (a *Applier) execute(log *applyLog) (conflicts []string, err error) {
	// This log has no swaps. It only lets recovery find and remove the staging directory.
	if err := a.saveLog(&applyLog{Root: log.Root, StagingDir: log.StagingDir}); err != nil {
		return nil, err
	}
	commitErr := a.commit(log)
	if commitErr == nil {
		return nil, nil
	}
	isCompleted, err := a.Recover()
	var editErr *concurrentEditError
	switch {
	case err != nil:
		return nil, errors.Join(commitErr, err)
	case isCompleted:
		return nil, nil
	case errors.As(commitErr, &editErr):
		return []string{editErr.path}, nil
	}
	return nil, commitErr
}

func (a *Applier) saveLog(log *applyLog) error {
	a.callStepHook()
	return statefile.SaveDurably(a.LogPath, log)
}

// commit replaces the files in log as one recoverable transaction: it stages them, saves log, performs the swaps, and cleans up.
func (a *Applier) commit(log *applyLog) error {
	if err := a.stageFiles(log); err != nil {
		return err
	}
	if err := a.saveLog(log); err != nil {
		return err
	}
	for i := range log.Swaps {
		if err := a.swapFile(log, i); err != nil {
			return err
		}
	}
	for i := range log.Swaps { // a process with an open descriptor may have written to an old file since its swap
		if err := a.verifyBackup(log, i); err != nil {
			return err
		}
	}
	if err := a.saveLog(&applyLog{Root: log.Root, StagingDir: log.StagingDir, EmptiedDirs: log.EmptiedDirs}); err != nil {
		return err
	}
	return a.cleanUp(log)
}

// stageFiles creates the staging directory and the new file of each swap.
func (a *Applier) stageFiles(log *applyLog) error {
	a.callStepHook()
	if err := a.Root.MkdirAll(log.StagingDir, 0o700); err != nil {
		return err
	}
	if err := a.Root.WriteFile(log.StagingDir+"/.gitignore", []byte("*\n"), 0o600); err != nil {
		return err
	}
	for i, swap := range log.Swaps {
		_ = a.Root.Remove(log.getStagedPath(i)) // left by an attempt at this round that was interrupted before its log was saved
		if swap.New.isFile() {
			a.callStepHook()
			if err := a.createFile(log.getStagedPath(i), swap.New); err != nil {
				return err
			}
		}
	}
	return nil
}

// swapFile performs log.Swaps[i]. It returns a *concurrentEditError if the path has changed since the
// merge.
func (a *Applier) swapFile(log *applyLog, i int) error {
	swap := log.Swaps[i]
	if swap.Old.isFile() {
		a.callStepHook()
		current, err := a.readState(swap.Path)
		if err != nil {
			return err
		}
		if !current.isIdentical(swap.Old) {
			return &concurrentEditError{swap.Path}
		}
		a.callStepHook()
		err = a.Root.Rename(swap.Path, log.getBackupPath(i))
		if errors.Is(err, fs.ErrNotExist) {
			return &concurrentEditError{swap.Path}
		}
		if err != nil {
			return err
		}
		if err := a.verifyBackup(log, i); err != nil {
			return err
		}
	}
	if !swap.New.isFile() {
		return nil
	}
	a.callStepHook()
	err := a.moveIntoPlace(log.getStagedPath(i), swap.Path)
	if errors.Is(err, fs.ErrExist) {
		return &concurrentEditError{swap.Path}
	}
	return err
}

// verifyBackup returns a *concurrentEditError if the backup of log.Swaps[i] is not the version that was
// merged.
func (a *Applier) verifyBackup(log *applyLog, i int) error {
	backup, err := a.readState(log.getBackupPath(i))
	if err == nil && !backup.isIdentical(log.Swaps[i].Old) {
		return &concurrentEditError{log.Swaps[i].Path}
	}
	return err
}

// cleanUp removes the staging directory, the emptied directories, and finally the log.
func (a *Applier) cleanUp(log *applyLog) error {
	a.callStepHook()
	if err := a.Root.RemoveAll(log.StagingDir); err != nil {
		return err
	}
	a.callStepHook()
	for _, dir := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(log.EmptiedDirs)))) {
		a.removeEmptyDir(dir)
	}
	a.callStepHook()
	return os.Remove(a.LogPath)
}
