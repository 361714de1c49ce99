package store

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/builtins/effect"
)

// RunLosses lists, by ID, the runs affected by rows that Repair could not recover.
type RunLosses struct {
	// Rebuilt runs lost their row in the runs table. Repair derived it from their other rows.
	Rebuilt []string `json:"rebuilt_runs,omitempty"`
	// Lost runs have files but no rows.
	Lost              []string `json:"lost_runs,omitempty"`
	WithoutInvocation []string `json:"runs_without_invocation,omitempty"`
	WithoutReport     []string `json:"runs_without_report,omitempty"`
	// PatchesDir contains the patches that may have lost their row. Prune does not delete it.
	PatchesDir string `json:"patches_dir,omitempty"`

	unlistedPatches []string // relative to runs/
}

// reconcileRuns rebuilds the missing run rows of a salvaged database, and lists the runs that lost
// data.
func (s *Store) reconcileRuns(tables []TableSalvage, getToolName func(string) string) (losses RunLosses, err error) {
	listIDs := func(query string) []string {
		ids, listErr := scanRows(s, singleColumn[string], query+" ORDER BY 1")
		err = cmp.Or(err, listErr)
		return ids
	}
	losses.Rebuilt = listIDs("SELECT run_id FROM invocations UNION SELECT run_id FROM reports EXCEPT SELECT id FROM runs")
	for _, id := range losses.Rebuilt {
		err = cmp.Or(err, s.rebuildRun(id, getToolName))
	}
	losses.WithoutInvocation = listIDs("SELECT id FROM runs EXCEPT SELECT run_id FROM invocations")
	losses.WithoutReport = listIDs("SELECT id FROM runs WHERE status != 'running' EXCEPT SELECT run_id FROM reports")
	stored := listIDs("SELECT id FROM runs")
	for _, id := range slices.Compact(slices.Sorted(slices.Values(listRunIDs(s.dir, "logs", "runs")))) {
		if _, isStored := slices.BinarySearch(stored, id); !isStored {
			losses.Lost = append(losses.Lost, id)
		}
	}
	if slices.ContainsFunc(tables, func(t TableSalvage) bool { return t.Name == "patches" && !t.IsComplete() }) {
		listed := listIDs("SELECT path FROM patches")
		names, _ := fs.Glob(os.DirFS(s.RunDir("")), "run_*/*/*.patch") // the pattern is valid
		losses.unlistedPatches = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(listed, s.RunDir(name)) })
	}
	return losses, err
}

// rebuildRun adds the row in runs of a run that has an invocation or a report.
func (s *Store) rebuildRun(id string, getToolName func(string) string) error {
	var invocation struct {
		Program effect.Program
		Dir     string
	}
	report := struct{ Status, Outcome string }{Status: "running"} // displayed as interrupted
	encodedInvocation, invocationErr := s.Invocation(id)
	encodedReport, reportErr := s.Report(id)
	if err := cmp.Or(invocationErr, reportErr); err != nil {
		return err
	}
	// Either may be missing, and then its fields keep their defaults.
	_, _ = effect.Unmarshal(encodedInvocation, &invocation), effect.Unmarshal(encodedReport, &report)
	tool := "unknown"
	if invocation.Program.Main != "" {
		tool = getToolName(invocation.Program.Main)
	}
	return s.exec(`INSERT INTO runs (id, tool, dir, status, outcome, started_ms, active_ms)
		VALUES (?1, ?2, ?3, ?4, ?5, coalesce((SELECT min(started_ms) FROM effects WHERE run_id = ?1), ?6), ?6)`,
		id, tool, invocation.Dir, report.Status, report.Outcome, nowMillis())
}

// preservePatches links the named files of runs/ into dir. It returns dir, or "" if names is empty.
func (s *Store) preservePatches(names []string, dir string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	for _, name := range names {
		target := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(target), 0o700), linkOrCopy(s.RunDir(name), target)); err != nil {
			return "", err
		}
	}
	return dir, nil
}
