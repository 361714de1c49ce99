package tools

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/workspace"
)

// runSummary is one row of jobs_list.
type runSummary struct {
	ID      string     `json:"job_id"`
	Tool    string     `json:"tool"`
	Status  job.Status `json:"status"`
	Outcome string     `json:"outcome,omitempty"`
	Dir     string     `json:"cwd"`
	Started time.Time  `json:"started"`
	Seconds float64    `json:"seconds"`

	Task   string   `json:"task,omitempty"`
	Lanes  []string `json:"lanes,omitempty"`
	Parent string   `json:"parent,omitempty"` // the run that this one continued
	// IsApplied is nil if the run has no patch.
	IsApplied *bool `json:"applied,omitempty"`
	// IsPartlyApplied is true after an apply that excluded some paths.
	IsPartlyApplied bool   `json:"partly_applied,omitempty"`
	Branch          string `json:"branch,omitempty"`
	// WaitingFor is "approval" or the name of a limit, for a paused run.
	WaitingFor string `json:"waiting_for,omitempty"`
}

// loadRunSummary returns the summary of run. After an error, the fields that could be read are set.
func loadRunSummary(s *store.Store, run history.Run) (runSummary, error) {
	summary := runSummary{
		ID: run.ID, Tool: run.Tool, Status: run.Status, Outcome: run.Outcome, Dir: run.Dir,
		Started: run.Started, Seconds: float64(run.Elapsed.Milliseconds()) / 1000, Parent: run.ReadParentID(),
	}
	invocation, invocationErr := run.LoadInvocation()
	summary.Task = output.TruncateLine(invocation.Task(), 200)
	var lanesErr, reportErr error
	summary.Lanes, lanesErr = s.ListRunLanes(run.ID)
	listed, patchesErr := s.Patches(run.ID)
	if len(listed) > 0 {
		summary.IsApplied = new(slices.ContainsFunc(listed, func(patch store.Patch) bool { return patch.Applied }))
	}
	for _, patch := range listed {
		summary.Branch = cmp.Or(patches.ReadBranch(patch.Path), summary.Branch)
		if !*summary.IsApplied && patches.ListUndoRecords(patches.Patch{Path: patch.Path}) != nil {
			summary.IsPartlyApplied = true
		}
	}
	if run.Status == job.Paused {
		var report job.Report
		report, reportErr = run.LoadReport()
		summary.WaitingFor = strings.Join(slices.Sorted(maps.Keys(report.ResumeWith)), ", ")
		if report.Questions != nil {
			summary.WaitingFor = "approval"
		}
	}
	return summary, errors.Join(invocationErr, lanesErr, patchesErr, reportErr)
}

func (s runSummary) formatStatus() string {
	return job.Report{Status: s.Status, Outcome: cmp.Or(s.WaitingFor, s.Outcome)}.FormatStatus()
}

func (s runSummary) formatPatchState() string {
	switch {
	case s.IsApplied == nil:
		return "-"
	case *s.IsApplied:
		return "applied"
	case s.IsPartlyApplied:
		return "partly applied"
	case s.Branch != "":
		return "on branch " + s.Branch
	}
	return "not applied"
}

var (
	runStatuses = []string{string(job.Running), string(job.Paused), string(job.Done), string(job.Failed), string(job.Interrupted), string(job.Cancelled)}
	runOutcomes = []string{"approved", "rejected", "inconclusive"}
)

func newJobsList() *tool {
	projectParam := newOptionalParam("project", signature.String, "Only runs in this directory's project")
	projectParam.NoOptDefault = "."
	stateParam := newOptionalParam("state", signature.String, "Only this status or outcome").WithChoices(slices.Concat(runStatuses, runOutcomes)...)
	return newStoreTool("List the latest runs.", listRuns, limitParam, projectParam, stateParam)
}

func listRuns(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
	var filter history.Filter
	if state := call.Args.Text("state"); slices.Contains(runOutcomes, state) {
		filter.Outcome = state
	} else {
		filter.Status = job.Status(state)
	}
	if inputDir := call.Args.Text("project"); inputDir != "" {
		dir, err := workspace.ResolveDir(textfile.ResolvePath(call.Workspace.Dir, inputDir))
		if err != nil {
			return job.Report{}, job.Usagef("project must be a directory: %w", err)
		}
		filter.Dir = catalog.FindRepositoryRoot(dir)
	}
	runs, err := history.List(s, filter, getIntArg(call.Args, "limit", defaultLimit))
	if err != nil {
		return job.Report{}, err
	}
	summaries, rows := []runSummary{}, [][]string{{"ID", "TOOL", "STATUS", "STARTED", "LANES", "PATCH", "DIRECTORY", "TASK"}}
	for _, run := range runs {
		summary, _ := loadRunSummary(s, run) // one corrupt run must not hide the others; "runs show" reports its error
		summaries = append(summaries, summary)
		rows = append(rows, []string{
			run.ID, run.Tool, summary.formatStatus(), formatAge(run.Started), cmp.Or(strings.Join(summary.Lanes, ","), "-"),
			summary.formatPatchState(), output.TruncateLine(run.Dir, 200), output.TruncateLine(summary.Task, 60),
		})
	}
	return job.NewReport(summaries, formatTable(rows, "No runs."))
}
