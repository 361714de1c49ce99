package executor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/instructions"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/conversation"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// askHooks are the route.AttemptHooks of a call that must not change any file.
type askHooks struct {
	*baseHooks
	workspace    *workspace.Workspace
	envs         *command.EnvFactory
	continuation *conversation.Continuation // nil outside a conversation

	// These three are set if the ask runs in a worktree.
	tree         *worktree.Tree
	treeOrigin   string
	baseRevision string // contains the instruction files to send

	// These describe the latest attempt.
	disposableCopy     *worktree.Tree // nil unless moveToCopy created one
	session            lanes.Session
	instructionsDigest string
}

// StartAttempt implements route.AttemptHooks.
func (h *askHooks) StartAttempt(ctx context.Context, lane *lanes.Lane, call *lanes.Call) (context.Context, error) {
	if err := h.setEnvironment(lane, call); err != nil {
		return nil, err
	}
	request, err := newInstructionRequest(ctx, h.request, lane, h.env.Dir, h.tree, h.baseRevision)
	if err != nil {
		return nil, err
	}
	if h.policy.NeedsCopy(lane) {
		if err := h.moveToCopy(ctx, call); err != nil {
			return nil, fmt.Errorf("lane %q may write files, so it must run in a copy of the directory, but the copy failed: %w", lane.Key, err)
		}
	}
	if err := h.isolateNativeFiles(ctx, call, &request); err != nil {
		return nil, fmt.Errorf("lane %q loads instruction files that this call excludes, and creating a copy without them failed: %w", lane.Key, err)
	}
	if h.tree == nil && call.Dir == h.env.Dir { // a warm process must not stay in a pooled worktree
		call.WarmPool = h.policy.WarmPool
	}
	if h.continuation != nil {
		h.continuation.Apply(lane, call)
	}
	h.instructionsDigest = h.prependInstructions(ctx, request, lane, call)
	return ctx, h.startAttempt(lane, call)
}

// FinishAttempt implements route.AttemptHooks.
func (h *askHooks) FinishAttempt(_ context.Context, _ effect.Lane, result lanes.Result, usage effect.Usage) error {
	h.finishAttempt(result, usage, "")
	h.session = result.Session
	h.session.InstructionsDigest = h.instructionsDigest
	if h.continuation != nil && len(h.continuation.Turns) > 0 {
		// The vendor may have lost the previous session, so a retry sends the transcript.
		h.continuation.Turns[len(h.continuation.Turns)-1].Session = lanes.Session{}
	}
	return nil
}

// isolateNativeFiles moves call to a copy without the instruction files that its CLI
// loads by itself, if those conflict with request, and updates request to match.
func (h *askHooks) isolateNativeFiles(ctx context.Context, call *lanes.Call, request *instructions.Request) error {
	if request.Source == nil {
		return nil
	}
	if call.Dir == h.env.Dir {
		hasConflict, err := instructions.HasNativeConflict(ctx, *request, h.request.NoInstructions)
		if err != nil || !hasConflict {
			return err
		}
		if err := h.moveToCopy(ctx, call); err != nil {
			return err
		}
	}
	relativeDir, err := filepath.Rel(h.disposableCopy.Root, call.Dir)
	if err != nil {
		return err
	}
	copyRequest := *request
	copyRequest.Root, copyRequest.Dir, copyRequest.Lane.Native.TopDir = h.disposableCopy.Root, filepath.ToSlash(relativeDir), ""
	request.RemovedFiles, err = instructions.RemoveNativeFiles(ctx, copyRequest)
	request.Lane.Native = lanes.NativeInstructions{}
	return err
}

// moveToCopy sets call.Dir to a disposable copy of the ask's directory. The home
// and root directories are not projects, so they are replaced by an empty directory.
func (h *askHooks) moveToCopy(ctx context.Context, call *lanes.Call) (err error) {
	h.closeCopy()
	if worktree.IsHomeOrRoot(h.env.Dir) {
		call.Dir, err = h.envs.MakeScratchDir("ask")
		return err
	}
	shadow, err := h.workspace.OpenShadow(ctx, cmp.Or(h.treeOrigin, h.env.Dir))
	if err != nil {
		return err
	}
	takeSnapshot := shadow.Snapshot
	if h.tree != nil {
		takeSnapshot = h.tree.Snapshot
	}
	snapshot, err := takeSnapshot(ctx)
	if err != nil {
		return err
	}
	files, err := shadow.AcquireTree(ctx, snapshot, h.workspace.TreeOptions())
	if err != nil {
		return err
	}
	h.disposableCopy, call.Dir = files, files.Dir()
	return nil
}

func (h *askHooks) closeCopy() {
	if h.disposableCopy != nil {
		_ = h.disposableCopy.Close() // the pool discards a worktree that it cannot reset
		h.disposableCopy = nil
	}
}
