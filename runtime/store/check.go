package store

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Check reads the whole database. If any of it is corrupt, the error matches ErrCorrupt.
func (s *Store) Check() error {
	if err := s.findCorruption(); err != nil {
		return s.explainError("use", err)
	}
	return nil
}

func (s *Store) findCorruption() error {
	// Unlike quick_check, it compares each index with its table. A mismatch fails later writes.
	var integrityResult string
	if err := s.db.QueryRow("PRAGMA integrity_check(1)").Scan(&integrityResult); err != nil {
		return err
	}
	if integrityResult != "ok" {
		return corruptionError(strings.Join(strings.Fields(strings.TrimPrefix(integrityResult, "*** in database main ***")), " "))
	}
	var isWritable bool // SQLite treats a file with an unknown write version as read-only
	if err := s.db.QueryRow("SELECT substr(data, 19, 1) <= x'02' FROM sqlite_dbpage WHERE pgno = 1").Scan(&isWritable); err != nil {
		return err
	}
	if !isWritable {
		return corruptionError("the database header has an unknown write version")
	}
	expected, err := readFormatSchema()
	if err != nil {
		return err
	}
	actual, err := readSchema(s.db)
	if err != nil {
		return err
	}
	for _, table := range expected {
		if !slices.ContainsFunc(actual, func(t tableSchema) bool { return t.name == table.name && slices.Equal(t.columns, table.columns) }) {
			return corruptionError("the definition of the table " + table.name + " is missing or altered")
		}
		for _, column := range table.columns {
			if err := s.checkColumn(table.name, column); err != nil {
				return fmt.Errorf("%s.%s: %w", table.name, column.name, err)
			}
		}
	}
	return nil
}

// checkColumn detects corruption inside the values of column, for which SQLite has no checksum.
func (s *Store) checkColumn(table string, column columnSchema) error {
	query := fmt.Sprintf("SELECT %s FROM %s", quoteIdentifier(column.name), quoteIdentifier(table))
	validate := validateBlob
	switch column.declaredType {
	case "BLOB":
	case "INTEGER", "REAL":
		query += fmt.Sprintf(" WHERE typeof(%s) IN ('text', 'blob')", quoteIdentifier(column.name))
		validate = func([]byte) error { return corruptionError("a value is not a number") }
	default:
		return nil
	}
	rows, err := s.db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var value sql.RawBytes
		if err := rows.Scan(&value); err != nil {
			return err
		}
		if err := validate(value); err != nil {
			return err
		}
	}
	return rows.Err()
}

var getBlobDecoder = sync.OnceValues(cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, MaxNestedLevels: math.MaxUint16}.DecMode)

// validateBlob returns a corruptionError unless blob is empty or well-formed CBOR.
func validateBlob(blob []byte) error {
	decoder, err := getBlobDecoder()
	if err != nil || len(blob) == 0 {
		return err
	}
	if err := decoder.Wellformed(blob); err != nil {
		return corruptionError("a stored value is malformed (" + err.Error() + ")")
	}
	return nil
}
