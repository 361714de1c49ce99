package tools

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/transcript"
)

var patchParam = newOptionalParam("patch", signature.String, "The patch's path, or a substring of it (default: the result's patch)")

func newJobTranscript() *tool {
	return newRunTool("Show the messages and tool calls of a run's lanes.", func(_ context.Context, _ runtime.ToolCall, _ *store.Store, run history.Run) (job.Report, error) {
		entries, err := run.ReadTranscript()
		if err != nil {
			return job.Report{}, err
		}
		return job.NewReport(append([]transcript.Entry{}, entries...), cmp.Or(transcript.Format(entries), "No lane has reported a message or a tool call."))
	})
}

func newJobDiff() *tool {
	return newRunTool("Show a run's patch, also during a build.", showRunDiff, patchParam)
}

func showRunDiff(ctx context.Context, call runtime.ToolCall, _ *store.Store, run history.Run) (job.Report, error) {
	type diffResult struct {
		Status job.Status `json:"status"`
		Path   string     `json:"path,omitempty"` // omitted for the current diff of a running build
		Patch  string     `json:"patch"`
	}
	result := diffResult{Status: run.Status}
	var treeCount int
	if run.Status == job.Running && call.Args.Text("patch") == "" {
		var text strings.Builder
		var err error
		if treeCount, err = run.WriteLiveDiffs(ctx, call.Workspace.Dirs.State, &text); err != nil {
			return job.Report{}, err
		}
		result.Patch = text.String()
	}
	if treeCount == 0 {
		patch, err := run.SelectPatch(call.Args.Text("patch"))
		if err != nil && !errors.Is(err, history.ErrNoPatch) {
			return job.Report{}, err
		}
		result.Path, result.Patch = patch.Path, patch.Text
	}
	report, err := job.NewReport(result, result.Patch)
	report.Raw = true
	if result.Patch == "" {
		report.Notice = run.ID + " has changed no file (status: " + string(run.Status) + ")."
	}
	return report, err
}
