package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// repairAndDump repairs dir, checks that the corrupt file is kept and the new one intact, and returns its rows.
func repairAndDump(t *testing.T, dir string) (RepairResult, map[string]bool) {
	t.Helper()
	corrupt := readFile(t, getDatabasePath(dir))
	repaired, err := Repair(t.Context(), dir, filepath.Base)
	requireNoError(t, err)
	if repaired.BackupPath != "" && !bytes.Equal(readFile(t, repaired.BackupPath), corrupt) {
		t.Errorf("%s differs from the corrupt file", repaired.BackupPath)
	}
	s := openStore(t, dir)
	defer s.Close()
	requireNoError(t, s.Check())
	return repaired, dumpRows(t, s)
}

// countLostRows returns how many of the original rows are missing, and checks that their tables are reported.
func countLostRows(t *testing.T, original, recovered map[string]bool, repaired RepairResult) (count int) {
	t.Helper()
	for row := range original {
		if recovered[row] {
			continue
		}
		count++
		name, _, _ := strings.Cut(row, " ")
		if !slices.ContainsFunc(repaired.Tables, func(table TableSalvage) bool { return table.Name == name && !table.IsComplete() }) {
			t.Fatalf("the loss of %.80s is not reported in %+v", row, repaired.Tables)
		}
	}
	return count
}

func requireCorrupt(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), "cli-bridge runs repair") || strings.Contains(err.Error(), "free disk space") {
		t.Fatalf("actual %v, expected ErrCorrupt with its remedy", err)
	}
}

func TestRepair_LosesOnlyRowsOfZeroedPage(t *testing.T) {
	t.Parallel()
	content, original := createFixture(t)
	// SQLite's own count of the rows that need each page.
	rowCounts, err := queryRows(openStore(t, createStateDir(t, content)), singleColumn[int], `SELECT CASE
		WHEN name NOT IN (SELECT name FROM sqlite_schema WHERE type = 'table') THEN 0
		WHEN pagetype = 'leaf' THEN ncell ELSE pagetype = 'overflow' END FROM dbstat ORDER BY pageno`)
	requireNoError(t, err)
	rowCounts = slices.Insert(rowCounts, 1, 0) // the pointer map
	if len(rowCounts) != len(content)/pageSize {
		t.Fatalf("dbstat lists %d pages of %d", len(rowCounts), len(content)/pageSize)
	}
	for index, expected := range rowCounts {
		t.Run(fmt.Sprint("page ", index+1), func(t *testing.T) {
			corrupt := slices.Clone(content)
			clear(corrupt[index*pageSize:][:pageSize])
			dir := createStateDir(t, corrupt)
			requireCorrupt(t, checkDatabase(dir, false))
			repaired, recovered := repairAndDump(t, dir)
			if lost := countLostRows(t, original, recovered, repaired); lost != expected {
				t.Errorf("lost %d rows, expected %d", lost, expected)
			}
			if len(recovered) != len(original)-expected+len(repaired.Rebuilt) {
				t.Errorf("%d rows of %d remain, with %d lost and %d rebuilt", len(recovered), len(original), expected, len(repaired.Rebuilt))
			}
		})
	}
}

func TestRepair_RecoversFromFileLevelCorruption(t *testing.T) {
	t.Parallel()
	content, original := createFixture(t)
	overwrite := func(offset int, data ...byte) []byte {
		corrupt := slices.Clone(content)
		copy(corrupt[offset:], data)
		return corrupt
	}
	for name, c := range map[string]struct {
		content          []byte
		minLost, maxLost int
	}{
		"empty":                           {nil, len(original), len(original)},
		"all zeros":                       {make([]byte, len(content)), len(original), len(original)},
		"text":                            {[]byte("not a database\n"), len(original), len(original)},
		"truncated inside the last page":  {content[:len(content)-100], 1, fixtureRunCount},
		"truncated by a quarter":          {content[:len(content)*3/4], 1, len(original) - 1},
		"header, pointer map and roots":   {overwrite(0, make([]byte, 7*pageSize)...), 0, 0},
		"magic":                           {overwrite(0, 'X'), 0, 0},
		"page size":                       {overwrite(16, 0x20), 0, 0},
		"write version":                   {overwrite(18, 9), 0, 0},
		"schema format":                   {overwrite(47, 9), 0, 0},
		"user_version of 0":               {overwrite(63, 0), 0, 0},
		"negative user_version":           {overwrite(60, 0xff), 0, 0},
		"name of a column in the schema":  {bytes.ReplaceAll(content, []byte("outcome    TEXT"), []byte("outcomX    TEXT")), 0, 0},
		"syntax of a table in the schema": {bytes.ReplaceAll(content, []byte("CREATE TABLE runs"), []byte("CREATE TABLX runs")), 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := createStateDir(t, c.content)
			s, err := Open(dir)
			if err == nil {
				_, err = s.ListRuns(RunFilter{}, fixtureRunCount)
				err = errors.Join(err, s.Check(), s.Close())
			}
			requireCorrupt(t, err)
			repaired, recovered := repairAndDump(t, dir)
			if lost := countLostRows(t, original, recovered, repaired); lost < c.minLost || lost > c.maxLost {
				t.Errorf("lost %d of %d rows, expected %d to %d", lost, len(original), c.minLost, c.maxLost)
			}
			if len(recovered) == 0 && !slices.Equal(repaired.Lost, []string{formatRunID(0)}) {
				t.Errorf("the lost runs are %v, expected the one with a log", repaired.Lost)
			}
		})
	}
}

