package store

import (
	"path/filepath"
	"strings"
)

// RunFilter selects runs. An empty field selects all.
type RunFilter struct {
	// Dir selects the runs in that directory or below it.
	Dir string
	// Status selects the runs that have it, or that have OrStatus.
	Status, OrStatus string
	Outcome          string
	ExcludedTool     string
}

// ListRuns returns the newest runs that match filter, newest first. A negative limit returns all.
func (s *Store) ListRuns(filter RunFilter, limit int) ([]Run, error) {
	conditions, args := []string{"TRUE"}, []any{}
	addCondition := func(condition string, values ...any) {
		conditions, args = append(conditions, condition), append(args, values...)
	}
	if filter.Status != "" {
		addCondition("status IN (?, ?)", filter.Status, filter.OrStatus)
	}
	if filter.Outcome != "" {
		addCondition("outcome = ?", filter.Outcome)
	}
	if filter.ExcludedTool != "" {
		addCondition("tool != ?", filter.ExcludedTool)
	}
	if filter.Dir != "" {
		// The paths below dir sort between dir + separator and dir + the byte after the separator.
		dir := strings.TrimSuffix(filter.Dir, string(filepath.Separator))
		addCondition("dir BETWEEN ? AND ? AND (dir = ? OR dir >= ? AND dir != ?)",
			dir, dir+string(filepath.Separator+1), dir, dir+string(filepath.Separator), dir+string(filepath.Separator+1))
	}
	query := selectRunsSQL + "WHERE " + strings.Join(conditions, " AND ") + " ORDER BY rowid DESC LIMIT ?"
	return queryRows(s, runFields, query, append(args, limit)...)
}

// FindRunsByPrefix returns at most limit runs whose ID starts with prefix, ordered by ID.
func (s *Store) FindRunsByPrefix(prefix string, limit int) ([]Run, error) {
	return queryRows(s, runFields, selectRunsSQL+"WHERE id >= ? AND id < ? ORDER BY id LIMIT ?", prefix, prefix+"\U0010FFFF", limit)
}

// ListRunLanes returns the keys of the lanes that run id has called, in the order of their first call.
func (s *Store) ListRunLanes(id string) ([]string, error) {
	return queryRows(s, singleColumn[string], "SELECT lane FROM calls WHERE run_id = ? GROUP BY lane ORDER BY min(id)", id)
}
