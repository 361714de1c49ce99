package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/check"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

func newJobResume() *tool {
	return newRunJobTool("Resume a run. Completed calls are not repeated.", resumeRun, startOptions...).markWrites()
}

func resumeRun(ctx context.Context, call runtime.ToolCall, _ *store.Store, run history.Run) (job.Job, error) {
	return call.Engine.Resume(ctx, run, call.Input, call.Callbacks)
}

func newRunsApprove() *tool {
	return newRunJobTool("Approve the questions of a paused run, and resume it.", func(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Job, error) {
		answer := func(ctx context.Context, question string) (bool, error) {
			return confirmAnswer(ctx, call.Callbacks, question, !call.Args.Bool("no"))
		}
		if err := call.Engine.RecordApprovals(ctx, call.Workspace, run, answer); err != nil {
			return nil, err
		}
		return resumeRun(ctx, call, s, run)
	}, newOptionalParam("no", signature.Bool, "Answer no"), workspace.AsyncOption).markCLIOnly()
}

func newJobCancel() *tool {
	return newRunTool("Cancel a run and its processes.", func(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Report, error) {
		cancelErr := call.Engine.Cancel(run)
		report, waitErr := call.Engine.Wait(ctx, run.ID)
		if err := cmp.Or(cancelErr, waitErr); err != nil {
			return job.Report{}, err
		}
		run.Status, run.Outcome = report.Status, report.Outcome
		summary, _ := loadRunSummary(s, run) // the status is what the caller needs
		return job.NewReport(summary, strings.TrimSpace(fmt.Sprintf("%s is %s.\n%s", run.ID, run.FormatStatus(), report.FormatPatches())))
	}).markWrites()
}

func newBuildSteer() *tool {
	return newRunTool("Queue an instruction for a run's next build turn.", steerRun,
		newRequiredParam("instruction", signature.String, "What to do"),
		newOptionalParam("interrupt", signature.Bool, "Interrupt the running build, keeping its files"),
	).markWrites()
}

func steerRun(_ context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Report, error) {
	instruction, interrupt := call.Args.Text("instruction"), call.Args.Bool("interrupt")
	if strings.TrimSpace(instruction) == "" && !interrupt {
		return job.Report{}, job.Usagef("the instruction is empty")
	}
	invocation, err := run.LoadInvocation()
	if err != nil {
		return job.Report{}, err
	}
	hasEnded := run.Status == job.Done || run.Status == job.Cancelled
	if !hasEnded && strings.TrimSpace(instruction) != "" && !mayReadInbox(call, invocation) {
		return job.Report{}, fmt.Errorf("cannot steer %s, because its script %s never calls inbox(); cancel it, and start a new run", run.ID, run.Tool)
	}
	isQueued, err := s.AddInstruction(run.ID, instruction, interrupt)
	if err != nil {
		return job.Report{}, err
	}
	if !isQueued {
		return job.Report{}, fmt.Errorf("cannot steer %s, because it has ended; to build on its patch: cli-bridge runs continue %[1]s INSTRUCTION", run.ID)
	}
	summary, _ := loadRunSummary(s, run) // the instruction is queued in any case
	return job.NewReport(summary, fmt.Sprintf("Queued for %s, which is %s.", run.ID, run.Status))
}

// mayReadInbox reports whether the script of invocation, or one that it calls, can reach inbox(). If in doubt, it returns true.
func mayReadInbox(call runtime.ToolCall, invocation history.Invocation) bool {
	return check.MayCallBuiltin(invocation.Program, "inbox", func(name string) (effect.Program, error) {
		w, err := call.Engine.Open(invocation.Dir, invocation.Client)
		if err != nil {
			return effect.Program{}, err
		}
		callee, err := w.FindCallee(&catalog.Tool{Origin: invocation.Origin, Path: invocation.Program.Main}, name)
		if err != nil {
			return effect.Program{}, err
		}
		return callee.Program()
	})
}
