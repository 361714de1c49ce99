package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
)

// ErrNoPatch is wrapped by the error of selecting the patch of a run that has none.
var ErrNoPatch = errors.New("has no patch")

// SelectContinuablePatch returns the patch that a later run can continue: that of SelectPatch, if the run has stopped.
func (r Run) SelectContinuablePatch() (patches.Patch, error) {
	if r.Status == job.Running {
		return patches.Patch{}, fmt.Errorf("cannot continue %s, because it is still running; wait for it, or steer it: cli-bridge runs steer %[1]s INSTRUCTION", r.ID)
	}
	patch, err := r.SelectPatch("")
	if errors.As(err, new(job.UsageError)) {
		return patch, fmt.Errorf("cannot continue %s, because it has several patches and its result selects none; apply one with cli-bridge runs apply %[1]s, and start a new run", r.ID)
	}
	return patch, err
}

// SelectPatch returns the run's only patch whose path contains pathPart. If pathPart
// is "", it returns the patch in the run's result, or else the run's only patch.
func (r Run) SelectPatch(pathPart string) (patches.Patch, error) {
	listed, listErr := r.store.Patches(r.ID)
	report, reportErr := r.LoadReport()
	if err := errors.Join(listErr, reportErr); err != nil {
		return patches.Patch{}, err
	}
	var allPaths, matchingPaths []string
	for _, patch := range listed {
		allPaths = append(allPaths, patch.Path)
		if strings.Contains(patch.Path, pathPart) {
			matchingPaths = append(matchingPaths, patch.Path)
		}
	}
	switch resultPath := report.ResultPatchPath(); {
	case allPaths == nil && r.Status == job.Running:
		return patches.Patch{}, fmt.Errorf("%s %w yet, because it is still running; wait for its result", r.ID, ErrNoPatch)
	case allPaths == nil:
		return patches.Patch{}, fmt.Errorf("%s %w (status: %s); a patch is saved when a run that is not a mock run changes a worktree and calls tree.diff() or tree.apply()", r.ID, ErrNoPatch, r.Status)
	case pathPart == "" && slices.Contains(allPaths, resultPath):
		return patches.Read(resultPath, r.Dir)
	case len(matchingPaths) == 1:
		return patches.Read(matchingPaths[0], r.Dir)
	}
	return patches.Patch{}, job.Usagef("select one of the patches of %s with --patch:\n  %s", r.ID, strings.Join(allPaths, "\n  "))
}

// FindPrerequisite returns the nearest run that r continues and whose patch is not part of patch, because it
// was already applied when r started. It also returns that run's patch. isFound is false if there is none, or if it was pruned.
func (r Run) FindPrerequisite(patch patches.Patch) (ancestor Run, ancestorPatch patches.Patch, isFound bool) {
	ancestor = r
	for range len(patch.Info.Includes) + 1 {
		row, err := r.store.Run(ancestor.ReadParentID())
		if err != nil || row.ID == "" {
			break
		}
		ancestor = NewRun(r.store, row)
		if !slices.ContainsFunc(patch.Info.Includes, func(included patches.Included) bool { return included.RunID == row.ID }) {
			ancestorPatch, err = ancestor.SelectPatch("")
			return ancestor, ancestorPatch, err == nil
		}
	}
	return Run{}, patches.Patch{}, false
}

// FindApplyObjection returns why applying patch requires --force, or "" if it does not.
func (r Run) FindApplyObjection(patch patches.Patch) (string, error) {
	report, err := r.findReportOfPatch(patch.Path)
	if err != nil {
		return "", err
	}
	isResultPatch := report.ResultPatchPath() == patch.Path
	switch {
	case report.Outcome == "rejected":
		return r.ID + " was rejected", nil
	case report.Status != job.Done:
		return fmt.Sprintf("%s did not finish (status: %s)", r.ID, r.Status), nil
	case patch.Info.IsUnfinished && (!isResultPatch || report.Outcome != "approved"):
		return "the builder of the patch did not finish", nil
	case patch.Info.FailsGate && !isResultPatch:
		return "the patch fails the test command", nil
	}
	return "", nil
}

// findReportOfPatch returns the report whose outcome applies to the patch at path. That is an earlier result
// which contains the patch, unless the current result returns the patch and no earlier result approved it.
func (r Run) findReportOfPatch(path string) (job.Report, error) {
	results, resultsErr := r.ListEarlierResults()
	report, reportErr := r.LoadReport()
	isCurrentPatch := report.ResultPatchPath() == path
	for _, result := range results {
		if slices.Contains(result.Patches, path) && (!isCurrentPatch || result.Report.Outcome == "approved") {
			report = result.Report
			if report.Outcome != "rejected" {
				break
			}
		}
	}
	return report, errors.Join(resultsErr, reportErr)
}
