package executor

import (
	"context"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/conversation"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/workspace"
)

// askHandler performs read-only lane calls.
type askHandler struct {
	workspace     *workspace.Workspace
	router        *route.Router
	hooks         baseHooks
	trees         *trees.Manager
	envs          *command.EnvFactory
	staleness     *staleness.Tracker
	conversations *conversation.Set
	budget        *budget.Budget
}

func (h *askHandler) ask(ctx context.Context, request effect.Ask) (journal.Record, error) {
	if request.Tree != 0 {
		tree, unlock, err := h.trees.Lock(ctx, request.Tree, trees.Read)
		if err != nil {
			return journal.Record{}, err
		}
		defer unlock()
		return h.askInDir(ctx, request, tree.Files.Dir(), tree)
	}
	dir, err := workspace.ResolveDir(textfile.ResolvePath(h.workspace.Dir, request.Dir))
	if err != nil {
		failure := &effect.Failure{Kind: string(lanes.Missing), Message: "cwd must be a directory: " + err.Error()}
		return journal.Record{Result: effect.Result{Reply: &effect.Reply{Code: -1, Failure: failure}}, NotReplayable: true}, nil
	}
	if err := h.workspace.CheckDirAllowed(dir); err != nil {
		return journal.Record{}, err
	}
	h.staleness.RecordFingerprint(dir)
	record, err := h.askInDir(ctx, request, dir, nil)
	record.ReadDir = dir
	return record, err
}

// askInDir performs request in dir. tree is the locked worktree that contains dir, or nil for the checkout.
func (h *askHandler) askInDir(ctx context.Context, request effect.Ask, dir string, tree *trees.Handle) (journal.Record, error) {
	env, err := h.envs.NewReadOnly(dir)
	if err != nil {
		return journal.Record{}, err
	}
	hooks := &askHooks{workspace: h.workspace, envs: h.envs}
	if tree != nil {
		env.Env = tree.Environments.Environ()
		hooks.tree, hooks.treeOrigin, hooks.baseRevision = tree.Files, tree.Origin, h.trees.Get(tree.FirstAncestor).Files.Base
	}
	hooks.baseHooks = h.hooks.forRequest(request.Call, env)
	defer hooks.closeCopy()
	if request.Conversation != "" {
		return h.askInConversation(ctx, request, hooks)
	}
	return h.callLanes(ctx, request.Call, hooks)
}

// askInConversation performs request as the next turn of request.Conversation.
func (h *askHandler) askInConversation(ctx context.Context, request effect.Ask, hooks *askHooks) (journal.Record, error) {
	id, err := conversation.ResolveID(request.Conversation)
	if err != nil {
		return journal.Record{}, err
	}
	unlock, err := h.conversations.Lock(ctx, id)
	if err != nil {
		return journal.Record{}, err
	}
	defer unlock()
	turns, err := h.conversations.ListTurns(id)
	if err != nil {
		return journal.Record{}, err
	}
	hooks.continuation = &conversation.Continuation{
		Turns: turns, Preface: "This continues a conversation. So far:", MaxChars: h.workspace.Config.ConvoMaxChars, NoInstructions: request.NoInstructions,
	}
	record, err := h.callLanes(ctx, request.Call, hooks)
	if err != nil {
		return record, err
	}
	reply := record.Result.Reply
	reply.Conversation = id
	if reply.Failure != nil {
		return record, nil
	}
	reply.IsNewConversation = len(turns) == 0 && request.Conversation != "new"
	turn := journal.Turn{UID: job.NewID("", 12), Lane: reply.Lane, Prompt: request.Prompt, Answer: reply.Text, Session: hooks.session, Dir: hooks.env.Dir}
	record.Turns = []journal.Turn{turn}
	if err := h.conversations.AddTurn(id, turn); err != nil {
		h.budget.RejectFurtherCalls(job.StoreError{Err: err}) // this answer is paid for, so it is still journaled
	}
	return record, nil
}

// callLanes routes call. The record of a failed call is not replayable, so a resume retries it.
func (h *askHandler) callLanes(ctx context.Context, call effect.Call, hooks *askHooks) (journal.Record, error) {
	reply, err := h.router.Call(ctx, call, false, hooks)
	if err != nil {
		return journal.Record{}, err
	}
	reply.Transcript = hooks.entries
	return journal.Record{Result: effect.Result{Reply: reply}, NotReplayable: reply.Failure != nil}, nil
}

// restore re-adds the turns of a replayed ask, and checks whether the directory that it read has changed.
func (h *askHandler) restore(ctx context.Context, task *journal.Task, record *journal.Record) error {
	reply := record.Result.Reply
	reply.Replayed = true
	h.router.RestoreFamily(task.Request.Ask.Call, reply.Lane)
	if record.ReadDir != "" {
		h.staleness.CheckFingerprint(ctx, record.ReadDir, task.Previous.Started)
	}
	for _, turn := range record.Turns {
		if err := h.conversations.AddTurn(reply.Conversation, turn); err != nil {
			return err
		}
	}
	return nil
}
