package runtime

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

// These limit the daily automatic pruning, which delays the exit of a command.
const (
	dailyMaxRuns         = 500
	dailyLookupTimeout   = 2 * time.Second
	dailyMinGarbageBytes = 64 << 20
)

// NewRetention returns the retention policy of the settings keep_days and keep_bytes.
func NewRetention(settings *config.Config) store.Retention {
	return store.Retention{MaxAge: config.Seconds(settings.KeepDays * 24 * 3600).Duration(), MaxBytes: int64(settings.KeepBytes)}
}

// startCleanup starts background work: it removes the scratch files of killed runs once per engine, and prunes once per day.
func (e *Engine) startCleanup(s *store.Store, settings *config.Config) {
	e.startupCleanup.Do(func() {
		e.waitGroup.Go(s.RemoveOrphanedScratch)
		e.waitGroup.Go(s.ReserveSpace)
	})
	if !s.IsPruneDue() {
		return
	}
	retention := NewRetention(settings)
	retention.MaxRuns = dailyMaxRuns
	e.waitGroup.Go(func() {
		lookupCtx, cancel := context.WithTimeout(context.Background(), dailyLookupTimeout)
		defer cancel()
		retention.IsDelivered = func(runID string) bool {
			return lookupCtx.Err() == nil && patches.MarkAppliedIfInCheckout(lookupCtx, s, e.dirs.State, runID)
		}
		_, _ = e.prune(context.Background(), s, retention, dailyMinGarbageBytes) // on failure, the next day's pruning retries
	})
}

// Prune deletes the runs that retention does not keep, and the snapshots and git objects that no remaining run needs.
func (e *Engine) Prune(ctx context.Context, retention store.Retention) (store.PruneResult, error) {
	s, err := e.openStoreOnFullDisk()
	if err != nil {
		return store.PruneResult{}, err
	}
	defer s.ReserveSpace()
	retention.IsDelivered = func(runID string) bool { return patches.MarkAppliedIfInCheckout(ctx, s, e.dirs.State, runID) }
	return e.prune(ctx, s, retention, 0)
}

// openStoreOnFullDisk is Store, after freeing the space that opening the store and deleting a run may need.
func (e *Engine) openStoreOnFullDisk() (*store.Store, error) {
	store.ReleaseSpace(e.dirs.State)
	if s, err := e.Store(); err == nil {
		return s, nil
	}
	_ = worktree.DeleteIdleTrees(e.dirs.State) // the store's error is more informative
	return e.Store()
}

// prune is Prune, except that it collects git objects only if that frees at least minGarbageBytes.
func (e *Engine) prune(ctx context.Context, s *store.Store, retention store.Retention, minGarbageBytes int64) (store.PruneResult, error) {
	retention.UnsavedRunIDs = listLeasingRuns(e.dirs.State)
	pruned, pruneErr := s.Prune(retention)
	oldestUnfinished, unfinishedErr := s.GetOldestUnfinishedStart()
	oldestLive, liveErr := s.GetOldestLiveStart()
	if err := cmp.Or(pruneErr, unfinishedErr, liveErr); err != nil {
		return pruned, err
	}
	if err := worktree.Prune(e.dirs.State, max(retention.MaxAge, time.Since(oldestUnfinished))); err != nil {
		return pruned, err
	}
	listRoots := sync.OnceValues(func() ([]string, error) { return listJournalObjects(s) })
	freedBytes, err := worktree.CollectGarbage(ctx, e.dirs.State, worktree.GarbageOptions{ListRoots: listRoots, Cutoff: oldestLive, MinBytes: minGarbageBytes})
	pruned.Bytes += freedBytes
	return pruned, err
}

// listJournalObjects returns the git object IDs of the snapshots and states in all stored journals.
func listJournalObjects(s *store.Store) (objectIDs []string, err error) {
	effectIDs, err := s.ListTreeEffects()
	for _, effectID := range effectIDs {
		var record struct { // the subset of journal.Record that refers to objects
			Snapshot    *worktree.Snapshot
			State       string
			Inheritance struct{ State string }
		}
		encoded, readErr := s.LoadRecord(effectID)
		if readErr == nil && encoded != nil {
			readErr = effect.Unmarshal(encoded, &record)
		}
		objectIDs = append(objectIDs, worktree.ListStateIDs(record.State, record.Snapshot)...)
		objectIDs = append(objectIDs, worktree.ListStateIDs(record.Inheritance.State, nil)...)
		err = errors.Join(err, readErr)
	}
	return objectIDs, err
}
