package runtime

import (
	"context"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/worktree"
)

// recoverKilledBuilds saves the edits in the leased worktrees of runs whose process has died.
func (e *Engine) recoverKilledBuilds(ctx context.Context) error {
	return worktree.RecoverLeases(ctx, e.dirs.State, func(encodedOwner []byte, openTree func() (*worktree.Tree, error)) error {
		var owner trees.LeaseOwner
		if err := effect.Unmarshal(encodedOwner, &owner); err != nil {
			return err
		}
		s, err := e.Store()
		if err != nil {
			return err
		}
		row, err := s.Run(owner.RunID)
		if err != nil || row.ID == "" { // a pruned run needs no recovery
			return err
		}
		earlierResults, err := history.NewRun(s, row).ListEarlierResults()
		if err != nil {
			return err
		}
		files, err := openTree()
		if err != nil {
			return err
		}
		options := trees.Options{Store: s, RunID: row.ID, RunDir: row.Dir, StateDir: e.dirs.State, RetainedPatches: earlierResults.PatchPaths()}
		return trees.Recover(ctx, options, owner, files)
	})
}

// listLeasingRuns returns the IDs of the runs that have a leased worktree, which may contain unsaved edits.
func listLeasingRuns(stateDir string) (runIDs []string) {
	for _, encodedOwner := range worktree.ListLeaseOwners(stateDir) {
		var owner trees.LeaseOwner
		if effect.Unmarshal(encodedOwner, &owner) == nil {
			runIDs = append(runIDs, owner.RunID)
		}
	}
	return runIDs
}
