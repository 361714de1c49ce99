package executor

import (
	"context"
	"errors"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
)

// DenyWrites returns an executor for a script without meta(writes = True). It rejects worktree and act.
func DenyWrites(next journal.Executor) journal.Executor { return denyWrites{next} }

type denyWrites struct{ journal.Executor }

func (d denyWrites) Execute(ctx context.Context, task *journal.Task) (journal.Record, error) {
	if task.Request.OpenTree != nil || task.Request.Act != nil {
		return journal.Record{}, errors.New("the script must declare meta(writes = True) to open a worktree or call act()")
	}
	return d.Executor.Execute(ctx, task)
}

// Mock returns an executor that never changes the checkout. It reports tree.apply as not done, and act as declined.
func Mock(next journal.Executor, manager *trees.Manager, events *event.Log) journal.Executor {
	return mock{next, manager, events}
}

type mock struct {
	journal.Executor
	trees  *trees.Manager
	events *event.Log
}

func (m mock) Execute(ctx context.Context, task *journal.Task) (journal.Record, error) {
	switch request := task.Request; {
	case request.Act != nil:
		m.events.Print("[mock] not run:\n" + command.FormatList(request.Act.Commands))
		return journal.Record{NotReplayable: true}, nil
	case request.TreeApply != nil:
		m.events.Print("[mock] nothing is applied")
		record, err := stubInTree(ctx, m.trees, request.TreeApply.Tree, effect.Result{Apply: &effect.ApplyResult{}})
		record.NotReplayable = true
		return record, err
	}
	return m.Executor.Execute(ctx, task)
}

// DryRun returns an executor that runs no worktree command and no act, applies nothing, asks no
// question and does not sleep. It reports each of those effects as successful.
func DryRun(next journal.Executor, manager *trees.Manager) journal.Executor {
	return dryRun{next, manager}
}

type dryRun struct {
	journal.Executor
	trees *trees.Manager
}

func (d dryRun) Execute(ctx context.Context, task *journal.Task) (journal.Record, error) {
	switch request := task.Request; {
	case request.Sleep != nil:
		return journal.Record{}, nil
	case request.Approve != nil:
		return journal.Record{Result: effect.Result{Bool: true}}, nil
	case request.TreeExec != nil:
		return stubInTree(ctx, d.trees, request.TreeExec.Tree, effect.Result{Command: &effect.CommandResult{}})
	case request.TreeVerify != nil:
		return stubInTree(ctx, d.trees, request.TreeVerify.Tree, effect.Result{Gate: &effect.Gate{Status: effect.GatePassed}})
	case request.Act != nil:
		return journal.Record{Result: effect.Result{Bool: true, Commands: make([]effect.CommandResult, len(request.Act.Commands))}}, nil
	case request.TreeApply != nil:
		return withTree(ctx, d.trees, request.TreeApply.Tree, trees.Write, func(tree *trees.Handle) (effect.Result, error) {
			changedFiles, err := tree.Files.ListChangedSince(ctx, tree.Files.Base)
			return effect.Result{Apply: &effect.ApplyResult{Done: true, Files: changedFiles}}, err
		})
	}
	return d.Executor.Execute(ctx, task)
}

// stubInTree returns result, or an error if the worktree id is closed.
func stubInTree(ctx context.Context, manager *trees.Manager, id effect.TreeID, result effect.Result) (journal.Record, error) {
	return withTree(ctx, manager, id, trees.Write, func(*trees.Handle) (effect.Result, error) { return result, nil })
}
