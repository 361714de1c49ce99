package executor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
)

const (
	setupTimeout = 30 * time.Minute
	// maxQuotedBytes is how much of a command's output an error message includes.
	maxQuotedBytes = 2000
)

// newTreeEnv returns the environment that builds and tree.exec share in tree.
func newTreeEnv(ctx context.Context, envs *command.EnvFactory, tree *trees.Handle) (lanes.ExecEnv, error) {
	treeEnv, err := tree.Environments.GetCurrentEnvironment(ctx)
	if err != nil {
		return lanes.ExecEnv{}, err
	}
	return envs.NewForTree(tree.Files.Dir(), treeEnv)
}

// runSetup runs the setting worktree.setup in tree, and excludes its changes from every diff.
func (h *treeHandler) runSetup(ctx context.Context, tree *trees.Handle) error {
	env, err := newTreeEnv(ctx, h.envs, tree)
	if err != nil {
		return err
	}
	step := trees.SetupStep{Line: effect.CommandLine{Shell: h.setupCommand}, Dir: tree.Files.Root}
	env.Dir = step.Dir
	result, err := h.runner.Run(ctx, command.Command{Line: step.Line, Env: env, Timeout: setupTimeout})
	if err != nil {
		return err
	}
	if result.Code != 0 {
		sandboxHint := command.ReportDenial(h.events, env.EffectiveSandbox(), env.Dir, result.Output)
		return fmt.Errorf("the command in the setting worktree.setup exited with code %d: %s%s", result.Code, output.Tail(result.Output, maxQuotedBytes), sandboxHint)
	}
	tree.SetupSteps = append(tree.SetupSteps, step)
	return tree.Files.ResetBase(ctx)
}

// exec runs a command in a worktree. It then records the command's changes, or reverts them if request.Discard is true.
func (h *treeHandler) exec(ctx context.Context, request effect.TreeExec) (journal.Record, error) {
	return withTree(ctx, h.trees, request.Tree, trees.Write, func(tree *trees.Handle) (_ effect.Result, err error) {
		recordOrRevert := tree.UpdateState
		if request.Discard {
			if recordOrRevert, err = tree.Files.Checkpoint(); err != nil {
				return effect.Result{}, err
			}
		}
		env, err := newTreeEnv(ctx, h.envs, tree)
		if err != nil {
			return effect.Result{}, err
		}
		hasInstalledFiles := tree.Files.TrackInstall()
		timeout := cmp.Or(config.Seconds(request.TimeoutS).Duration(), effect.CommandTimeout)
		result, runErr := h.runner.Run(ctx, command.Command{Line: request.CommandLine, Env: env, Timeout: timeout, Variables: request.Env})
		if err := cmp.Or(recordOrRevert(context.WithoutCancel(ctx)), runErr); err != nil {
			return effect.Result{}, err
		}
		if hasInstalledFiles() {
			tree.SetupSteps = append(tree.SetupSteps, trees.SetupStep{Line: request.CommandLine, Dir: env.Dir, Variables: request.Env})
		}
		command.ReportDenial(h.events, env.EffectiveSandbox(), env.Dir, result.Output)
		return effect.Result{Command: result}, nil
	})
}

// restoreExec restores the files of a replayed tree.exec. If the command changed files that record.State
// does not cover, such as dependencies, it runs again. The script still receives the recorded result.
func (h *treeHandler) restoreExec(ctx context.Context, request effect.TreeExec, record *journal.Record) error {
	if record.HasUntrackedChanges {
		rerun, err := h.exec(ctx, request)
		if err != nil {
			return err
		}
		// Continuing without these files would report an outage as a failed test.
		if result := rerun.Result.Command; result.Code != 0 && record.Result.Command.Code == 0 {
			return fmt.Errorf("cannot restore the worktree: %s was run again to recreate its ignored files, and exited with code %d: %s",
				command.Format(request.CommandLine), result.Code, output.Tail(result.Output, maxQuotedBytes))
		}
	}
	return restoreFiles(ctx, h.trees, request.Tree, record.State)
}
