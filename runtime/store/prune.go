package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cli-bridge/lanes/fsutil"
)

// Retention selects the runs that Prune deletes. A live or paused run is never deleted.
type Retention struct {
	MaxAge   time.Duration // maximum time since a run was last active
	MaxBytes int64         // maximum total size of the deletable runs; the oldest are deleted first
	// DeleteUnappliedPatches also allows deleting runs that have an unapplied patch.
	DeleteUnappliedPatches bool
	MaxRuns                int // maximum deletions in one Prune; 0 is unlimited
	// UnsavedRunIDs lists runs whose edits exist only in a worktree. They are treated as having an unapplied
	// patch.
	UnsavedRunIDs []string
	// IsDelivered, if set, is called for a run that only its unapplied patches keep from deletion. If it
	// returns true, the patches count as applied.
	IsDelivered func(runID string) bool
}

// PruneResult is the result of Prune: the number and total size of the deleted runs.
type PruneResult struct {
	Runs  int   `json:"runs"`
	Bytes int64 `json:"bytes"`
	// KeptPaused and KeptPatches count the runs that exceed the retention limits, but are paused or have
	// an unapplied patch.
	KeptPaused  int `json:"kept_paused"`
	KeptPatches int `json:"kept_for_patches"`
}

type pruneCandidate struct {
	id, status        string
	lastActive        time.Time
	bytes             int64
	hasUnappliedPatch bool
}

// isPinned reports whether the run must be kept regardless of its age and size.
func (c pruneCandidate) isPinned(retention Retention) bool {
	return c.status == "paused" || (c.hasUnappliedPatch || slices.Contains(retention.UnsavedRunIDs, c.id)) && !retention.DeleteUnappliedPatches
}

// listPruneCandidates returns every run with the size of its rows and files, least recently active first.
func (s *Store) listPruneCandidates() ([]pruneCandidate, error) {
	runs, err := queryRows(s, func(c *pruneCandidate) []any {
		return []any{&c.id, &c.status, unixMillis{&c.lastActive}, &c.bytes, &c.hasUnappliedPatch}
	},
		`SELECT id, status, active_ms,
			(SELECT coalesce(sum(coalesce(length(request), 0) + coalesce(length(record), 0)), 0) FROM effects WHERE run_id = runs.id)
			+ coalesce((SELECT length(invocation) FROM invocations WHERE run_id = runs.id), 0)
			+ coalesce((SELECT length(report) FROM reports WHERE run_id = runs.id), 0),
			coalesce((SELECT NOT min(applied) FROM patches WHERE run_id = runs.id), 0)
		FROM runs ORDER BY active_ms`)
	fileBytes := s.measureRunFiles()
	for i := range runs {
		runs[i].bytes += fileBytes[runs[i].id]
	}
	return runs, err
}

// pruneRuns deletes the runs that exceed retention, least recently active first.
func (s *Store) pruneRuns(retention Retention) (pruned PruneResult, err error) {
	runs, err := s.listPruneCandidates()
	if err != nil {
		return pruned, err
	}
	var totalBytes int64
	for _, run := range runs {
		if !run.isPinned(retention) { // otherwise one large pinned run would evict all others
			totalBytes += run.bytes
		}
	}
	for _, run := range runs {
		if retention.MaxRuns > 0 && pruned.Runs == retention.MaxRuns {
			break
		}
		maxBytes := retention.MaxBytes
		if run.isPinned(retention) {
			maxBytes -= run.bytes
		}
		if time.Since(run.lastActive) < retention.MaxAge && totalBytes <= maxBytes {
			continue
		}
		if run.status == "paused" {
			pruned.KeptPaused++
			continue
		}
		if run.hasUnappliedPatch && !retention.DeleteUnappliedPatches && retention.IsDelivered != nil && retention.IsDelivered(run.id) {
			run.hasUnappliedPatch = false
			totalBytes += run.bytes
		}
		if run.isPinned(retention) {
			pruned.KeptPatches++
			continue
		}
		isDeleted, err := s.deleteRun(run)
		if err != nil {
			return pruned, err
		}
		if isDeleted {
			pruned.Runs++
			pruned.Bytes += run.bytes
			totalBytes -= run.bytes
		}
	}
	return pruned, nil
}

// Prune deletes the runs that exceed retention. Their calls are kept for retention.Age and at least
// 48 hours, because the daily caps count them. Conversations are never deleted.
func (s *Store) Prune(retention Retention) (PruneResult, error) {
	pruned, err := s.pruneRuns(retention)
	if err != nil {
		return pruned, err
	}
	s.pruneRunlessOutputs(retention.MaxAge)
	s.checkpointWAL()
	cutoff := time.Now().Add(-max(retention.MaxAge, 48*time.Hour)).UnixMilli()
	if err := s.exec("DELETE FROM calls WHERE started_ms < ? AND run_id NOT IN (SELECT id FROM runs)", cutoff); err != nil {
		return pruned, err
	}
	return pruned, s.releaseFreePages()
}

