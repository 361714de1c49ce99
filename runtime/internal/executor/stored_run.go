package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// runLoader reads other runs, for load_run and for worktrees that continue a run.
type runLoader struct {
	workspace *workspace.Workspace
	store     *store.Store
	runID     string
	// linksRuns is false if this run must leave no trace in the runs that it continues.
	linksRuns bool
}

// findRun returns the run that input names, if the settings allow its directory.
func (l *runLoader) findRun(input string) (history.Run, error) {
	run, err := history.Resolve(l.store, input, l.workspace.Dir)
	if err != nil {
		return run, err
	}
	return run, l.workspace.CheckDirAllowed(run.Dir)
}

// load performs load_run.
func (l *runLoader) load(request effect.LoadRun) (journal.Record, error) {
	run, err := l.findRun(request.ID)
	if err != nil {
		return journal.Record{}, err
	}
	report, reportErr := run.LoadReport()
	invocation, invocationErr := run.LoadInvocation()
	if err := errors.Join(reportErr, invocationErr); err != nil {
		return journal.Record{}, err
	}
	stored := &effect.StoredRun{ID: run.ID, Tool: run.Tool, Status: string(run.Status), Outcome: run.Outcome, Result: report.Result}
	if stored.Args, err = invocation.EncodeParams(); err != nil {
		return journal.Record{}, fmt.Errorf("cannot read the arguments of %s: %w", run.ID, err)
	}
	if parent, err := l.store.Run(run.ReadParentID()); err == nil {
		stored.Parent = parent.ID // "" if the parent was pruned
	}
	patch, err := run.SelectPatch("")
	if errors.Is(err, history.ErrNoPatch) || errors.As(err, new(job.UsageError)) { // no patch, or no single one
		return journal.Record{Result: effect.Result{Run: stored}}, nil
	}
	if err != nil {
		return journal.Record{}, err
	}
	return journal.Record{Result: effect.Result{Run: stored}}, l.describePatch(stored, run, patch)
}

// describePatch sets the fields of stored that describe patch.
func (l *runLoader) describePatch(stored *effect.StoredRun, run history.Run, patch patches.Patch) (err error) {
	treeHistory, err := run.LoadTreeHistory(patch.Info.TreeID)
	if err != nil {
		return err
	}
	stored.Checks = treeHistory.Checks
	if turns := treeHistory.Turns; len(turns) > 0 {
		stored.Builder = formatBuilder(turns[len(turns)-1].Lane, treeHistory.RequestedModel)
	}
	if stored.IsApplied, err = patches.IsMarkedApplied(l.store, run.ID, patch.Path); err != nil {
		return err
	}
	stored.Diff = &effect.Diff{Path: patch.Path, Authors: listAuthors(patch, treeHistory), ApplyCmd: job.FormatApplyCommand(run.ID, patch.Path)}
	stored.Diff.Patch, stored.Diff.IsAbridged, err = l.workspace.ReadPatchForScript(patch.Path)
	return err
}

// formatBuilder returns the lane argument that selects the same builder again. It uses the model that the
// script requested, because a CLI may not accept the name that it reports for the model which answered.
func formatBuilder(lane effect.Lane, requestedModel string) string {
	if requestedModel == "" {
		return lane.Key
	}
	return lane.Key + ":" + requestedModel
}

// listAuthors returns the authors of patch. The patches of format 1 do not list them, so the journal's turns are added.
func listAuthors(patch patches.Patch, treeHistory history.TreeHistory) []effect.Lane {
	authors := slices.Clone(patch.Info.Authors)
	for _, turn := range treeHistory.Turns {
		if !slices.Contains(authors, turn.Lane) {
			authors = append(authors, turn.Lane)
		}
	}
	return authors
}

// baseRun is a run that a new worktree continues.
type baseRun struct {
	run     history.Run
	patch   patches.Patch
	history history.TreeHistory
}

// findBase returns the run that base, the argument of worktree, names. It returns nil if base is a git revision.
func (l *runLoader) findBase(base string) (*baseRun, error) {
	if !strings.HasPrefix(base, history.IDPrefix) {
		return nil, nil
	}
	if matches, err := l.store.FindRunsByPrefix(base, 1); err != nil || len(matches) == 0 {
		return nil, err
	}
	run, err := l.findRun(base)
	if err != nil {
		return nil, err
	}
	patch, err := run.SelectContinuablePatch()
	if err != nil {
		return nil, err
	}
	treeHistory, err := run.LoadTreeHistory(patch.Info.TreeID)
	return &baseRun{run, patch, treeHistory}, err
}

// mergeBase merges the patch of base into tree, a new copy of the checkout, unless the checkout
// already contains it. It gives tree the authors and the conversation of base, and stores all of that in record.
func (l *runLoader) mergeBase(ctx context.Context, base *baseRun, shadow *worktree.Shadow, tree *trees.Handle, allowsMarkers bool, record *journal.Record) error {
	isApplied, err := patches.IsApplied(ctx, l.store, base.run.ID, shadow, base.patch)
	if err != nil {
		return err
	}
	inheritance := &journal.Inheritance{Dir: tree.Origin, Authors: listAuthors(base.patch, base.history)}
	if !isApplied {
		conflicts, err := tree.Files.MergeWithMarkers(ctx, base.patch.Text)
		tree.PublishState()
		if err != nil {
			return err
		}
		if conflicts != nil && !allowsMarkers {
			return fmt.Errorf("the patch of %s conflicts with the checkout in %s; pass markers = True to get conflict markers", base.run.ID, strings.Join(conflicts, ", "))
		}
		record.Result.Texts = conflicts
		included := patches.Included{RunID: base.run.ID, Path: base.patch.Path}
		if conflicts == nil {
			included.Sources = tree.Files.Sources()
		}
		inheritance.Includes = append(slices.Clip(base.patch.Info.Includes), included)
	}
	inheritance.State = tree.Files.State
	record.Inheritance, record.Turns = inheritance, base.history.Turns

	turns := slices.Clone(record.Turns)
	// A session that an earlier continuation has resumed contains that continuation's turns too.
	if session := base.history.Session; session != nil && base.run.ReadChildID() == "" {
		turns[len(turns)-1].Session, turns[len(turns)-1].Dir = session.Session, session.Dir
	}
	tree.InheritHistory(inheritance.Authors, turns, inheritance.Includes)
	if !l.linksRuns {
		return nil
	}
	return base.run.AddChild(l.runID)
}
