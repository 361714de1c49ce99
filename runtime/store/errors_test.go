package store

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestExplainError_NamesEachCause(t *testing.T) {
	t.Parallel()
	for expected, causeError := range map[string]func(*Store) error{
		"free disk space": func(s *Store) error {
			requireNoError(t, s.exec("PRAGMA max_page_count = 1"))
			return s.AddRating("a", "", 1, strings.Repeat("x", 10*pageSize))
		},
		"directory is read-only": func(s *Store) error {
			requireNoError(t, s.exec("PRAGMA query_only = true"))
			return s.AddRating("a", "", 1, "")
		},
		"another process holds the database lock": func(s *Store) error {
			transaction, err := openStore(t, s.dir).db.Begin()
			requireNoError(t, err)
			defer func() { requireNoError(t, transaction.Rollback()) }()
			requireNoError(t, s.exec("PRAGMA busy_timeout = 0"))
			return s.AddRating("a", "", 1, "")
		},
		"cannot open or create": func(s *Store) error {
			requireNoError(t, s.Close())
			requireNoError(t, os.Mkdir(getDatabasePath(s.dir)+walSuffix, 0o700))
			_, err := Open(s.dir)
			return err
		},
		"reports an I/O error": func(s *Store) error {
			return s.explainWriteError(&fs.PathError{Op: "open", Path: "locks", Err: syscall.EIO})
		},
		"no such table": func(s *Store) error { return s.exec("DELETE FROM absent") },
	} {
		err := causeError(openStore(t, t.TempDir()))
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "free disk space") != (expected == "free disk space") {
			t.Errorf("actual %v, expected %q and no other cause", err, expected)
		}
	}
}