func TestRepair_RecoversFromRandomCorruption(t *testing.T) {
	t.Parallel()
	content, original := createFixture(t)
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, corrupt := rand.New(rand.NewPCG(seed, 0)), slices.Clone(content)
			for range 5 {
				// Most of the structure is near the start of a page.
				offset := random.IntN(len(content)/pageSize)*pageSize + random.IntN(1<<random.IntN(12))
				for index := range 1 + random.IntN(16) {
					corrupt[offset+index] = byte(random.Uint32())
				}
			}
			if _, recovered := repairAndDump(t, createStateDir(t, corrupt)); len(recovered) < len(original)/2 {
				t.Errorf("%d of %d rows remain", len(recovered), len(original))
			}
		})
	}
}

func zeroRootPage(t *testing.T, content []byte, table string) []byte {
	root, err := queryRow(openStore(t, createStateDir(t, content)), singleColumn[int], "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
	requireNoError(t, err)
	corrupt := slices.Clone(content)
	clear(corrupt[(root-1)*pageSize:][:pageSize])
	return corrupt
}

func TestStore_ReturnsErrCorrupt(t *testing.T) {
	t.Parallel()
	content, _ := createFixture(t)
	s := openStore(t, createStateDir(t, zeroRootPage(t, content, "effects")))
	_, err := s.Effects(formatRunID(1))
	requireCorrupt(t, err)
	_, err = s.AddEffect(formatRunID(1), Effect{}, nil, nil)
	requireCorrupt(t, err)
	_, err = s.Prune(Retention{DeleteUnappliedPatches: true})
	requireCorrupt(t, err)

	// SQLite itself finds nothing wrong with these.
	s = openStore(t, createStateDir(t, content))
	requireNoError(t, s.exec("UPDATE runs SET elapsed_ms = 'text'"))
	_, err = s.ListRuns(RunFilter{}, 1)
	requireCorrupt(t, err)
	requireNoError(t, s.exec("UPDATE reports SET report = zeroblob(9)"))
	_, err = s.Report(formatRunID(1))
	requireCorrupt(t, err)
}

func TestRepair_ReadsWriteAheadLog(t *testing.T) {
	t.Parallel()
	content, _ := createFixture(t)
	s := openStore(t, createStateDir(t, content))
	addRuns(t, s, fixtureRunCount, 3)
	wal, original := readFile(t, getDatabasePath(s.dir)+walSuffix), dumpRows(t, s)
	for name, c := range map[string]struct {
		content []byte
		maxLost int
	}{
		"an index is corrupt": {zeroRootPage(t, content, "turns_of_conversation"), 0},
		"the file is empty":   {nil, len(original) - 3*6},
	} {
		dir := createStateDir(t, c.content)
		requireNoError(t, os.WriteFile(getDatabasePath(dir)+walSuffix, append(wal, "an incomplete frame"...), 0o600))
		repaired, err := Repair(t.Context(), dir, filepath.Base)
		requireNoError(t, err)
		recovered := openStore(t, dir)
		run, err := recovered.Run(formatRunID(fixtureRunCount + 2))
		if lost := countLostRows(t, original, dumpRows(t, recovered), repaired); lost > c.maxLost || err != nil || run.Status != "done" {
			t.Errorf("%s: lost %d rows, expected at most %d; the last run is %+v (%v)", name, lost, c.maxLost, run, err)
		}
	}
}

func TestRepair_RestoresNoDeletedRow(t *testing.T) {
	t.Parallel()
	content, _ := createFixture(t)
	s := openStore(t, createStateDir(t, content))
	requireNoError(t, s.exec("DELETE FROM effects WHERE id > 35"))
	original := dumpRows(t, s)
	requireNoError(t, s.Close())
	_, recovered := repairAndDump(t, createStateDir(t, zeroRootPage(t, readFile(t, getDatabasePath(s.dir)), "effects")))
	if !maps.Equal(recovered, original) {
		t.Errorf("%d rows, expected the same %d", len(recovered), len(original))
	}
}

func TestRepair_RejectsLiveRunAndWaitsForIdleProcess(t *testing.T) {
	t.Parallel()
	content, _ := createFixture(t)
	corrupt := zeroRootPage(t, content, "effects")
	s := openStore(t, createStateDir(t, corrupt))
	runLock, err := s.LockRun(formatRunID(7))
	requireNoError(t, err)
	if _, err := Repair(t.Context(), s.dir, filepath.Base); err == nil || !strings.Contains(err.Error(), "live: "+formatRunID(7)) {
		t.Errorf("actual %v, expected an error that names the run", err)
	}
	runLock.Release()

	transaction, err := s.db.Begin()
	requireNoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*lockRetryInterval)
	defer cancel()
	if _, err := Repair(ctx, s.dir, filepath.Base); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("actual %v, expected it to wait for the open connection", err)
	}
	requireNoError(t, transaction.Rollback())
	_, err = s.Effects(formatRunID(7))
	requireCorrupt(t, err)

	_, err = Repair(t.Context(), s.dir, filepath.Base)
	requireNoError(t, err)
	if effects, err := s.Effects(formatRunID(7)); err != nil || len(effects) != 1 {
		t.Errorf("the store that stayed open reads %v (%v), expected one effect", effects, err)
	}
}

