package store

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const day = 24 * time.Hour

func assertEqual[T any](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s = %+v, expected %+v", name, actual, expected)
	}
}

// runFixture describes a finished run. Its size is that of its one file plus two 1-byte blobs.
type runFixture struct {
	age       time.Duration
	fileBytes int
	isPaused  bool
	patches   []Patch
}

// newStoreWithRuns returns a store in which runs[index] has the ID formatRunID(index).
func newStoreWithRuns(t *testing.T, runs ...runFixture) *Store {
	s := openStore(t, t.TempDir())
	for index, run := range runs {
		id, status := formatRunID(index), "done"
		if run.isPaused {
			status = "paused"
		}
		requireNoError(t, s.BeginRun(id, "review", "/project", encodeBlob(t, 0)))
		requireNoError(t, s.EndRun(id, status, "", time.Second, encodeBlob(t, 0)))
		requireNoError(t, s.exec("UPDATE runs SET active_ms = ? WHERE id = ?", time.Now().Add(-run.age).UnixMilli(), id))
		_, err := s.SaveText(id, "output.txt", strings.Repeat("x", run.fileBytes))
		requireNoError(t, err)
		for _, patch := range run.patches {
			requireNoError(t, s.SavePatch(id, patch))
		}
	}
	return s
}

func TestPrune_AppliesRetention(t *testing.T) {
	t.Parallel()
	const unlimited = math.MaxInt64
	unapplied, applied := Patch{Path: "a.patch"}, Patch{Path: "b.patch", Applied: true}
	for name, c := range map[string]struct {
		runs      []runFixture
		retention Retention
		expected  PruneResult
		remaining []int
	}{
		"age": {
			[]runFixture{{age: 31 * day, fileBytes: 98}, {age: 29 * day}},
			Retention{MaxAge: 30 * day, MaxBytes: unlimited}, PruneResult{Runs: 1, Bytes: 100}, []int{1},
		},
		"size evicts the least recently active first": {
			[]runFixture{{age: day, fileBytes: 98}, {age: 3 * day, fileBytes: 98}, {age: 2 * day, fileBytes: 98}},
			Retention{MaxAge: 30 * day, MaxBytes: 200}, PruneResult{Runs: 1, Bytes: 100}, []int{0, 2},
		},
		"a large pinned run evicts no other": {
			[]runFixture{{age: 2 * day, fileBytes: 98}, {age: day, fileBytes: 5000, isPaused: true}},
			Retention{MaxAge: 30 * day, MaxBytes: 200}, PruneResult{KeptPaused: 1}, []int{0, 1},
		},
		"a paused run is kept even with Patches": {
			[]runFixture{{age: day, isPaused: true}}, Retention{DeleteUnappliedPatches: true}, PruneResult{KeptPaused: 1}, []int{0},
		},
		"only an unapplied patch pins its run": {
			[]runFixture{{age: day, patches: []Patch{unapplied}}, {age: day, patches: []Patch{applied}}},
			Retention{}, PruneResult{Runs: 1, Bytes: 2, KeptPatches: 1}, []int{0},
		},
		"Patches deletes unapplied patches": {
			[]runFixture{{age: day, patches: []Patch{unapplied}}}, Retention{DeleteUnappliedPatches: true}, PruneResult{Runs: 1, Bytes: 2}, nil,
		},
		"Unsaved pins a run": {
			[]runFixture{{age: day}, {age: day}},
			Retention{UnsavedRunIDs: []string{formatRunID(1)}}, PruneResult{Runs: 1, Bytes: 2, KeptPatches: 1}, []int{1},
		},
		"IsDelivered unpins a run": {
			[]runFixture{{age: day, patches: []Patch{unapplied}}, {age: day, patches: []Patch{unapplied}}},
			Retention{IsDelivered: func(id string) bool { return id == formatRunID(0) }}, PruneResult{Runs: 1, Bytes: 2, KeptPatches: 1}, []int{1},
		},
		"MaxRuns": {
			[]runFixture{{age: 3 * day}, {age: 2 * day}, {age: day}}, Retention{MaxRuns: 2}, PruneResult{Runs: 2, Bytes: 4}, []int{2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStoreWithRuns(t, c.runs...)
			pruned, err := s.Prune(c.retention)
			requireNoError(t, err)
			assertEqual(t, "Pruned", pruned, c.expected)
			var withRow, withFiles []int
			for index := range c.runs {
				run, err := s.Run(formatRunID(index))
				requireNoError(t, err)
				if run.ID != "" {
					withRow = append(withRow, index)
				}
				if _, err := os.Stat(s.RunDir(formatRunID(index))); err == nil {
					withFiles = append(withFiles, index)
				}
			}
			assertEqual(t, "runs with a row", withRow, c.remaining)
			assertEqual(t, "runs with files", withFiles, c.remaining)
		})
	}
}

func TestPrune_SkipsLiveRun(t *testing.T) {
	t.Parallel()
	s := newStoreWithRuns(t, runFixture{age: day})
	runLock, err := s.LockRun(formatRunID(0))
	requireNoError(t, err)
	pruned, err := s.Prune(Retention{})
	requireNoError(t, err)
	assertEqual(t, "runs deleted while locked", pruned.Runs, 0)

	runLock.Release()
	pruned, err = s.Prune(Retention{})
	requireNoError(t, err)
	assertEqual(t, "runs deleted after Release", pruned.Runs, 1)
}

func TestPrune_KeepsOnlyRecentCallsAndConversations(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	addRuns(t, s, 0, 2)
	requireNoError(t, s.AddTurn("chat", Turn{UID: "1", RunID: formatRunID(0), Session: encodeBlob(t, 0)}))
	requireNoError(t, s.exec("UPDATE calls SET started_ms = ? WHERE run_id = ?", time.Now().Add(-3*day).UnixMilli(), formatRunID(0)))
	_, err := s.Prune(Retention{DeleteUnappliedPatches: true})
	requireNoError(t, err)
	rowCounts := map[string]int{}
	for row := range dumpRows(t, s) {
		rowCounts[strings.Fields(row)[0]]++
	}
	assertEqual(t, "row counts", rowCounts, map[string]int{"calls": 1, "turns": 1})
}

func TestIsPruneDue_IsTrueOncePerDay(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	assertEqual(t, "IsPruneDue of a new store", s.IsPruneDue(), false)
	requireNoError(t, os.Chtimes(filepath.Join(s.dir, "pruned"), time.Time{}, time.Now().Add(-day-time.Minute)))
	assertEqual(t, "IsPruneDue after a day", s.IsPruneDue(), true)
	assertEqual(t, "IsPruneDue immediately afterwards", s.IsPruneDue(), false)
}

func TestRemoveOrphanedScratch_KeepsLiveRunsAndOtherFiles(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	runLock, err := s.LockRun(formatRunID(0))
	requireNoError(t, err)
	defer runLock.Release()
	isRemovedByName := map[string]bool{formatRunID(0): false, formatRunID(1): true, "notes": false}
	for name := range isRemovedByName {
		requireNoError(t, os.MkdirAll(filepath.Join(s.dir, "scratch", name), 0o700))
	}
	s.RemoveOrphanedScratch()
	for name, expected := range isRemovedByName {
		_, err := os.Stat(filepath.Join(s.dir, "scratch", name))
		assertEqual(t, name+" is removed", errors.Is(err, fs.ErrNotExist), expected)
	}
}
