package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

const (
	busyTimeout       = 30 * time.Second
	lockRetryInterval = 20 * time.Millisecond
	walSuffix         = "-wal"
	// maxPlausibleFormat distinguishes a corrupt user_version from that of a newer cli-bridge.
	maxPlausibleFormat = 255
)

// connector opens connections to a database that is created, migrated, and in a journal
// mode that is safe on its file system.
type connector struct {
	dir             string
	detectNetworkFS func(path string) string
	// hasExclusiveLock is true if the caller, Repair, already holds the database lock.
	hasExclusiveLock bool
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

// connection holds a shared database lock, so that Repair cannot replace an open file.
type connection struct {
	sqliteConn
	lock *flock.Flock
}

func (c connection) Close() error { return errors.Join(c.sqliteConn.Close(), c.lock.Close()) }

func newDatabaseLock(dir string, options ...flock.Option) *flock.Flock {
	return flock.New(filepath.Join(dir, "locks", "database"), options...)
}

func (c *connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	for _, name := range []string{"locks", "logs"} {
		if err := os.MkdirAll(filepath.Join(c.dir, name), 0o700); err != nil {
			return nil, err
		}
	}
	lock := newDatabaseLock(c.dir)
	if !c.hasExclusiveLock {
		ctx, cancel := context.WithTimeout(ctx, busyTimeout)
		defer cancel()
		// Ignore other errors: they indicate a read-only directory, in which reads must still work.
		if _, err := lock.TryRLockContext(ctx, lockRetryInterval); errors.Is(err, context.DeadlineExceeded) {
			return nil, errLockTimeout
		}
	}
	conn, err := c.openDatabase()
	if err != nil {
		lock.Close()
		return nil, err
	}
	return connection{conn, lock}, nil
}

// openDatabase opens the database, first creating or migrating it if necessary.
func (c *connector) openDatabase() (sqliteConn, error) {
	path := getDatabasePath(c.dir)
	isNetwork := c.detectNetworkFS(path) != ""
	// SQLite treats an empty file as a new database, and deletes its write-ahead log.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && !isNetwork {
		conn, version, err := openVersioned(path)
		if err != nil || version == len(migrations) {
			return conn, err
		}
		conn.Close()
	}
	// SQLite does not wait for other processes to change the journal mode, so serialize with a file lock.
	lock := flock.New(filepath.Join(c.dir, "locks", "migration"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer lock.Close()
	lockErr := lock.Lock() // ignored unless a migration is needed
	isNew, err := c.createIfMissing(path)
	if err != nil {
		return nil, err
	}
	if isNetwork {
		if err := disableWAL(path); err != nil {
			return nil, err
		}
	}
	conn, version, err := openVersioned(path)
	if err != nil || version == len(migrations) {
		return conn, err
	}
	err = lockErr
	if err == nil {
		err = upgradeDatabase(conn, version, isNetwork)
	}
	conn.Close()
	if err != nil {
		if isNew { // otherwise the next open would report a truncated file
			_ = os.Remove(path)
		}
		return nil, err
	}
	conn, _, err = openVersioned(path)
	return conn, err
}

// createIfMissing creates an empty database file. It returns a corruptionError for an existing file
// that was truncated to 0 bytes.
func (c *connector) createIfMissing(path string) (isNew bool, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, os.WriteFile(path, nil, 0o600) // SQLite would create it world-readable, and it contains prompts
	}
	if err != nil || info.Size() > 0 {
		return false, err
	}
	if wal, err := os.Stat(path + walSuffix); err == nil && wal.Size() > 0 || len(listRunIDs(c.dir, "logs", "runs")) > 0 {
		return false, corruptionError("the database file is empty, although runs were stored in it")
	}
	return false, nil
}

// listRunIDs returns the IDs of the runs that have an entry in the given subdirectories of dir.
func listRunIDs(dir string, subdirectories ...string) (ids []string) {
	for _, subdirectory := range subdirectories {
		entries, _ := os.ReadDir(filepath.Join(dir, subdirectory)) // it may not exist yet
		for _, entry := range entries {
			if id := strings.TrimSuffix(entry.Name(), ".log"); runIDPattern().MatchString(id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// formatDSN returns the data source name of the existing database at path. The pragmas run before the
// first read.
func formatDSN(path string, pragmas ...string) string {
	query := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": append(pragmas, fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()))}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	return name.String()
}

func openConnection(path string, pragmas ...string) (sqliteConn, error) {
	conn, err := new(sqlite.Driver).Open(formatDSN(path, pragmas...))
	if err != nil {
		return nil, err
	}
	return conn.(sqliteConn), nil
}

// openVersioned opens the database at path, sets the synchronous level that its journal mode requires,
// and returns its format version.
func openVersioned(path string) (_ sqliteConn, version int, err error) {
	conn, err := openConnection(path)
	if err != nil {
		return nil, 0, err
	}
	stored, versionErr := queryValue[int64](conn, "PRAGMA user_version")
	mode, modeErr := queryValue[string](conn, "PRAGMA journal_mode")
	synchronous := "extra" // a rollback journal needs this for a commit to survive a power failure
	if mode == "wal" {
		synchronous = "normal"
	}
	err = cmp.Or(versionErr, validateFormat(stored), modeErr)
	switch {
	case err == nil:
		err = execScript(conn, "PRAGMA synchronous = "+synchronous)
	case strings.Contains(err.Error(), "unsupported file format"): // a header field, for which SQLite has no result code
		err = corruptionError(err.Error())
	}
	if err != nil {
		conn.Close()
		return nil, 0, err
	}
	return conn, int(stored), nil
}

func validateFormat(version int64) error {
	switch {
	case version < 0 || version > maxPlausibleFormat:
		return corruptionError(fmt.Sprintf("the database header has an invalid user_version %d", version))
	case version > int64(len(migrations)):
		return fmt.Errorf("the database has format %d, but this version supports formats up to %d; upgrade cli-bridge", version, len(migrations))
	}
	return nil
}

// upgradeDatabase brings a database from version, which is 0 if it is new, to the current format.
func upgradeDatabase(conn sqliteConn, version int, isNetwork bool) error {
	if version == 0 {
		if err := initializeDatabase(conn, isNetwork); err != nil {
			return err
		}
	}
	return migrateDatabase(conn, version, len(migrations))
}

func initializeDatabase(conn sqliteConn, isNetwork bool) error {
	schemaRowCount, err := queryValue[int64](conn, "SELECT count(*) FROM sqlite_schema")
	if err != nil {
		return err
	}
	if schemaRowCount > 0 {
		return corruptionError("the database has tables, but its user_version is 0")
	}
	if isNetwork { // unlike the pragma alone, VACUUM also changes a file that has a header
		return execScript(conn, "PRAGMA auto_vacuum = incremental; VACUUM")
	}
	return execScript(conn, "PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal")
}

func migrateDatabase(conn sqliteConn, fromVersion, toVersion int) error {
	for version := fromVersion; version < toVersion; version++ {
		script := fmt.Sprintf("BEGIN IMMEDIATE; %s; PRAGMA user_version = %d; COMMIT", migrations[version], version+1)
		if err := execScript(conn, script); err != nil {
			return err
		}
	}
	return nil
}

func execScript(conn sqliteConn, script string) error {
	_, err := conn.ExecContext(context.Background(), script, nil)
	return err
}

// queryValue returns the result of a query that has one row and one column.
func queryValue[T int64 | string](conn sqliteConn, query string) (value T, err error) {
	rows, err := conn.QueryContext(context.Background(), query, nil)
	if err != nil {
		return value, err
	}
	defer rows.Close()
	columns := make([]driver.Value, 1)
	err = rows.Next(columns)
	value, _ = columns[0].(T)
	return value, err
}
