package tools

import (
	"context"
	"fmt"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/job"
)

func newRunsPrune() *tool {
	return newTool("Delete old runs, except those that are running or paused.", pruneRuns,
		newOptionalParam("keep_days", signature.Float, "Keep the runs of this many days (default: the setting)"),
		newOptionalParam("keep_bytes", signature.Int, "Keep at most this many bytes (default: the setting)"),
		newOptionalParam("patches", signature.Bool, "Also delete runs with unapplied patches"),
	).markCLIOnly()
}

func pruneRuns(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
	settings := *call.Workspace.Config
	if days, isSet := call.Args.Float("keep_days"); isSet {
		settings.KeepDays = days
	}
	settings.KeepBytes = getIntArg(call.Args, "keep_bytes", settings.KeepBytes)
	retention := runtime.NewRetention(&settings)
	retention.DeleteUnappliedPatches = call.Args.Bool("patches")
	pruned, err := call.Engine.Prune(ctx, retention)
	if err != nil {
		return job.Report{}, fmt.Errorf("pruning failed after deleting %s: %w", job.FormatCount(pruned.Runs, "run"), err)
	}
	text := fmt.Sprintf("Deleted %s, %d bytes.", job.FormatCount(pruned.Runs, "run"), pruned.Bytes)
	if pruned.KeptPaused > 0 {
		text += fmt.Sprintf("\nKept %s; cancel a run to make it prunable.", job.FormatCount(pruned.KeptPaused, "paused run"))
	}
	if pruned.KeptPatches > 0 {
		text += fmt.Sprintf("\nKept %s with an unapplied patch; --patches deletes those too.", job.FormatCount(pruned.KeptPatches, "run"))
	}
	return job.NewReport(pruned, text)
}
