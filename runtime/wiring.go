package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/conversation"
	"cli-bridge/runtime/internal/executor"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/transcript"
	"cli-bridge/runtime/workspace"
)

// This file constructs the components of a run. It is the only place that configures them for a mock run or a dry run.

// newRun locks the run, loads its earlier executions, constructs its components and stores it as running.
func (e *Engine) newRun(request runRequest, program effect.Program) (_ *run, err error) {
	r := &run{id: cmp.Or(request.resumeID, job.NewID("run_", 6)), request: request, program: program, done: make(chan struct{})}
	if r.store, err = e.Store(); err != nil {
		return nil, err
	}
	r.lock, err = r.store.LockRun(r.id)
	if errors.Is(err, store.ErrRunLocked) {
		return nil, fmt.Errorf("cannot resume %s, because it is still running; wait for it, or cancel it", r.id)
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.lock.Release()
		}
	}()
	r.journal, r.budget = journal.New(r.store, r.id), budget.New(r.store, r.id, newLimits(request))
	if request.resumeID != "" {
		if err := r.loadEarlierExecutions(); err != nil {
			return nil, err
		}
	}
	invocation := newInvocation(request, program)
	delete(invocation.Args, "resume_id")
	encodedInvocation, err := effect.Marshal(invocation)
	if err != nil {
		return nil, err
	}
	if r.events, err = e.openEventLog(request, r.id, r.store.LogPath(r.id)); err != nil {
		return nil, err
	}
	// This is the last step that can fail, so that a resume which cannot start leaves the run unchanged.
	if err := r.store.BeginRun(r.id, request.tool.Name, request.workspace.Dir, encodedInvocation); err != nil {
		r.events.Close(slog.LevelError, formatLastLogLine(job.NewFailedReport(err)))
		return nil, err
	}
	e.addExecutor(r)
	e.startCleanup(r.store, request.workspace.Config)
	r.events.Emit(event.Event{Kind: event.RunStarted, Subject: r.id, Text: formatTitle(request), BudgetUsage: r.budget.TotalUsage})
	return r, nil
}

// addExecutor constructs the executor of r, with the components that it needs and its decorators.
func (e *Engine) addExecutor(r *run) {
	w, isMock := r.request.workspace, r.request.workspace.Config.Mock
	r.trees = trees.NewManager(trees.Options{
		Store: r.store, RunID: r.id, RunDir: w.Dir, StateDir: e.dirs.State, RetainedPatches: r.earlierResults.PatchPaths(), IsEphemeral: isMock,
	})
	r.staleness = staleness.NewTracker(staleness.Options{
		Store: r.store, RunID: r.id, ExcludedPaths: append([]string{e.dirs.State}, listScriptPaths(r.program)...),
		Cache: &e.fingerprintCache, Background: &e.waitGroup, IsDisabled: isMock,
	})
	r.transcript = transcript.NewWriter(r.store.RunDir(r.id))
	dependencies := executor.Dependencies{
		Workspace: w, Tool: r.request.tool, Store: r.store, RunID: r.id,
		Journal: r.journal, Budget: r.budget, Events: r.events, Transcript: r.transcript, Trees: r.trees, Staleness: r.staleness,
		Router: e.NewRouter(w, r.store, r.request.args.Options), Client: &e.laneClient,
		Envs:          command.NewEnvFactory(w, r.lock, r.store.RunDir(r.id), r.trees.ProtectedDirs),
		Conversations: conversation.NewSet(r.store, r.id, isMock),
		Ask:           r.request.callbacks.Ask, LanePolicy: e.newLanePolicy(w), LinksRuns: !isMock,
	}
	if !r.request.isDryRun() {
		dependencies.SetupCommand = w.Config.TreeSetup
	}
	r.baseExecutor = executor.New(dependencies)
	r.executor = r.baseExecutor
	if isMock {
		r.executor = executor.Mock(r.executor, r.trees, r.events)
	}
	if r.request.isDryRun() {
		r.executor = executor.DryRun(r.executor, r.trees)
	}
	if !r.request.signature.Writes {
		r.executor = executor.DenyWrites(r.executor)
	}
}

// listScriptPaths returns the sorted paths of the program's source files that are on disk.
func listScriptPaths(program effect.Program) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(program.Sources)), func(path string) bool { return !filepath.IsAbs(path) })
}

func newInvocation(request runRequest, program effect.Program) history.Invocation {
	w := request.workspace
	return history.Invocation{
		Origin: request.tool.Origin, Program: program, Dir: w.Dir, Client: w.ClientName,
		Args: maps.Clone(request.args.Input), Mock: w.Config.Mock, Dry: request.isDryRun(),
	}
}

// newLimits returns the budget limits of request. Mock calls have no daily limits, and a dry run is limited by max_calls only.
func newLimits(request runRequest) budget.Limits {
	w, options := request.workspace, request.args.Options
	limits := budget.Limits{MaxCalls: request.signature.MaxCalls}
	if maxCalls, isSet := options.Float("max_calls"); isSet {
		limits.MaxCalls = int(min(maxCalls, 1<<53))
	}
	if !w.Config.Mock {
		limits.DailyCalls, limits.DailyCredits = w.DailyCallLimit, w.Config.DailyCreditCap
	}
	if !request.isDryRun() {
		limits.MaxCredits, limits.HasMaxCredits = options.Float("max_credits")
		deadlineS, _ := options.Float("deadline_s")
		limits.DeadlineS = min(deadlineS, 1e9)
	}
	return limits
}

func (e *Engine) newLanePolicy(w *workspace.Workspace) executor.LanePolicy {
	settings := w.Config
	policy := executor.LanePolicy{MaxDepth: settings.MaxDepth, RedactPrompts: settings.RedactPrompts}
	if settings.Mock { // a mock lane starts no process, so it can neither recurse nor write
		policy.MaxDepth, policy.SubjectSuffix = math.MaxInt, " [mock]"
		policy.NeedsCopy = func(*lanes.Lane) bool { return false }
		return policy
	}
	policy.NeedsCopy = func(lane *lanes.Lane) bool {
		isSandboxed := settings.Sandbox && supervisor.IsSandboxSupported() && !lane.OwnSandbox
		return !isSandboxed && !lane.CannotWrite()
	}
	if settings.Warm.Value != "off" {
		policy.WarmPool = lanes.WarmPoolOptions{
			Dir: filepath.Join(e.dirs.State, "warm"), Eager: e.IsServer || settings.Warm.Value == "eager",
			Processes: settings.WarmProcesses, MemoryMB: settings.WarmMemoryMB, IdleTimeout: settings.WarmIdle.Duration(),
		}
	}
	return policy
}

func (e *Engine) openEventLog(request runRequest, runID, path string) (*event.Log, error) {
	var stderr io.Writer = os.Stderr
	if e.IsServer {
		stderr = event.ServerStderr
	}
	settings := request.workspace.Config
	return event.OpenLog(event.LogOptions{
		RunID: runID, Path: path, Observe: request.callbacks.Observe,
		Level: settings.Log.Value, DiagnosticPath: string(settings.LogFile), Stderr: stderr,
	})
}

// formatTitle returns the text of a run's first event.
func formatTitle(request runRequest) string {
	title := request.tool.Name
	if request.resumeID != "" {
		title += ", resumed"
	}
	if request.workspace.Config.Mock {
		title += " [mock]"
	}
	return title
}
