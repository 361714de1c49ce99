package trees

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/treeenv"
	"cli-bridge/runtime/worktree"
)

// Handle is an open worktree, with its authors and its conversation. Its exported fields may be
// used only while [Manager.Lock] is held. StateID, Authors and Turns need no lock.
type Handle struct {
	ID    effect.TreeID
	Files *worktree.Tree
	// Origin is the directory of the checkout that Files.Dir() corresponds to.
	Origin string
	// FirstAncestor is the worktree at the start of the chain of copies that led to this one. It is ID if there is no chain.
	FirstAncestor effect.TreeID
	Environments  *treeenv.Stack
	SetupSteps    []SetupStep
	// AppliedState is the state that was last applied to the checkout, or "".
	AppliedState string

	access     *semaphore.Weighted // a readers-writer lock whose wait a context can cancel
	isClosed   bool
	cachedDiff atomic.Pointer[diffAtState]

	mu               sync.Mutex
	stateID          string
	turns            []journal.Turn
	inheritedAuthors []effect.Lane // of content that was copied or merged in
	includedPatches  []patches.Included
	failedBuildState string // the state after the last build, if that build failed
	failedGateState  string // the state at the last gate, if that gate failed

	// Manager.mu guards these.
	patchPath     string // of the latest complete diff
	leaseOwner    *LeaseOwner
	isBeingEdited bool
}

// SetupStep is a command whose ignored output files, such as dependencies, are available to gates.
type SetupStep struct {
	Line      effect.CommandLine
	Dir       string
	Variables []string
}

type diffAtState struct {
	state string
	diff  effect.Diff
}

// StateID returns the ID of the worktree's content at the last UpdateState or PublishState.
func (h *Handle) StateID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.stateID
}

// UpdateState scans the files, and publishes their state. It ignores the cancellation
// of ctx, because the script may still use the worktree after an effect is cancelled.
func (h *Handle) UpdateState(ctx context.Context) error {
	defer h.PublishState()
	return h.Files.UpdateState(context.WithoutCancel(ctx))
}

// RestoreState resets the files to state, and publishes it.
func (h *Handle) RestoreState(ctx context.Context, state string) error {
	defer h.PublishState()
	return h.Files.Restore(ctx, state)
}

// PublishState copies Files.State to StateID. Call it after any operation on Files that changes the state.
func (h *Handle) PublishState() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stateID = h.Files.State
}

// RecordBuild records whether the build that produced the current state failed.
func (h *Handle) RecordBuild(reply *effect.Reply) {
	h.setFailedState(&h.failedBuildState, reply.Failure != nil)
}

// RecordGate records whether the current state failed its gate.
func (h *Handle) RecordGate(gate *effect.Gate) {
	h.setFailedState(&h.failedGateState, gate.Status == effect.GateFailed)
}

// setFailedState sets *field to the current state if hasFailed is true, and otherwise clears it.
func (h *Handle) setFailedState(field *string, hasFailed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var state string
	if hasFailed {
		state = h.stateID
	}
	if *field != state {
		*field = state
		h.cachedDiff.Store(nil) // so that the next diff rewrites the patch's metadata
	}
}

func (h *Handle) newPatchInfo() patches.Info {
	var authors []effect.Lane
	for _, author := range h.Authors() {
		if !slices.Contains(authors, author) {
			authors = append(authors, author)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return patches.Info{
		Provenance: h.Files.Provenance(), TreeID: h.ID, Base: h.Files.Base, Sources: h.Files.Sources(),
		IsUnfinished: h.failedBuildState == h.Files.State, FailsGate: h.failedGateState == h.Files.State,
		Authors: authors, Includes: h.includedPatches,
	}
}

// CachedDiff returns the diff that CacheDiff stored, if the state has not changed since.
func (h *Handle) CachedDiff() (diff effect.Diff, isCached bool) {
	cached := h.cachedDiff.Load()
	if cached == nil || cached.state != h.Files.State {
		return effect.Diff{}, false
	}
	return cached.diff, true
}

// CacheDiff stores the complete diff of the current state.
func (h *Handle) CacheDiff(diff effect.Diff) { h.cachedDiff.Store(&diffAtState{h.Files.State, diff}) }

// AddAuthors adds the authors of content that was copied or merged into the worktree.
func (h *Handle) AddAuthors(authors []effect.Lane) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inheritedAuthors = append(h.inheritedAuthors, authors...)
}

// InheritHistory gives a new worktree the authors, the conversation and the patches of the run that it continues.
func (h *Handle) InheritHistory(authors []effect.Lane, turns []journal.Turn, included []patches.Included) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inheritedAuthors, h.turns, h.includedPatches = slices.Clip(authors), slices.Clip(turns), included
}

// Authors returns the lanes of AddAuthors, followed by the lane of each turn. It may contain duplicates.
func (h *Handle) Authors() []effect.Lane {
	h.mu.Lock()
	defer h.mu.Unlock()
	authors := slices.Clone(h.inheritedAuthors)
	for _, turn := range h.turns {
		authors = append(authors, turn.Lane)
	}
	return authors
}

// AddTurns appends to the conversation of the worktree's builds.
func (h *Handle) AddTurns(turns ...journal.Turn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turns = append(h.turns, turns...)
}

// ClearLastSession makes the next build send the transcript, and not resume the session of the last turn.
func (h *Handle) ClearLastSession() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turns = slices.Clone(h.turns) // callers of Turns may still read the old array
	h.turns[len(h.turns)-1].Session = lanes.Session{}
}

// Turns returns the conversation of the worktree's builds.
func (h *Handle) Turns() []journal.Turn {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.turns)
}
