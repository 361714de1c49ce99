package patchapply

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statefile"
)

// ReadLogRoot returns the directory that the write-ahead log at logPath applies to.
func ReadLogRoot(logPath string) (string, error) {
	var log applyLog
	err := statefile.Load(logPath, &log)
	return log.Root, err
}

// maxRecoveryRounds limits the retries of Recover while another process keeps editing the files.
const maxRecoveryRounds = 5

// Recover rolls back an interrupted apply. If later edits conflict with the rollback, it completes the
// apply instead, and isCompleted is true. If they conflict with both, it rolls back the other files, and
// returns an error that lists the conflicts.
func (a *Applier) Recover() (isCompleted bool, err error) {
	for range maxRecoveryRounds {
		var log applyLog
		switch loadErr := statefile.Load(a.LogPath, &log); {
		case errors.Is(loadErr, fs.ErrNotExist):
			return false, nil
		case loadErr != nil:
			return false, loadErr
		case len(log.Swaps) == 0:
			return false, a.cleanUp(&log)
		}
		var isRolledForward bool
		isRolledForward, err = a.recoverRound(&log)
		isCompleted = isCompleted || isRolledForward && log.Round == 0
		if !errors.As(err, new(*concurrentEditError)) {
			break
		}
	}
	return isCompleted, err
}

// recoverRound plans and commits the round that follows the interrupted round in log. isRolledForward is
// true if it completed that round, and false if it rolled it back.
func (a *Applier) recoverRound(log *applyLog) (isRolledForward bool, err error) {
	rollback, rollForward, err := a.inspectProgress(log)
	if err != nil {
		return false, err
	}
	next := &applyLog{Root: log.Root, StagingDir: log.StagingDir, Round: log.Round + 1, EmptiedDirs: log.EmptiedDirs}
	var conflicts []string
	if next.Swaps, conflicts, err = a.planSwaps(rollForward); err != nil {
		return false, err
	}
	selected, isRolledForward := rollForward, true
	if log.Round == 0 {
		rollbackSwaps, rollbackConflicts, err := a.planSwaps(rollback)
		if err != nil {
			return false, err
		}
		if len(rollbackConflicts) == 0 || len(conflicts) > 0 { // roll back, unless only completion is free of conflicts
			next.Swaps, next.EmptiedDirs = rollbackSwaps, log.CreatedDirs
			selected, conflicts, isRolledForward = rollback, rollbackConflicts, false
		}
	}
	for _, c := range selected {
		if slices.Contains(conflicts, c.Path) && c.New.isFile() {
			if err := a.saveConflictCopy(log, c.Path, c.New); err != nil {
				return false, err
			}
		}
	}
	if err := a.commit(next); err != nil || len(conflicts) == 0 {
		return isRolledForward, err
	}
	return false, fmt.Errorf("cannot roll back the interrupted apply in %s for these files, which were edited afterwards: %s; "+
		"the edits were kept, and the previous content of each FILE, if any, was saved as FILE%s", log.Root, strings.Join(conflicts, ", "), conflictCopySuffix)
}

// inspectProgress returns the changes that would roll back the round in log, and those that would complete
// it. It restores each file that was moved to its backup path and not yet replaced.
func (a *Applier) inspectProgress(log *applyLog) (rollback, rollForward []change, err error) {
	_, stagingErr := a.Root.Lstat(log.StagingDir)
	for i, swap := range log.Swaps {
		backup, err := a.readState(log.getBackupPath(i))
		if err != nil {
			return nil, nil, err
		}
		staged, err := a.readState(log.getStagedPath(i))
		if err != nil {
			return nil, nil, err
		}
		isSwapped := swap.New.isFile() && !staged.isFile() || !swap.New.isFile() && backup.isIdentical(swap.Old)
		switch {
		case stagingErr != nil: // the staging directory was deleted, for example by git clean, so inspect the target
			current, err := a.readState(swap.Path)
			if err != nil {
				return nil, nil, err
			}
			if current.Kind == kindAbsent {
				rollback = append(rollback, change{Path: swap.Path, New: swap.Old})
				rollForward = append(rollForward, change{Path: swap.Path, New: swap.New})
			} else {
				rollback = append(rollback, change{swap.Path, swap.New, swap.Old})
				rollForward = append(rollForward, swap)
			}
		case isSwapped && backup.isFile() && !backup.isIdentical(swap.Old): // the old file was written to after its swap
			rollback = append(rollback, change{swap.Path, swap.New, backup})
			rollForward = append(rollForward, change{swap.Path, swap.Old, backup})
		case isSwapped:
			rollback = append(rollback, change{swap.Path, swap.New, swap.Old})
		default:
			rollForward = append(rollForward, swap)
			if backup.Kind != kindAbsent {
				if err := a.restoreBackup(log, i); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	return rollback, rollForward, nil
}

const conflictCopySuffix = ".before-apply"

// restoreBackup moves the backup of a swap to its original path or, if that exists, next to it.
func (a *Applier) restoreBackup(log *applyLog, swap int) error {
	a.callStepHook()
	err := a.moveIntoPlace(log.getBackupPath(swap), log.Swaps[swap].Path)
	if errors.Is(err, fs.ErrExist) {
		return a.moveToSibling(log.getBackupPath(swap), log.Swaps[swap].Path)
	}
	return err
}

// saveConflictCopy writes c next to name, which it cannot replace.
func (a *Applier) saveConflictCopy(log *applyLog, name string, c fileState) error {
	stagedPath := log.StagingDir + "/kept"
	_ = a.Root.Remove(stagedPath)
	if err := a.Root.MkdirAll(log.StagingDir, 0o700); err != nil {
		return err
	}
	if err := a.createFile(stagedPath, c); err != nil {
		return err
	}
	return a.moveToSibling(stagedPath, name)
}

// moveToSibling renames stagedPath to the first unused path that is name with conflictCopySuffix and an
// optional number.
func (a *Applier) moveToSibling(stagedPath, name string) error {
	if blockingPath, _ := a.findBlockingAncestor(name); blockingPath != "" {
		name = blockingPath
	}
	err := a.moveIntoPlace(stagedPath, name+conflictCopySuffix)
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		err = a.moveIntoPlace(stagedPath, fmt.Sprint(name, conflictCopySuffix, n))
	}
	return err
}
