package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/textfile"
)

// EarlierResult is the result that a finished run had before it was resumed. Its field names are stored.
type EarlierResult struct {
	Report  job.Report
	Patches []string
}

// EarlierResults are in version order. The first has version 1.
type EarlierResults []EarlierResult

// PatchPaths returns the patches of all results.
func (results EarlierResults) PatchPaths() (paths []string) {
	for _, result := range results {
		paths = append(paths, result.Patches...)
	}
	return paths
}

// FormatDiffering returns one line for each result that differs from current, with the command that prints it.
func (results EarlierResults) FormatDiffering(current job.Report) (lines []string) {
	for i, result := range results {
		if !isSameResult(result.Report, current) {
			lines = append(lines, fmt.Sprintf("%s; to print it: cli-bridge runs result %s --version %d", result.Report.FormatStatus(), current.RunID, i+1))
		}
	}
	return lines
}

func isSameResult(a, b job.Report) bool {
	return a.Status == b.Status && a.Result == b.Result && a.Text == b.Text
}

func (r Run) getResultPath(version int) string {
	return filepath.Join(r.store.RunDir(r.ID), "results", strconv.Itoa(version))
}

// ListEarlierResults returns the results that ArchiveResult has saved.
func (r Run) ListEarlierResults() (results EarlierResults, err error) {
	for {
		encoded, err := os.ReadFile(r.getResultPath(len(results) + 1))
		if errors.Is(err, fs.ErrNotExist) {
			return results, nil
		}
		if err != nil {
			return nil, err
		}
		var result EarlierResult
		if err := effect.Unmarshal(encoded, &result); err != nil {
			return nil, err
		}
		results = append(results, result)
	}
}

// ArchiveResult saves the result of a finished run before a resume replaces it, unless an equal
// result is saved already. It returns all saved results. The caller must hold the run's lock.
func (r Run) ArchiveResult() (EarlierResults, error) {
	results, err := r.ListEarlierResults()
	if err != nil || r.Status != job.Done {
		return results, err
	}
	report, reportErr := r.LoadReport()
	listed, listErr := r.store.Patches(r.ID)
	if err := errors.Join(reportErr, listErr); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(results, func(saved EarlierResult) bool { return isSameResult(saved.Report, report) }) {
		return results, nil
	}
	result := EarlierResult{Report: report}
	for _, patch := range listed {
		if !slices.Contains(results.PatchPaths(), patch.Path) || patch.Path == report.ResultPatchPath() {
			result.Patches = append(result.Patches, patch.Path)
		}
	}
	encoded, err := effect.Marshal(result)
	if err != nil {
		return nil, err
	}
	if err := textfile.WriteAtomic(r.getResultPath(len(results)+1), encoded); err != nil {
		return nil, fmt.Errorf("cannot archive the result of %s before the resume replaces it: %w", r.ID, err)
	}
	return append(results, result), nil
}

// LoadResultVersion returns an earlier result. The version after the last earlier one is the current result.
func (r Run) LoadResultVersion(version int) (job.Report, error) {
	results, err := r.ListEarlierResults()
	if err != nil {
		return job.Report{}, err
	}
	if version == len(results)+1 && r.Status == job.Done {
		return r.LoadReport()
	}
	if version < 1 || version > len(results) {
		return job.Report{}, job.Usagef("%s has no result with version %d; it has %s", r.ID, version, job.FormatCount(len(results), "earlier result"))
	}
	return results[version-1].Report, nil
}
