package executor

import (
	"context"
	"slices"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/conversation"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
)

// buildHooks are the route.AttemptHooks of a build. They maintain the worktree's conversation and lease.
type buildHooks struct {
	*baseHooks
	tree               *trees.Handle
	trees              *trees.Manager
	router             *route.Router
	store              *store.Store
	runID              string
	maxTranscriptChars int

	progress journal.UnfinishedBuild // excludes the current attempt

	// These describe the current attempt.
	resumesSession     bool
	prompt             string // without the transcript and the instruction files
	instructionsDigest string
	stateBefore        string
	cancelAttempt      context.CancelFunc
}

// StartAttempt implements route.AttemptHooks. A steering instruction with interrupt cancels the returned context.
func (h *buildHooks) StartAttempt(ctx context.Context, lane *lanes.Lane, call *lanes.Call) (context.Context, error) {
	if err := h.setEnvironment(lane, call); err != nil {
		return nil, err
	}
	request, err := newInstructionRequest(ctx, h.request, lane, h.env.Dir, h.tree.Files, "")
	if err != nil {
		return nil, err
	}
	request.AllFiles = h.tree.Files.ListRecordedFiles()
	h.prompt, h.stateBefore = call.Prompt, h.tree.Files.State
	h.continueConversation(lane, call)
	h.resumesSession = call.Session.ID != ""
	h.instructionsDigest = h.prependInstructions(ctx, request, lane, call)

	queued, err := h.store.Instructions(h.runID, 0)
	if err != nil {
		return nil, err
	}
	if err := h.startAttempt(lane, call); err != nil {
		return nil, err
	}
	if err := h.leaseTree(lane, call); err != nil {
		h.finishAttempt(lanes.Result{Failure: &lanes.Failure{Kind: lanes.Failed, Message: err.Error()}}, effect.Usage{}, "")
		return nil, err
	}
	var lastInstructionID int64
	if len(queued) > 0 {
		lastInstructionID = queued[len(queued)-1].ID
	}
	ctx, h.cancelAttempt = context.WithCancel(ctx)
	go h.pollForInterrupt(ctx, lastInstructionID, h.cancelAttempt)
	return ctx, nil
}

// continueConversation makes call resume the interrupted session if lane can, and otherwise continue from the worktree's turns.
func (h *buildHooks) continueConversation(lane *lanes.Lane, call *lanes.Call) {
	session, turns := h.progress.Session, h.progress.Turns
	if !call.NoResume && session != nil && session.Dir == h.env.Dir && turns[len(turns)-1].Lane.Key == lane.Key && lane.CanResume(session.Session) {
		call.PersistSession, call.Session = true, session.Session
		call.Prompt = "You were interrupted, and the files are as you left them. Go on with the request, which was:\n\n" + call.Prompt
		return
	}
	conversation.Continuation{
		Turns: h.tree.Turns(), Preface: "Work in this folder has already begun, and the files are as it left them. So far:",
		MaxChars: h.maxTranscriptChars, NoInstructions: h.request.NoInstructions,
	}.Apply(lane, call)
}

// leaseTree saves the attempt in the worktree's lease, and again when the lane reports its session ID.
func (h *buildHooks) leaseTree(lane *lanes.Lane, call *lanes.Call) error {
	build := h.progress
	build.Turns = append(slices.Clip(build.Turns), journal.Turn{Lane: h.router.DescribeLane(lane, call.Model), Prompt: h.prompt, Changed: true})
	build.Session = nil
	usageBefore := call.Session.Usage
	call.OnSession = func(id string) {
		build.Session = &journal.BuildSession{Session: lanes.Session{ID: id, Usage: usageBefore, InstructionsDigest: h.instructionsDigest}, Dir: h.env.Dir}
		_ = h.trees.SaveLease(h.tree, build, true) // on failure, a resume sends the transcript
	}
	return h.trees.SaveLease(h.tree, build, true)
}

// pollForInterrupt calls cancel when an instruction after afterID requests an interrupt. It returns when ctx ends.
func (h *buildHooks) pollForInterrupt(ctx context.Context, afterID int64, cancel context.CancelFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(job.PollInterval):
		}
		instructions, _ := h.store.Instructions(h.runID, afterID)
		if slices.ContainsFunc(instructions, func(instruction store.Instruction) bool { return instruction.Interrupt }) {
			cancel()
		}
	}
}

// HasChanges implements route.BuildHooks.
func (h *buildHooks) HasChanges(ctx context.Context) bool {
	return h.tree.UpdateState(ctx) == nil && h.tree.Files.State != h.stateBefore // FinishAttempt reports a scan error
}

// FinishAttempt implements route.AttemptHooks.
func (h *buildHooks) FinishAttempt(ctx context.Context, lane effect.Lane, result lanes.Result, usage effect.Usage) error {
	h.cancelAttempt()
	h.finishAttempt(result, usage, result.Text)
	if err := h.tree.UpdateState(ctx); err != nil {
		return err
	}
	var failureKind lanes.Kind
	if result.Failure != nil {
		failureKind = result.Failure.Kind
	}
	result.Session.InstructionsDigest = h.instructionsDigest
	turn := journal.Turn{Lane: lane, Prompt: h.prompt, Changed: h.tree.Files.State != h.stateBefore, Session: result.Session, Dir: h.env.Dir}
	if result.Failure == nil || failureKind == lanes.Schema {
		turn.Answer = result.Text
	}
	turn.IsInterrupted = failureKind == lanes.Interrupted
	if h.resumesSession && !turn.Changed && (failureKind == lanes.Failed && !result.Failure.Permanent || failureKind == lanes.Empty) {
		// The vendor may have deleted the session. NeedsNewSession makes the router retry on this lane.
		h.events.Print("The lane could not resume its session; retrying in a new session with the transcript.")
		result.Failure.NeedsNewSession, h.progress.Session = true, nil
		h.tree.ClearLastSession()
	}
	if route.IsAuthor(result, turn.Changed) {
		h.tree.AddTurns(turn)
		h.progress.Turns, h.progress.Session = append(slices.Clip(h.progress.Turns), turn), nil
		// After any other failure the session is not resumed, because it may be the cause.
		if failureKind == lanes.Interrupted || failureKind == lanes.Timeout {
			h.progress.Session = &journal.BuildSession{Session: result.Session, Dir: h.env.Dir}
		}
	}
	return h.trees.SaveLease(h.tree, h.progress, false)
}
