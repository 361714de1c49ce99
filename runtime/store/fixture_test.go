package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
)

const (
	pageSize        = 4096
	fixtureRunCount = 60
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	requireNoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func encodeBlob[T any](t testing.TB, value T) []byte {
	encoded, err := effect.Marshal(value)
	requireNoError(t, err)
	return encoded
}

func formatRunID(index int) string { return fmt.Sprintf("run_%012x", index) }

// addRuns stores finished runs. Their tables span several pages, and some rows overflow.
func addRuns(t testing.TB, s *Store, first, count int) {
	type invocation struct {
		Program effect.Program
		Dir     string
	}
	for index := first; index < first+count; index++ {
		id, answerSize := formatRunID(index), 100
		if index%20 == 0 {
			answerSize = 3 * pageSize
		}
		requireNoError(t, s.BeginRun(id, "review", "/project", encodeBlob(t, invocation{effect.Program{Main: "review"}, strings.Repeat("/project", 8)})))
		_, err := s.AddEffect(id, Effect{Key: id, Kind: "ask", Position: -index, Started: time.Now()}, nil, encodeBlob(t, []string{strings.Repeat("x", answerSize), "end"}))
		requireNoError(t, err)
		_, err = s.BeginCall(id, Call{Lane: "a", Credits: float64(index) / 4}, DailyCaps{})
		requireNoError(t, err)
		requireNoError(t, s.SavePatch(id, Patch{Path: id + ".patch"}))
		requireNoError(t, s.EndRun(id, "done", "approved", time.Second, encodeBlob(t, struct{ Status, Outcome, Text string }{"done", "approved", strings.Repeat("y", 60)})))
	}
}

// createFixture returns the bytes of a database with fixtureRunCount runs, and its rows.
func createFixture(t testing.TB) (content []byte, rows map[string]bool) {
	s := openStore(t, t.TempDir())
	addRuns(t, s, 0, fixtureRunCount)
	rows = dumpRows(t, s)
	requireNoError(t, s.Close())
	return readFile(t, getDatabasePath(s.dir)), rows
}

func readFile(t testing.TB, path string) []byte {
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return content
}

// createStateDir returns a state directory with content as its database, and the log of one run.
func createStateDir(t testing.TB, content []byte) string {
	dir := t.TempDir()
	requireNoError(t, os.WriteFile(getDatabasePath(dir), content, 0o600))
	requireNoError(t, os.Mkdir(filepath.Join(dir, "logs"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(dir, "logs", formatRunID(0)+".log"), nil, 0o600))
	return dir
}

// dumpRows returns the set of all rows, each as its table's name, its rowid and its values.
func dumpRows(t testing.TB, s *Store) map[string]bool {
	tables, err := readSchema(s.db)
	requireNoError(t, err)
	dump := map[string]bool{}
	for _, table := range tables {
		values := []string{"rowid"}
		for _, column := range table.columns {
			values = append(values, "quote("+quoteIdentifier(column.name)+")")
		}
		found, err := queryRows(s, singleColumn[string], "SELECT "+strings.Join(values, " || ' ' || ")+" FROM "+table.name)
		requireNoError(t, err)
		for _, row := range found {
			dump[table.name+" "+row] = true
		}
	}
	return dump
}
