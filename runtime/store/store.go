// Package store persists runs, their journals and the health of lanes. It uses one SQLite file and a
// few directories, which many processes may use concurrently. docs/internals/architecture.md describes the format.
package store

import (
	"database/sql"
	_ "embed"
	"fmt"
	"sync"
	"time"
)

//go:embed format1.sql
var format1 string

// migrations[n] upgrades a store from format n to n+1. Never edit a released migration.
var migrations = []string{format1}

// Store is safe for concurrent use.
type Store struct {
	dir        string
	db         *sql.DB
	statements sync.Map // *sql.Stmt by query text
}

// maxIdleTime is how long an unused connection stays open. Repair waits for every
// connection to close, and an idle server must not block it.
const maxIdleTime = 2 * time.Second

// Open opens the store in dir, creating or migrating it as needed. It rejects a store written by a
// newer version without modifying it.
func Open(dir string) (*Store, error) {
	return openWith(&connector{dir: dir, detectNetworkFS: detectNetworkFS})
}

func openWith(c *connector) (*Store, error) {
	s := &Store{dir: c.dir, db: sql.OpenDB(c)}
	s.db.SetMaxOpenConns(1)
	s.db.SetConnMaxIdleTime(maxIdleTime)
	if err := s.db.Ping(); err != nil {
		s.db.Close()
		return nil, s.explainError("use", err)
	}
	return s, nil
}

// Close releases the database.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) prepareCached(query string) (*sql.Stmt, error) {
	if cached, ok := s.statements.Load(query); ok {
		return cached.(*sql.Stmt), nil
	}
	statement, err := s.db.Prepare(query)
	if err != nil {
		return nil, err
	}
	s.statements.Store(query, statement)
	return statement, nil
}

func (s *Store) exec(query string, args ...any) error {
	_, err := s.insert(query, args...)
	return err
}

// insert executes query and returns the ID of the inserted row, or 0 if no row changed.
func (s *Store) insert(query string, args ...any) (id int64, err error) {
	statement, err := s.prepareCached(query)
	if err != nil {
		return 0, s.diagnoseError("write to", err)
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, s.diagnoseError("write to", err)
	}
	if count, err := result.RowsAffected(); count == 0 {
		return 0, err
	}
	return result.LastInsertId()
}

// Sync returns once all previous writes would survive a power failure. With a rollback journal each
// commit is already synced, and the checkpoint does nothing.
func (s *Store) Sync() error {
	isBusy, err := queryRow(s, checkpointFields, "PRAGMA wal_checkpoint(FULL)")
	if isBusy { // SQLite reports this in the result row, not as an error
		return fmt.Errorf("cannot sync the database in %s: another process holds its lock; retry", s.dir)
	}
	return err
}

// checkpointFields returns the scan targets for PRAGMA wal_checkpoint, keeping only its busy flag.
func checkpointFields(isBusy *bool) []any { return []any{isBusy, new(int), new(int)} }

// queryRows returns a T for each row of query. fields returns the scan targets within a T.
func queryRows[T any](s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	values, err := scanRows(s, fields, query, args...)
	if err != nil {
		return nil, s.diagnoseError("use", err)
	}
	return values, nil
}

// scanRows is queryRows without error diagnosis. A column that is scanned into a []byte must be CBOR.
func scanRows[T any](s *Store, fields func(*T) []any, query string, args ...any) (values []T, err error) {
	statement, err := s.prepareCached(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		targets := fields(&value)
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for _, target := range targets {
			if blob, ok := target.(*[]byte); ok {
				if err := validateBlob(*blob); err != nil {
					return nil, err
				}
			}
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// queryRow returns the first result of queryRows, or the zero value if there is none.
func queryRow[T any](s *Store, fields func(*T) []any, query string, args ...any) (value T, err error) {
	values, err := queryRows(s, fields, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

// singleColumn returns the scan target for a row that has one column.
func singleColumn[T any](value *T) []any { return []any{value} }

// unixMillis scans a column of Unix milliseconds into target.
type unixMillis struct{ target *time.Time }

func (m unixMillis) Scan(column any) error {
	if count, ok := column.(int64); ok {
		*m.target = time.UnixMilli(count)
	}
	return nil
}

func nowMillis() int64 { return time.Now().UnixMilli() }
