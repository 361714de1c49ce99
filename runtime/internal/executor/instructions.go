package executor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/instructions"
	"cli-bridge/runtime/worktree"
)

// newInstructionRequest selects the project instruction files for a call in dir. tree is the worktree
// that contains dir, or nil for the checkout. If baseRevision is not "", the files are read from
// that revision of tree, so that a patch cannot change the instructions of its own review.
func newInstructionRequest(ctx context.Context, call effect.Call, lane *lanes.Lane, dir string, tree *worktree.Tree, baseRevision string) (instructions.Request, error) {
	var request instructions.Request
	if tree != nil {
		request.Root, request.Checkout.Root = tree.Root, tree.CheckoutRoot()
	} else {
		request.Root = worktree.FindRepositoryRoot(dir)
		request.Checkout.Root = request.Root
	}
	relativeDir, err := filepath.Rel(request.Root, dir)
	request.Dir, request.Lane = filepath.ToSlash(relativeDir), lane.ResolveInstructionRules(request.Root, dir)
	if err != nil || worktree.IsHomeOrRoot(request.Checkout.Root) { // files in the home directory are not a project's
		return request, err
	}

	request.Source = instructions.Disk(request.Root)
	switch {
	case call.NoInstructions:
		return request, nil
	case call.CommittedInstructions && request.Checkout.IsRepository():
		request.Source, request.IsReview = request.Checkout.ListHead(ctx), true
	case baseRevision != "":
		if err := useBaseRevision(ctx, &request, tree, baseRevision); err != nil {
			return request, fmt.Errorf("cannot read the instruction files, such as AGENTS.md, from the snapshot that the worktree was created from: %w", err)
		}
	}
	if tree != nil || request.IsReview {
		request.Source = instructions.AddIgnoredFiles(ctx, request.Source, request.Checkout)
	}
	if call.InstructionsBeforePatch != "" {
		patch, err := os.ReadFile(call.InstructionsBeforePatch)
		if err != nil {
			return request, fmt.Errorf("cannot read the diff given as instructions: %w", err)
		}
		source, changedFiles := instructions.RevertPatch(ctx, request.Source, string(patch), request.Dir, request.Checkout)
		request.Source, request.ChangedFiles, request.IsReview = source, append(request.ChangedFiles, changedFiles...), true
	}
	return request, nil
}

// useBaseRevision makes request a review of the changes in tree since revision.
func useBaseRevision(ctx context.Context, request *instructions.Request, tree *worktree.Tree, revision string) (err error) {
	request.IsReview = true
	if request.Source, err = tree.ListRevision(ctx, revision); err != nil {
		return err
	}
	request.ChangedFiles, err = tree.ListChangedSince(ctx, revision)
	return err
}

// prependInstructions inserts the instruction files before call.Prompt, unless call resumes a
// session that has already received the same text. It returns the session's next InstructionsDigest.
func (h *baseHooks) prependInstructions(ctx context.Context, request instructions.Request, lane *lanes.Lane, call *lanes.Call) (digest string) {
	if h.request.NoInstructions {
		return ""
	}
	request.MaxBytes = lane.InstructionLimit(call.Prompt)
	prefix := instructions.BuildPrefix(ctx, request)
	if prefix == "" {
		return call.Session.InstructionsDigest
	}
	digest = fmt.Sprintf("%.8x", sha256.Sum256([]byte(prefix)))
	if digest != call.Session.InstructionsDigest {
		call.Prompt = prefix + call.Prompt
	}
	return digest
}
