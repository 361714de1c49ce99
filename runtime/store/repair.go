package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"cli-bridge/runtime/store/internal/dbfile"
)

// repairLockTimeout is how long Repair waits for other processes to close the database.
const repairLockTimeout = 5 * maxIdleTime

// RepairResult is the result of Repair. It is the zero value if the database was intact.
type RepairResult struct {
	BackupPath string         `json:"backup_path,omitempty"` // of the corrupt file
	Tables     []TableSalvage `json:"tables,omitempty"`
	RunLosses
}

// Repair replaces a corrupt database in dir with one that has its readable rows. It keeps the
// corrupt file, changes nothing in runs/, and refuses while a run is live. getToolName
// returns the name of the tool whose script is at a path.
func Repair(ctx context.Context, dir string, getToolName func(path string) string) (RepairResult, error) {
	s := &Store{dir: dir} // used only for paths and error messages
	if err := checkDatabase(dir, false); !errors.Is(err, ErrCorrupt) {
		return RepairResult{}, err
	}
	if live := slices.DeleteFunc(listRunIDs(dir, "locks"), func(id string) bool { return !s.IsRunLocked(id) }); len(live) > 0 {
		return RepairResult{}, fmt.Errorf("cannot repair the database while these runs are live: %s; wait for them, cancel them or terminate their processes, then retry", strings.Join(live, ", "))
	}
	lock := newDatabaseLock(dir, flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer lock.Close()
	lockCtx, cancel := context.WithTimeout(ctx, repairLockTimeout)
	defer cancel()
	_, err := lock.TryLockContext(lockCtx, lockRetryInterval)
	if err != nil && lockCtx.Err() != nil {
		return RepairResult{}, cmp.Or(ctx.Err(), fmt.Errorf("cannot repair %s while another cli-bridge process has it open; terminate that process, then retry", getDatabasePath(dir)))
	}
	if err != nil {
		return RepairResult{}, s.explainWriteError(err)
	}
	if err := checkDatabase(dir, true); !errors.Is(err, ErrCorrupt) { // a concurrent Repair may have had the lock
		return RepairResult{}, err
	}
	repaired, err := s.replaceDatabase(getToolName)
	if err != nil {
		return RepairResult{}, fmt.Errorf("cannot repair the database: %w", s.explainWriteError(err))
	}
	return repaired, nil
}

func checkDatabase(dir string, hasExclusiveLock bool) error {
	s, err := openWith(&connector{dir: dir, detectNetworkFS: detectNetworkFS, hasExclusiveLock: hasExclusiveLock})
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Check()
}

// replaceDatabase rebuilds the database in a new file, backs up the corrupt file, and renames the new
// file over it.
func (s *Store) replaceDatabase(getToolName func(string) string) (repaired RepairResult, err error) {
	path, err := filepath.EvalSymlinks(getDatabasePath(s.dir))
	if err != nil {
		return repaired, err
	}
	newPath := path + ".repairing"
	defer func() { _ = removeFiles(newPath, databaseSuffixes) }() // after a failure; the next Repair also removes them
	repaired, err = s.rebuildDatabase(path, newPath, getToolName)
	if err != nil {
		return repaired, err
	}
	repaired.BackupPath = path + ".corrupt-" + time.Now().UTC().Format("20060102T150405.000")
	for _, suffix := range databaseSuffixes {
		if err := linkOrCopy(path+suffix, repaired.BackupPath+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return repaired, err
		}
	}
	repaired.PatchesDir, err = s.preservePatches(repaired.unlistedPatches, repaired.BackupPath+"-patches")
	if err != nil {
		return repaired, err
	}
	// SQLite would apply the corrupt file's journal to the new file.
	if err := removeFiles(path, []string{walSuffix, "-shm", "-journal"}); err != nil {
		return repaired, err
	}
	if err := os.Rename(newPath, path); err != nil {
		return repaired, err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Windows cannot sync a directory
		dir.Close()
	}
	return repaired, nil
}

// databaseSuffixes are the suffixes of the files that contain a database's content.
var databaseSuffixes = []string{"", walSuffix, "-journal"}

// rebuildDatabase creates a database at newPath from the readable rows of the one at path.
func (s *Store) rebuildDatabase(path, newPath string, getToolName func(string) string) (repaired RepairResult, err error) {
	source, err := dbfile.Open(path)
	if err != nil {
		return repaired, err
	}
	defer source.Close()
	version := len(migrations)
	stored := source.ReadUserVersion()
	if stored > int64(version) && stored <= maxPlausibleFormat {
		return repaired, validateFormat(stored)
	}
	if stored > 0 && stored < int64(version) {
		version = int(stored)
	}
	if err := cmp.Or(removeFiles(newPath, databaseSuffixes), os.WriteFile(newPath, nil, 0o600)); err != nil {
		return repaired, err
	}
	conn, err := openConnection(newPath)
	if err != nil {
		return repaired, err
	}
	defer conn.Close()
	db, err := sql.Open("sqlite", formatDSN(newPath))
	if err != nil {
		return repaired, err
	}
	defer db.Close()
	if err := cmp.Or(execScript(conn, "PRAGMA auto_vacuum = incremental"), migrateDatabase(conn, 0, version)); err != nil {
		return repaired, err
	}
	repaired.Tables, err = salvageRows(source, db)
	if err != nil {
		return repaired, err
	}
	if err := migrateDatabase(conn, version, len(migrations)); err != nil {
		return repaired, err
	}
	rebuilt := &Store{dir: s.dir, db: db}
	repaired.RunLosses, err = rebuilt.reconcileRuns(repaired.Tables, getToolName)
	if err != nil || detectNetworkFS(path) != "" {
		return repaired, err
	}
	return repaired, execScript(conn, "PRAGMA journal_mode = wal")
}

func removeFiles(path string, suffixes []string) error {
	for _, suffix := range suffixes {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// linkOrCopy makes a hard link, which needs no space, or a copy where the file system has no links.
func linkOrCopy(sourcePath, targetPath string) error {
	if os.Link(sourcePath, targetPath) == nil {
		return nil
	}
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(targetPath, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
