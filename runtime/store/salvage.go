package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/store/internal/dbfile"
)

// TableSalvage counts the rows of one table that Repair recovered and lost.
type TableSalvage struct {
	Name          string `json:"name"`
	RecoveredRows int    `json:"recovered_rows"`
	CorruptRows   int    `json:"corrupt_rows"`
	// HasCorruptPages is true if an unknown number of further rows may be lost.
	HasCorruptPages bool `json:"has_corrupt_pages"`
}

// IsComplete reports whether no row can have been lost.
func (t TableSalvage) IsComplete() bool { return t.CorruptRows == 0 && !t.HasCorruptPages }

// salvager copies the rows of a corrupt file into an empty database of the same format.
type salvager struct {
	source  *dbfile.File
	target  *sql.Tx
	tables  []tableSchema
	results []TableSalvage // by the index in tables
	// leavesByRoot is from the pointer map, which names a page's table even if its parent is corrupt.
	leavesByRoot map[uint32][]uint32
	isCopied     map[uint32]bool // by leaf page
}

func salvageRows(source *dbfile.File, db *sql.DB) ([]TableSalvage, error) {
	tables, err := readSchema(db)
	if err != nil {
		return nil, err
	}
	target, err := db.Begin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = target.Rollback() }() // a no-op after Commit
	s := &salvager{
		source: source, target: target, tables: tables,
		results: make([]TableSalvage, len(tables)), leavesByRoot: source.FindLeaves(), isCopied: map[uint32]bool{},
	}
	roots := s.findRootPages()
	for index, table := range tables {
		leaves, isComplete := source.WalkTree(roots[table.name])
		s.results[index] = TableSalvage{Name: table.name, HasCorruptPages: !isComplete}
		if root := roots[table.name]; root != 0 {
			leaves = slices.Concat(leaves, s.leavesByRoot[root])
		}
		slices.Sort(leaves)
		for _, leaf := range slices.Compact(leaves) {
			if err := s.copyLeaf(leaf, index); err != nil {
				return nil, err
			}
		}
	}
	// Copy unreachable leaves last, so that a stale copy of a row never replaces a reachable one.
	for _, leaf := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(s.leavesByRoot))...))) {
		if index := s.inferTable(leaf); index >= 0 && s.results[index].HasCorruptPages {
			if err := s.copyLeaf(leaf, index); err != nil {
				return nil, err
			}
		}
	}
	return s.results, target.Commit()
}

// findRootPages returns each table's root page in the source, from its sqlite_schema. Where
// that row is lost, it is the page that the migrations allocate.
func (s *salvager) findRootPages() map[string]uint32 {
	roots := map[string]uint32{}
	leaves, _ := s.source.WalkTree(dbfile.SchemaRoot)
	for _, leaf := range slices.Concat(s.leavesByRoot[0], s.leavesByRoot[dbfile.SchemaRoot], leaves) {
		for row, ok := range s.source.ReadRows(leaf) {
			if !ok || len(row.Values) != 5 || row.Values[0] != "table" && row.Values[0] != "index" {
				break
			}
			name, _ := row.Values[1].(string)
			root, _ := row.Values[3].(int64)
			roots[name], s.isCopied[leaf] = uint32(root), true
		}
	}
	// After a VACUUM has renumbered the root pages, those of the migrations no longer apply.
	isRenumbered := slices.ContainsFunc(s.tables, func(t tableSchema) bool { return roots[t.name] != 0 && roots[t.name] != t.rootPage })
	for _, table := range s.tables {
		if roots[table.name] == 0 && !isRenumbered {
			roots[table.name] = table.rootPage
		}
	}
	return roots
}

// inferTable returns the index of the only table that matches a row of an uncopied leaf, or -1.
func (s *salvager) inferTable(leaf uint32) int {
	if s.isCopied[leaf] {
		return -1
	}
	for row, ok := range s.source.ReadRows(leaf) {
		var matches []int
		for index, table := range s.tables {
			if ok && len(row.Values) == len(table.columns) && table.acceptsRow(row) && hasTypicalBlob(table.name, row) {
				matches = append(matches, index)
			}
		}
		if len(matches) == 1 {
			return matches[0]
		}
	}
	return -1
}

// hasTypicalBlob distinguishes the rows of invocations and reports, whose column types are the same.
func hasTypicalBlob(table string, row dbfile.Row) bool {
	if table != "invocations" && table != "reports" {
		return true
	}
	var fields struct{ Program, Status *cbor.RawMessage }
	blob, _ := row.Values[1].([]byte)
	return effect.Unmarshal(blob, &fields) == nil && (table == "invocations" && fields.Program != nil || table == "reports" && fields.Status != nil)
}

func (s *salvager) copyLeaf(leaf uint32, tableIndex int) error {
	table, result := s.tables[tableIndex], &s.results[tableIndex]
	for row, ok := range s.source.ReadRows(leaf) {
		if !ok || !table.acceptsRow(row) {
			result.CorruptRows++
			continue
		}
		err := table.insertRow(s.target, row)
		if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok && sqliteErr.Code()&0xff == codes.SQLITE_CONSTRAINT {
			result.CorruptRows++
		} else if err != nil {
			return err
		} else {
			result.RecoveredRows++
			s.isCopied[leaf] = true
		}
	}
	return nil
}

// acceptsRow reports whether each value is valid for its column. A row from before an ADD COLUMN has
// fewer values.
func (t tableSchema) acceptsRow(row dbfile.Row) bool {
	return len(row.Values) <= len(t.columns) && slices.EqualFunc(t.columns[:len(row.Values)], row.Values, columnSchema.acceptsValue)
}

func (c columnSchema) acceptsValue(value driver.Value) bool {
	isNumeric := c.declaredType == "INTEGER" || c.declaredType == "REAL"
	switch value := value.(type) {
	case nil:
		return c.isRowID || !c.isNotNull
	case string:
		return !isNumeric && c.declaredType != "BLOB"
	case []byte:
		return !isNumeric && (c.declaredType != "BLOB" || validateBlob(value) == nil)
	}
	return !c.isRowID && c.declaredType != "TEXT" && c.declaredType != "BLOB"
}

// insertRow keeps the rowid, by which some queries order their rows.
func (t tableSchema) insertRow(target *sql.Tx, row dbfile.Row) error {
	names, args := []string{"rowid"}, []any{row.ID}
	for index, value := range row.Values {
		if column := t.columns[index]; !column.isRowID {
			names, args = append(names, quoteIdentifier(column.name)), append(args, value)
		}
	}
	_, err := target.Exec(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", quoteIdentifier(t.name), strings.Join(names, ", "), strings.Repeat(", ?", len(names)-1)), args...)
	return err
}
