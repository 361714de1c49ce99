package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// ErrCorrupt matches every error that Repair resolves.
var ErrCorrupt = errors.New("the database is corrupt")

var errLockTimeout = errors.New("timed out waiting for \"cli-bridge runs repair\" to release the database lock")

// corruptionError is corruption that SQLite itself does not report.
type corruptionError string

func (c corruptionError) Error() string { return string(c) }

type errorCause int

const (
	causeUnknown errorCause = iota
	causeCorrupt
	causeNoSpace
	causeReadOnly
	causeCannotOpen
	causeBusy
	causeIO
)

func classifyError(err error) errorCause {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		switch sqliteErr.Code() & 0xff { // the primary result code
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
			return causeCorrupt
		case codes.SQLITE_FULL:
			return causeNoSpace
		case codes.SQLITE_READONLY, codes.SQLITE_PERM:
			return causeReadOnly
		case codes.SQLITE_CANTOPEN:
			return causeCannotOpen
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_PROTOCOL:
			return causeBusy
		case codes.SQLITE_IOERR:
			return causeIO
		}
	}
	switch {
	case errors.As(err, new(corruptionError)):
		return causeCorrupt
	case isNoSpaceError(err):
		return causeNoSpace
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return causeReadOnly
	case errors.Is(err, errLockTimeout):
		return causeBusy
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.ENOLCK):
		return causeIO
	}
	return causeUnknown
}

func (s *Store) explainWriteError(err error) error { return s.explainError("write to", err) }

// diagnoseError is explainError for use outside a transaction. It may run Check, because corruption can
// also appear as a missing table, a value of the wrong type or a read-only file.
func (s *Store) diagnoseError(verb string, err error) error {
	if cause := classifyError(err); cause == causeUnknown || cause == causeReadOnly {
		if checkErr := s.Check(); errors.Is(checkErr, ErrCorrupt) {
			return checkErr
		}
	}
	return s.explainError(verb, err)
}

// explainError wraps err with its cause and the fix. verb is the failed operation: "use" or "write
// to". It runs no query, so it may be called inside a transaction.
func (s *Store) explainError(verb string, err error) error {
	cause := classifyError(err)
	// SQLite hides the errno, and also uses these codes for a quota, a full disk and a read-only mount.
	if cause == causeIO || cause == causeCannotOpen {
		if probed := classifyError(probeWrite(s.dir)); probed == causeNoSpace || probed == causeReadOnly {
			cause = probed
		}
	}
	var advice string
	switch cause {
	case causeCorrupt:
		return fmt.Errorf("%w: %s: %w. To recover the readable rows, run: cli-bridge runs repair", ErrCorrupt, getDatabasePath(s.dir), err)
	case causeNoSpace:
		verb, advice = "write to", "the disk or a quota is full; free disk space, or set CLI_BRIDGE_STATE_DIR to another directory"
	case causeReadOnly:
		advice = "the directory is read-only for this process; check its permissions, its mount and any sandbox, or set CLI_BRIDGE_STATE_DIR to another directory"
	case causeCannotOpen:
		advice = "this process cannot open or create the files of state.db; check their permissions and any sandbox, or set CLI_BRIDGE_STATE_DIR to another directory"
	case causeBusy:
		advice = "another process holds the database lock; retry, or resume or terminate that process if it is suspended"
	case causeIO:
		advice = "the file system reports an I/O error; check the disk or the mount, or set CLI_BRIDGE_STATE_DIR to another directory"
	case causeUnknown:
		return fmt.Errorf("cannot %s the state directory %s (set CLI_BRIDGE_STATE_DIR to use another): %w", verb, s.dir, err)
	}
	return fmt.Errorf("cannot %s the state directory %s: %s: %w", verb, s.dir, advice, err)
}

// probeWrite returns the error of a write to a new file in dir, beyond the size of the database's files.
func probeWrite(dir string) error {
	const probeBytes = 64 << 10
	file, err := os.CreateTemp(dir, "probe-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	var offset int64
	for _, suffix := range []string{"", walSuffix} {
		if info, err := os.Stat(getDatabasePath(dir) + suffix); err == nil {
			offset = max(offset, info.Size())
		}
	}
	_, err = file.WriteAt(make([]byte, probeBytes), offset)
	return cmp.Or(err, file.Close()) // NFS reports a quota on close
}

func getDatabasePath(dir string) string { return filepath.Join(dir, "state.db") }
