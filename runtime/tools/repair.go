package tools

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"cli-bridge/runtime"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

func newRunsRepair() *tool {
	return newTool("Recover the readable rows of a corrupt state database.", func(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
		repaired, err := store.Repair(ctx, call.Workspace.Dirs.State, func(path string) string { return catalog.ToolName(filepath.Base(path)) })
		if err != nil {
			return job.Report{}, err
		}
		return job.NewReport(repaired, formatRepair(repaired))
	}).markCLIOnly()
}

func formatRepair(repaired store.RepairResult) string {
	if repaired.BackupPath == "" {
		return "The database is intact. Nothing was changed."
	}
	var rowCount int
	var losses []string
	for _, table := range repaired.Tables {
		rowCount += table.RecoveredRows
		var lost []string
		if table.CorruptRows > 0 {
			lost = append(lost, job.FormatCount(table.CorruptRows, "corrupt row"))
		}
		if table.HasCorruptPages {
			lost = append(lost, "any rows on its corrupt pages")
		}
		if lost != nil {
			losses = append(losses, fmt.Sprintf("- %s: %s (%d recovered)", table.Name, strings.Join(lost, ", and "), table.RecoveredRows))
		}
	}
	lines := []string{fmt.Sprintf("Recovered %s. The corrupt file is kept as %s", job.FormatCount(rowCount, "row"), repaired.BackupPath)}
	if losses == nil {
		lines = append(lines, "No table has an unreadable row.")
	} else {
		lines = append(append(lines, "Lost, by table:"), losses...)
	}
	addRuns := func(ids []string, description string) {
		const maxListed = 10
		if len(ids) > maxListed {
			ids = append(ids[:maxListed:maxListed], fmt.Sprintf("and %d more (--json lists all)", len(ids)-maxListed))
		}
		if len(ids) > 0 {
			lines = append(lines, description+": "+strings.Join(ids, ", "))
		}
	}
	addRuns(repaired.Rebuilt, "Runs that were rebuilt from their other rows")
	addRuns(repaired.WithoutReport, "Runs that lost their result, which a resume computes again")
	addRuns(repaired.WithoutInvocation, "Runs that lost their arguments, and cannot be resumed")
	addRuns(repaired.Lost, "Runs of which only the files in runs/ and logs/ remain")
	if repaired.PatchesDir != "" {
		lines = append(lines, "Patches that are no longer listed with their runs, for git apply: "+repaired.PatchesDir)
	}
	return strings.Join(lines, "\n")
}
