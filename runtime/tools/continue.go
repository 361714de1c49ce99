package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// startOptions are the run options that a tool passes on to the preset that it starts.
var startOptions = slices.Concat(workspace.LimitOptions, []signature.Param{workspace.AsyncOption})

// newRunJobTool is newJobTool for a function of the run that the first parameter, job_id, names.
func newRunJobTool(doc string, start func(context.Context, runtime.ToolCall, *store.Store, history.Run) (job.Job, error), params ...signature.Param) *tool {
	return newJobTool(doc, func(ctx context.Context, call runtime.ToolCall) (job.Job, error) {
		s, err := call.Engine.Store()
		if err != nil {
			return nil, err
		}
		run, err := history.Resolve(s, call.Args.Text("job_id"), call.Workspace.Dir)
		if err != nil {
			return nil, err
		}
		return start(ctx, call, s, run)
	}, append([]signature.Param{jobIDParam}, params...)...)
}

// selectArgs returns the members of input that are named in names or in startOptions.
func selectArgs(input signature.Args, names ...string) signature.Args {
	selected := maps.Clone(input)
	maps.DeleteFunc(selected, func(name string, _ signature.Arg) bool {
		return !slices.Contains(names, name) && !workspace.HasParam(startOptions, name)
	})
	return selected
}

// requireRunDir returns an error if the directory of run was moved or deleted.
func requireRunDir(run history.Run) error {
	if _, err := os.Stat(run.Dir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the directory of %s, %s, no longer exists; restore it", run.ID, run.Dir)
	}
	return nil
}

// startPresetForRun starts the preset name in the directory of run, with args and with the run's full ID as job_id.
func startPresetForRun(ctx context.Context, call runtime.ToolCall, run history.Run, name string, args signature.Args) (job.Job, error) {
	if err := requireRunDir(run); err != nil {
		return nil, err
	}
	w, err := call.Engine.Open(run.Dir, call.Workspace.ClientName)
	if err != nil {
		return nil, err
	}
	preset, err := w.Catalog.Find(name)
	if err != nil {
		return nil, err
	}
	args["job_id"] = signature.Arg{Strings: []string{run.ID}}
	return call.Engine.Start(ctx, w, preset, args, call.Callbacks)
}

func newJobContinue() *tool {
	params := []signature.Param{
		newRequiredParam("instruction", signature.String, "What to change"),
		newOptionalParam("apply", signature.Bool, "Apply the result"),
		newOptionalParam("lane", signature.Lane, "Builder (default: the same)"),
		newOptionalParam("model", signature.String, "Model override"),
		newOptionalParam("effort", signature.String, "Reasoning effort").WithChoices(lanes.Efforts...),
		newOptionalParam("timeout_s", signature.Float, "Seconds per turn"),
	}
	return newRunJobTool("Start a new run from a run's patch and builder, with the same tests and review.", continueRun, slices.Concat(params, startOptions)...).markWrites()
}

func continueRun(ctx context.Context, call runtime.ToolCall, _ *store.Store, run history.Run) (job.Job, error) {
	if strings.TrimSpace(call.Args.Text("instruction")) == "" {
		return nil, job.Usagef("the instruction is empty")
	}
	if _, err := run.SelectContinuablePatch(); err != nil {
		return nil, err
	}
	instructions, err := run.ListPendingInstructions()
	if err != nil {
		return nil, err
	}
	if instructions != nil {
		call.Callbacks.Print(fmt.Sprintf("Also passing on %s that %s did not complete.", job.FormatCount(len(instructions), "steering instruction"), run.ID))
	}
	args := selectArgs(call.Input, "apply", "lane", "model", "effort", "timeout_s")
	args["instruction"] = signature.Arg{Strings: []string{strings.Join(append(instructions, call.Args.Text("instruction")), "\n\n")}}
	return startPresetForRun(ctx, call, run, "continue_run", args)
}
