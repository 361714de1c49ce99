package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// runStatus is the result of job_status.
type runStatus struct {
	runSummary
	Calls       int          `json:"calls"`
	Usage       effect.Usage `json:"usage"`
	Credits     float64      `json:"credits"`
	Error       string       `json:"error,omitempty"`
	Questions   []string     `json:"questions,omitempty"`
	Patches     []string     `json:"patches,omitempty"`
	LastLogLine string       `json:"latest,omitempty"`
	// Progress is set while the run is running.
	Progress *job.Progress `json:"progress,omitempty"`
	// BackupDirs contain the files that each apply replaced.
	BackupDirs     []string `json:"backups,omitempty"`
	EarlierResults []string `json:"earlier_results,omitempty"`
}

func newJobStatus() *tool {
	return newRunTool("Return a run's status without waiting.", func(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Report, error) {
		status, err := loadRunStatus(s, run)
		if err != nil {
			return job.Report{}, err
		}
		if run.Status == job.Running {
			status.Progress = run.LoadProgress(ctx, call.Workspace.Dirs.State)
		}
		return job.NewReport(status, formatRunStatus(run, status))
	})
}

func loadRunStatus(s *store.Store, run history.Run) (runStatus, error) {
	report, reportErr := run.LoadReport()
	usages, usageErr := s.RunUsage(run.ID)
	patches, patchesErr := s.Patches(run.ID)
	results, resultsErr := run.ListEarlierResults()
	summary, _ := loadRunSummary(s, run) // a run whose arguments were lost still has a status
	status := runStatus{
		runSummary: summary, Error: report.Error, LastLogLine: strings.Join(run.ReadLastLogLines(1), ""),
		BackupDirs: s.ListBackupDirs(run.ID), EarlierResults: results.FormatDiffering(report),
	}
	for _, usage := range usages {
		status.Calls += usage.Calls
		status.Credits += usage.Credits
		status.Usage.Add(effect.Usage{InputTokens: usage.InputTokens, OutputTokens: usage.OutputTokens, Estimated: usage.Estimated})
	}
	for _, question := range report.Questions {
		status.Questions = append(status.Questions, question.Text)
	}
	for _, patch := range patches {
		status.Patches = append(status.Patches, patch.Path)
	}
	return status, errors.Join(reportErr, usageErr, patchesErr, resultsErr)
}

func formatRunStatus(run history.Run, status runStatus) string {
	var estimateMark string
	if status.Usage.Estimated {
		estimateMark = "an estimated "
	}
	lines := []string{
		fmt.Sprintf("%s (%s) is %s.", run.ID, run.Tool, run.FormatStatus()),
		fmt.Sprintf("It started %s in %s.", formatAge(run.Started), run.Dir),
		fmt.Sprintf("It has used %s, %s%d tokens in and %d out, and %.4g credits.",
			job.FormatCount(status.Calls, "lane call"), estimateMark, status.Usage.InputTokens, status.Usage.OutputTokens, status.Credits),
	}
	addLines := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				lines = append(lines, label+": "+value)
			}
		}
	}
	addLines("Task", status.Task)
	addLines("Continues", status.Parent)
	if status.Progress != nil {
		lines = append(lines, status.Progress.String())
	}
	addLines("Reason", status.Error)
	addLines("Question", status.Questions...)
	addLines("Patch", status.Patches...)
	if status.IsApplied != nil {
		addLines("Patch state", status.formatPatchState())
	}
	addLines("Replaced files", status.BackupDirs...)
	addLines("Earlier result", status.EarlierResults...)
	return strings.Join(lines, "\n")
}

func newJobResult() *tool {
	return newRunTool("Wait for a run, and return its result.", func(ctx context.Context, call runtime.ToolCall, _ *store.Store, run history.Run) (job.Report, error) {
		if call.Args.IsSet("version") {
			return run.LoadResultVersion(getIntArg(call.Args, "version", 1))
		}
		return call.Engine.Wait(ctx, run.ID)
	}, newOptionalParam("version", signature.Int, "An earlier result of a resumed run, from 1"))
}

func newJobTail() *tool {
	type logPage struct {
		NextOffset int64      `json:"offset"`
		Status     job.Status `json:"status"`
		Text       string     `json:"text"`
	}
	return newRunTool("Return a run's event log from an offset.", func(_ context.Context, call runtime.ToolCall, _ *store.Store, run history.Run) (job.Report, error) {
		maxBytes := max(256, call.Workspace.Config.InlineMaxChars*3/4)
		text, nextOffset, err := run.ReadLog(int64(getIntArg(call.Args, "offset", 0)), maxBytes)
		if err != nil {
			return job.Report{}, err
		}
		return job.NewReport(logPage{nextOffset, run.Status, text}, fmt.Sprintf("offset=%d status=%s\n%s", nextOffset, run.Status, text))
	}, newOptionalParam("offset", signature.Int, "From the previous call"))
}
