package history

import (
	"cmp"
	"strings"

	"cli-bridge/builtins/suggest"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

const (
	// IDPrefix starts every run ID.
	IDPrefix = "run_"
	// CommitMessageTool is the preset that writes the message for "runs apply --branch".
	// "last" skips its runs, so that it still names the run that was committed.
	CommitMessageTool = "run_commit_msg"
	// maxListedMatches is how many matches of an ambiguous prefix an error lists.
	maxListedMatches = 10
)

// ResolveID returns the ID of the run that input names: an ID, a unique prefix with or without "run_", or "last".
// "last" is the newest run in the project of workDir. Errors of input are job.UsageErrors.
func ResolveID(s *store.Store, input, workDir string) (string, error) {
	input = strings.TrimSpace(input)
	if input == "last" {
		return findLastID(s, workDir)
	}
	var matches []store.Run
	var err error
	if suffix := strings.TrimPrefix(input, IDPrefix); suffix != "" {
		matches, err = s.FindRunsByPrefix(IDPrefix+suffix, maxListedMatches+1)
	}
	switch {
	case err != nil:
		return "", err
	case len(matches) == 0:
		return "", newNotFoundError(s, input)
	case len(matches) == 1 || matches[0].ID == input:
		return matches[0].ID, nil
	}
	var lines strings.Builder
	for _, row := range matches[:min(len(matches), maxListedMatches)] {
		lines.WriteString("\n  " + row.ID + "  " + row.Tool + "  " + row.Started.Format("2006-01-02 15:04"))
	}
	if len(matches) > maxListedMatches {
		lines.WriteString("\n  and more")
	}
	return "", job.Usagef("the run id prefix %q is ambiguous; it matches:%s", input, &lines)
}

func findLastID(s *store.Store, workDir string) (string, error) {
	projectDir := catalog.FindRepositoryRoot(workDir)
	rows, err := s.ListRuns(store.RunFilter{Dir: projectDir, ExcludedTool: CommitMessageTool}, 1)
	if err != nil {
		return "", err
	}
	if len(rows) == 0 {
		return "", job.Usagef(`run "last" not found: no run is stored for %s; pass the id of a run from cli-bridge runs list`, projectDir)
	}
	return rows[0].ID, nil
}

// Find returns the run with the full ID id. If there is none, it returns a job.UsageError that suggests similar IDs.
func Find(s *store.Store, id string) (Run, error) {
	row, err := s.Run(id)
	if err != nil {
		return Run{}, err
	}
	if row.ID == "" {
		return Run{}, newNotFoundError(s, id)
	}
	return resolveStatus(s, row)
}

// Resolve returns the run that ResolveID selects.
func Resolve(s *store.Store, input, workDir string) (Run, error) {
	id, err := ResolveID(s, input, workDir)
	if err != nil {
		return Run{}, err
	}
	return Find(s, id)
}

func newNotFoundError(s *store.Store, input string) error {
	recent, err := s.ListRuns(store.RunFilter{}, 1000)
	return cmp.Or(err, job.Usagef("run %q not found%s", input, suggestIDs(input, recent)))
}

// suggestIDs returns an error suffix that names the runs in recent whose IDs resemble input, or else the latest ones.
func suggestIDs(input string, recent []store.Run) string {
	const maxSuggestions = 3
	var ids, matchingIDs []string
	for _, row := range recent {
		ids = append(ids, row.ID)
		if len(input) >= 3 && strings.Contains(row.ID, input) {
			matchingIDs = append(matchingIDs, row.ID)
		}
	}
	if matchingIDs != nil {
		return " (did you mean " + strings.Join(matchingIDs[:min(maxSuggestions, len(matchingIDs))], " or ") + "?)"
	}
	if hint := suggest.FormatHint(input, ids); hint != "" || ids == nil {
		return hint
	}
	return "; the latest are " + strings.Join(ids[:min(maxSuggestions, len(ids))], ", ")
}

// Filter selects runs. An empty field selects all.
type Filter struct {
	// Dir selects the runs in that directory or below it.
	Dir     string
	Status  job.Status
	Outcome string
}

// List returns at most limit runs that match filter, newest first.
func List(s *store.Store, filter Filter, limit int) (runs []Run, err error) {
	rowFilter, rowLimit := store.RunFilter{Dir: filter.Dir, Status: string(filter.Status), Outcome: filter.Outcome}, limit
	if filter.Status == job.Running || filter.Status == job.Interrupted {
		// A row with the status Running may be either, so the rows are filtered below.
		rowFilter.OrStatus, rowLimit = string(job.Running), -1
	}
	rows, err := s.ListRuns(rowFilter, rowLimit)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if len(runs) == limit {
			break
		}
		run, err := resolveStatus(s, row)
		if err != nil {
			return nil, err
		}
		if filter.Status == "" || run.Status == filter.Status {
			runs = append(runs, run)
		}
	}
	return runs, nil
}