// releaseFreePages returns the database's free pages to the file system, in steps whose write-ahead
// log fits on a full disk.
func (s *Store) releaseFreePages() error {
	for lastCount, stepCount := -1, 32; ; stepCount *= 2 { // each step frees space for a larger one
		s.checkpointWAL()
		freeCount, err := queryRow(s, singleColumn[int], "PRAGMA freelist_count")
		if err != nil || freeCount == 0 || freeCount == lastCount {
			return err
		}
		lastCount = freeCount
		// The pragma frees one page for each row that is read.
		if _, err := queryRows(s, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", stepCount)); err != nil {
			return err
		}
	}
}

// checkpointWAL lets the next write restart the write-ahead log, unless another process is reading.
func (s *Store) checkpointWAL() {
	_, _ = queryRow(s, checkpointFields, "PRAGMA wal_checkpoint(PASSIVE)")
}

// GetOldestLiveStart returns the start time of the oldest live run, or the current time if there is
// none.
func (s *Store) GetOldestLiveStart() (time.Time, error) {
	oldest := time.Now()
	runs, err := queryRows(s, runFields, selectRunsSQL+"WHERE status = 'running'")
	for _, run := range runs {
		if run.Started.Before(oldest) && s.IsRunLocked(run.ID) {
			oldest = run.Started.Add(-2 * time.Second) // some file systems round times down
		}
	}
	return oldest, err
}

// pruneRunlessOutputs deletes the files of NoRunID that are older than age. The next Prune retries any
// failure.
func (s *Store) pruneRunlessOutputs(age time.Duration) {
	entries, _ := os.ReadDir(s.RunDir(NoRunID))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) >= age {
			_ = fsutil.RemoveAll(filepath.Join(s.RunDir(NoRunID), entry.Name()))
		}
	}
}

// GetOldestUnfinishedStart returns the start time of the oldest run that can still be resumed or applied, or
// the current time if there is none.
func (s *Store) GetOldestUnfinishedStart() (time.Time, error) {
	return queryRow(s, func(t *time.Time) []any { return []any{unixMillis{t}} },
		`SELECT coalesce(min(started_ms), ?) FROM runs
		WHERE status != 'done' OR id IN (SELECT run_id FROM patches WHERE NOT applied)`, nowMillis())
}

// measureRunFiles returns the total size of each run's files and log, by run ID.
func (s *Store) measureRunFiles() map[string]int64 {
	sizes := map[string]int64{}
	for _, subdirectory := range []string{"runs", "logs"} {
		_ = fs.WalkDir(os.DirFS(filepath.Join(s.dir, subdirectory)), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil //nolint:nilerr // an unreadable entry counts as 0 bytes
			}
			if info, err := entry.Info(); err == nil && !entry.IsDir() {
				id, _, _ := strings.Cut(strings.TrimSuffix(name, ".log"), "/")
				sizes[id] += info.Size()
			}
			return nil
		})
	}
	return sizes
}

// deleteRun deletes the files and rows of run, unless it is live or has been active since it was
// listed.
func (s *Store) deleteRun(run pruneCandidate) (deleted bool, err error) {
	runLock, err := s.tryLockRun(run.id)
	if errors.Is(err, ErrRunLocked) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer runLock.Release()
	if current, err := s.Run(run.id); err != nil || !current.Active.Equal(run.lastActive) {
		return false, err
	}
	// Delete the files first, to free disk space for the transaction.
	if err := errors.Join(fsutil.RemoveAll(s.RunDir(run.id)), fsutil.RemoveAll(s.LogPath(run.id))); err != nil {
		return false, err
	}
	err = s.deleteRows(run.id)
	if err != nil { // the write-ahead log may have filled the disk
		s.checkpointWAL()
		err = s.deleteRows(run.id)
	}
	return err == nil, err
}

func (s *Store) deleteRows(runID string) error {
	transaction, err := s.db.Begin()
	if err != nil {
		return s.explainWriteError(err)
	}
	defer func() { _ = transaction.Rollback() }() // a no-op after Commit
	if _, err := transaction.Exec("DELETE FROM runs WHERE id = ?", runID); err != nil {
		return s.explainWriteError(err)
	}
	for _, table := range []string{"invocations", "reports", "effects", "sights", "steering", "patches", "ballots"} {
		if _, err := transaction.Exec("DELETE FROM "+table+" WHERE run_id = ?", runID); err != nil {
			return s.explainWriteError(err)
		}
	}
	if err := transaction.Commit(); err != nil {
		return s.explainWriteError(err)
	}
	return nil
}

// IsPruneDue reports whether 24 hours have passed since it last returned true, and if so restarts that
// interval. The first call for a state directory only starts the interval.
func (s *Store) IsPruneDue() bool {
	marker := filepath.Join(s.dir, "pruned")
	info, statErr := os.Stat(marker)
	if statErr == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return false
	}
	writeErr := os.WriteFile(marker, []byte(time.Now().Format(time.RFC3339)+"\n"), 0o600)
	return statErr == nil && writeErr == nil
}
