package executor

import (
	"cmp"
	"context"
	"os"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// buildHandler performs lane calls that may change a worktree.
type buildHandler struct {
	workspace *workspace.Workspace
	router    *route.Router
	hooks     baseHooks
	trees     *trees.Manager
	envs      *command.EnvFactory
	journal   *journal.Journal
	events    *event.Log
	store     *store.Store
	runID     string
}

func (h *buildHandler) build(ctx context.Context, task *journal.Task) (journal.Record, error) {
	request := task.Request.Build
	tree, unlock, err := h.trees.Lock(ctx, request.Tree, trees.Write)
	if err != nil {
		return journal.Record{}, err
	}
	defer unlock()
	earlierTurnCount, untrackedBefore := len(tree.Turns()), tree.Files.UntrackedChangeCount
	session, err := h.restorePartialBuild(ctx, task, tree)
	if err != nil {
		return journal.Record{}, err
	}
	tree.Environments.EndSetup()
	env, err := newTreeEnv(ctx, h.envs, tree)
	if err != nil {
		return journal.Record{}, err
	}
	leaveScope, err := getMachineScope(h.workspace.Dirs.State).Enter(ctx) // a builder also runs tests, which may bind a port
	if err != nil {
		return journal.Record{}, err
	}
	defer leaveScope()

	hooks := &buildHooks{
		baseHooks: h.hooks.forRequest(request.Call, env), tree: tree, trees: h.trees, router: h.router, store: h.store, runID: h.runID,
		maxTranscriptChars: h.workspace.Config.ConvoMaxChars,
		progress:           journal.UnfinishedBuild{Key: task.Key, Request: task.Request, Started: time.Now(), Turns: tree.Turns()[earlierTurnCount:], Session: session},
	}
	reply, err := h.router.Call(ctx, request.Call, true, hooks)
	if err != nil { // the run was interrupted, or paused between two attempts
		return journal.Record{}, cmp.Or(h.journal.AddUnfinishedBuild(hooks.progress, tree.Files.State, tree.Files.IsRewound, err.Error()), err)
	}
	reply.Transcript = hooks.entries
	tree.RecordBuild(reply)
	record := journal.Record{
		Result: effect.Result{Reply: reply}, State: tree.Files.State, Turns: hooks.progress.Turns,
		HasUntrackedChanges: tree.Files.UntrackedChangeCount > untrackedBefore, IsRewound: tree.Files.IsRewound,
	}
	// A resume retries a failed build. One that a steering instruction interrupted is replayed, with its files.
	if reply.Failure != nil && reply.Failure.Kind != string(lanes.Interrupted) {
		record.NotReplayable, record.Session = true, hooks.progress.Session
	} else if len(record.Turns) > 0 {
		record.Session = record.Turns[len(record.Turns)-1].NewBuildSession()
	}
	return record, nil
}

// restorePartialBuild restores into tree the files and turns of the last execution of task, if that
// was interrupted or failed. It returns the vendor's session to resume, or nil.
func (h *buildHandler) restorePartialBuild(ctx context.Context, task *journal.Task, tree *trees.Handle) (*journal.BuildSession, error) {
	entry, _ := h.journal.Find(task.Key.WithStep(journal.UnfinishedStep))
	if task.Previous.ID > entry.ID {
		entry = task.Previous
	}
	if entry.ID == 0 {
		return nil, nil
	}
	record, err := h.journal.Read(entry)
	if err != nil || len(record.Turns) == 0 {
		return nil, err
	}
	tree.AddTurns(record.Turns...)
	tree.Files.IsRewound = tree.Files.IsRewound || record.IsRewound
	if err := tree.RestoreState(ctx, record.State); err != nil {
		return nil, err
	}
	h.events.Print("Resuming the unfinished build from its saved files.")
	// This associates the partial patch with tree, so that the finished build's patch replaces it.
	if _, err := h.trees.SavePatch(ctx, tree, false); err != nil {
		return nil, err
	}
	return record.Session, tree.Files.RestoreUnversioned(h.trees.UnversionedDir())
}

// restore restores the files and turns of a replayed build.
func (h *buildHandler) restore(ctx context.Context, request effect.Build, record *journal.Record) error {
	record.Result.Reply.Replayed = true
	tree := h.trees.Get(request.Tree)
	tree.AddTurns(record.Turns...)
	if err := restoreFiles(ctx, h.trees, request.Tree, record.State); err != nil {
		return err
	}
	tree.Files.IsRewound = tree.Files.IsRewound || record.IsRewound
	tree.RecordBuild(record.Result.Reply)
	if !record.HasUntrackedChanges {
		return nil
	}
	// The lease makes the end of this execution save the restored dependencies again.
	if err := h.trees.SaveLease(tree, journal.UnfinishedBuild{}, false); err != nil {
		return err
	}
	if _, err := os.Stat(h.trees.UnversionedDir()); err != nil {
		h.events.Print("A replayed build created ignored files, such as dependencies, that the resume cannot restore. " +
			"If a test needs them, install them with the setting worktree.setup.")
	}
	return nil
}
