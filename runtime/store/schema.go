package store

import (
	"database/sql"
	"fmt"
	"strings"
)

// tableSchema is a table's definition, as read from sqlite_schema.
type tableSchema struct {
	name     string
	rootPage uint32
	columns  []columnSchema
}

type columnSchema struct {
	name, declaredType string
	isNotNull          bool
	isRowID            bool // an INTEGER PRIMARY KEY, which a record stores as NULL
}

func readSchema(db *sql.DB) (tables []tableSchema, err error) {
	rows, err := db.Query(`SELECT t.name, t.rootpage, c.name, upper(c.type), c."notnull",
			c.pk AND upper(c.type) = 'INTEGER' AND (SELECT max(pk) FROM pragma_table_info(t.name)) = 1
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.rowid, c.cid`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var table tableSchema
		var column columnSchema
		if err := rows.Scan(&table.name, &table.rootPage, &column.name, &column.declaredType, &column.isNotNull, &column.isRowID); err != nil {
			return nil, err
		}
		if len(tables) == 0 || tables[len(tables)-1].name != table.name {
			tables = append(tables, table)
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, column)
	}
	return tables, rows.Err()
}

// readFormatSchema returns the tables of the current format.
func readFormatSchema() ([]tableSchema, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(strings.Join(migrations, ";\n")); err != nil {
		return nil, err
	}
	return readSchema(db)
}

func quoteIdentifier(name string) string {
	return fmt.Sprintf(`"%s"`, strings.ReplaceAll(name, `"`, `""`))
}
