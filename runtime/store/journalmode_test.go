package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"sync"
	"testing"
)

func openOnNetworkFS(dir string) (*Store, error) {
	return openWith(&connector{dir: dir, detectNetworkFS: func(string) string { return "nfs" }})
}

func requirePragmas(t *testing.T, s *Store, expected map[string]string) {
	t.Helper()
	for name, value := range expected {
		if actual, err := queryRow(s, singleColumn[string], "PRAGMA "+name); err != nil || actual != value {
			t.Errorf("%s is %s (%v), expected %s", name, actual, err, value)
		}
	}
	requireNoError(t, s.Sync())
}

// rollbackPragmas has synchronous = extra, with which a commit is durable without Sync.
var rollbackPragmas = map[string]string{"journal_mode": "delete", "synchronous": "3", "locking_mode": "normal", "auto_vacuum": "2"}

func TestOpen_UsesWALOnLocalFileSystem(t *testing.T) {
	t.Parallel()
	s, err := openWith(&connector{dir: t.TempDir(), detectNetworkFS: func(string) string { return "" }})
	requireNoError(t, err)
	defer s.Close()
	requirePragmas(t, s, map[string]string{"journal_mode": "wal", "synchronous": "1", "auto_vacuum": "2"})
}

func TestOpen_KeepsRollbackJournalOfNetworkDatabase(t *testing.T) {
	t.Parallel()
	s, err := openOnNetworkFS(t.TempDir())
	requireNoError(t, err)
	requirePragmas(t, s, rollbackPragmas)
	requireNoError(t, s.Close())
	requirePragmas(t, openStore(t, s.dir), rollbackPragmas) // as the file server sees it
}

func TestOpen_ConvertsMovedWALDatabase(t *testing.T) {
	t.Parallel()
	content, _ := createFixture(t)
	source := openStore(t, createStateDir(t, content))
	addRuns(t, source, fixtureRunCount, 3)
	dir := createStateDir(t, content)
	requireNoError(t, os.WriteFile(getDatabasePath(dir)+walSuffix, readFile(t, getDatabasePath(source.dir)+walSuffix), 0o600))

	stores, errs := make([]*Store, 4), make([]error, 4)
	var waitGroup sync.WaitGroup
	for index := range stores {
		waitGroup.Go(func() { stores[index], errs[index] = openOnNetworkFS(dir) })
	}
	waitGroup.Wait()
	requireNoError(t, errors.Join(errs...))
	for _, s := range stores {
		requirePragmas(t, s, rollbackPragmas)
		if !maps.Equal(dumpRows(t, s), dumpRows(t, source)) {
			t.Error("the rows differ from those before the move")
		}
		requireNoError(t, s.Close())
	}
	for _, suffix := range []string{walSuffix, "-shm"} {
		if _, err := os.Stat(getDatabasePath(dir) + suffix); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("state.db%s exists (%v)", suffix, err)
		}
	}
}