func TestRepair_PreservesUnlistedPatches(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	addRuns(t, s, 0, 1)
	path, err := s.SaveText(formatRunID(0), "changes.patch", "the patch")
	requireNoError(t, errors.Join(err, s.SavePatch(formatRunID(0), Patch{Path: path}), s.Close()))
	requireNoError(t, os.WriteFile(getDatabasePath(s.dir), zeroRootPage(t, readFile(t, getDatabasePath(s.dir)), "patches"), 0o600))
	repaired, _ := repairAndDump(t, s.dir)
	kept := filepath.Join(repaired.PatchesDir, strings.TrimPrefix(path, s.RunDir("")))
	if string(readFile(t, path)) != "the patch" {
		t.Errorf("%s has changed", path)
	}
	_, err = openStore(t, s.dir).Prune(Retention{})
	requireNoError(t, err)
	if string(readFile(t, kept)) != "the patch" {
		t.Errorf("%s has changed", kept)
	}
}

// This test modifies migrations, so it is not parallel.
func TestRepair_HandlesEachFormat(t *testing.T) {
	older, original := createFixture(t)
	older = zeroRootPage(t, older, "runs") // which the migration reads
	released := migrations
	defer func() { migrations = released }()
	migrations = append(slices.Clip(released), "CREATE TABLE added (id TEXT PRIMARY KEY); INSERT INTO added SELECT id FROM runs")
	newer, _ := createFixture(t)
	s := openStore(t, createStateDir(t, newer))
	requireNoError(t, errors.Join(s.exec("INSERT INTO added SELECT id FROM runs"), s.Close()))
	newer = zeroRootPage(t, readFile(t, getDatabasePath(s.dir)), "effects")
	for name, content := range map[string][]byte{"older": older, "newer": newer} {
		dir := createStateDir(t, content)
		_, err := Repair(t.Context(), dir, filepath.Base)
		requireNoError(t, err)
		if recovered := dumpRows(t, openStore(t, dir)); len(recovered) != len(original)+fixtureRunCount {
			t.Errorf("%s: %d rows, expected %d", name, len(recovered), len(original)+fixtureRunCount)
		}
	}

	migrations = released
	dir := createStateDir(t, newer)
	if _, err := Repair(t.Context(), dir, filepath.Base); err == nil || !strings.Contains(err.Error(), "upgrade") || !bytes.Equal(readFile(t, getDatabasePath(dir)), newer) {
		t.Errorf("actual %v, expected a newer format to be refused untouched", err)
	}
}

func TestSchema_HasOnlyRowIDTables(t *testing.T) {
	t.Parallel()
	names, err := queryRows(openStore(t, t.TempDir()), singleColumn[string], "SELECT name FROM pragma_table_list WHERE wr OR type != 'table'")
	if err != nil || names != nil {
		t.Errorf("%v are virtual or WITHOUT ROWID (%v)", names, err)
	}
}
