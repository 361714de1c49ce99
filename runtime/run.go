package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/internal/executor"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/scriptproc"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/transcript"
	"cli-bridge/runtime/workspace"
)

// run is one execution of a script: the first execution of a run, or a resume. It implements job.Job.
type run struct {
	id             string
	request        runRequest
	program        effect.Program
	earlierResults history.EarlierResults

	store        *store.Store
	lock         *store.RunLock
	journal      *journal.Journal
	budget       *budget.Budget
	events       *event.Log
	transcript   *transcript.Writer
	trees        *trees.Manager
	staleness    *staleness.Tracker
	baseExecutor *executor.Executor
	executor     journal.Executor // baseExecutor with its decorators

	cancel context.CancelCauseFunc
	done   chan struct{}
	report job.Report // valid once done is closed
}

// loadEarlierExecutions archives the run's result, and loads its journal and its usage.
func (r *run) loadEarlierExecutions() error {
	row, err := r.store.Run(r.id)
	if err != nil {
		return err
	}
	if r.earlierResults, err = history.NewRun(r.store, row).ArchiveResult(); err != nil {
		return err
	}
	return errors.Join(r.journal.Load(), r.budget.Load())
}

// pollCancellation cancels the run when another process requests it, and periodically
// stores the elapsed time. It returns when ctx ends.
func (r *run) pollCancellation(ctx context.Context) {
	ticker := time.NewTicker(job.PollInterval)
	defer ticker.Stop()
	for tickCount := 1; ; tickCount++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if isRequested, _ := r.store.IsCancelRequested(r.id); isRequested {
			r.cancel(job.ErrCancelled)
		}
		if tickCount%10 == 0 {
			_ = r.store.UpdateElapsed(r.id, r.budget.Elapsed()) // the next journal write reports a failed store
		}
	}
}

// execute runs the script in process. It returns after the script and all of its effects have ended.
func (r *run) execute(ctx context.Context, process *scriptproc.Process) job.Report {
	w := r.request.workspace
	notifier := &notifier{events: r.events, store: r.store, runID: r.id, isMock: w.Config.Mock}
	replayer := journal.NewReplayer(ctx, journal.ReplayerOptions{
		Journal: r.journal, Executor: r.executor, Budget: r.budget, OnNotify: notifier.notify, IsStale: r.staleness.IsStale,
	})
	execution := builtins.ExecutionRequest{
		Program: r.program, Args: r.request.args.Params, Limits: w.ScriptLimits(), Consent: formatConsentQuestion(r.request, r.program),
	}
	result, err := process.Execute(ctx, execution, w.ProcessLimits(), replayer)
	replayer.Close()

	report := r.newFinalReport(ctx, result, err, replayer.BlockedCount())
	if r.request.isDryRun() {
		return newDryRunReport(r.store, r.request, report)
	}
	return r.staleness.DowngradeIfStale(report)
}

// newFinalReport returns the report of a script that ended with result, or that err stopped.
// blockedCount is the number of effects that a pause blocked.
func (r *run) newFinalReport(ctx context.Context, result builtins.ExecutionResult, err error, blockedCount int) job.Report {
	report := r.newReport(job.Failed)
	report.Result, report.Text, report.Error = result.JSON, result.Text, result.Error
	pause, isPaused := errors.AsType[job.PauseError](err)
	switch {
	case err == nil && result.Error == "":
		report.Status, report.Outcome, report.Raw = job.Done, result.Outcome, r.request.signature.Raw
		if !report.Raw && workspace.IsCustomFormat(r.request.args.Params.Text("output_format")) {
			report.Raw, report.Text = true, redactDocument(report.Text)
		}
	case errors.Is(context.Cause(ctx), job.ErrCancelled):
		report.Status, report.Error = job.Cancelled, "the run was cancelled"
	case ctx.Err() != nil:
		report.Status, report.Error = job.Interrupted, "the run was interrupted"
	case isPaused:
		report.Status, report.Error = job.Paused, pause.Reason
		report.ResumeWith, report.Questions = pause.ResumeOptions(blockedCount), r.baseExecutor.UnansweredQuestions()
	case err != nil:
		report.Error = fmt.Sprintf("%s: %v", r.request.tool.Name, err)
	}
	return report
}

// redactDocument removes secrets from text in a custom output format, which users often upload. JSON stays valid.
func redactDocument(text string) string {
	if json.Valid([]byte(text)) {
		return output.MapJSON(text, output.Redact)
	}
	return output.Redact(text)
}

// newReport returns a report with status and the execution's usage so far.
func (r *run) newReport(status job.Status) job.Report {
	report := job.Report{
		RunID: r.id, Status: status, Mock: r.request.workspace.Config.Mock,
		HasGateError: r.baseExecutor.HasGateError(), Overages: r.budget.FormatOverages(),
	}
	report.Calls, report.Usage = r.budget.ExecutionUsage()
	report.Replayed, report.ReplayableCallCount = r.journal.CallCounts()
	return report
}

// finish saves any unfinished edits, closes the worktrees and the event log, and stores report.
func (r *run) finish(report job.Report) {
	r.cancel(nil)
	isDone := report.Status == job.Done
	r.staleness.Flush(!isDone)
	for _, err := range r.trees.ReleaseLeases(!isDone || report.IsResumable()) {
		r.events.Print(err.Error())
	}
	r.trees.CloseAll()
	if !isDone {
		report.Patches, _ = patches.ListUnapplied(r.store, r.id, r.earlierResults.PatchPaths()) // on failure, "runs show" still lists them
	}
	for _, line := range r.earlierResults.FormatDiffering(report) {
		r.events.Print("An earlier result is archived: " + line)
	}
	r.transcript.Close()
	report, err := r.saveReport(report)
	if err != nil {
		r.events.Print("cannot store the run's result: " + err.Error())
	}
	level := slog.LevelInfo
	if report.Status == job.Failed {
		level = slog.LevelError
	}
	r.events.Close(level, formatLastLogLine(report))
	r.report = report
}

// saveReport stores report, and returns it as stored. If the script finished without reading
// a steering instruction, the report lists that instruction and is not an approval.
func (r *run) saveReport(report job.Report) (job.Report, error) {
	for lastInstructionID := r.baseExecutor.InboxCursor(); ; {
		encoded, err := effect.Marshal(report)
		if err != nil {
			return report, err
		}
		hasEnded, err := r.store.EndRunIfNoNewInstruction(r.id, string(report.Status), report.Outcome, r.budget.Elapsed(), encoded, lastInstructionID)
		if err != nil || hasEnded {
			return report, err
		}
		unread, err := r.store.Instructions(r.id, lastInstructionID)
		if err != nil || len(unread) == 0 { // the run's row is missing
			return report, err
		}
		for _, instruction := range unread {
			lastInstructionID = instruction.ID
			if report.Status == job.Done && strings.TrimSpace(instruction.Text) != "" {
				report = report.WithoutApproval()
				report.UnreadInstructions = append(report.UnreadInstructions, instruction.Text)
			}
		}
	}
}

func formatLastLogLine(report job.Report) string {
	return strings.TrimSpace(fmt.Sprintf("[%s] %s", report.FormatStatus(), output.TruncateLine(report.Error, 600)))
}

// release releases the run's lock, and unblocks Wait.
func (r *run) release() {
	r.lock.Release()
	close(r.done)
}

// Wait implements job.Job.
func (r *run) Wait(ctx context.Context) job.Report {
	select {
	case <-r.done:
		return r.report
	case <-ctx.Done():
		return r.newReport(job.Running)
	}
}
