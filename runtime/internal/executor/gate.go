package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/fsutil"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/gate"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/sandbox"
)

// gateHandler runs a project's test command on the patch of a worktree.
type gateHandler struct {
	stateDir string
	trees    *trees.Manager
	envs     *command.EnvFactory
	runner   command.Runner
	events   *event.Log

	hasGateError atomic.Bool
}

// getMachineScope returns the lock scope that all gates and builds share. Each nesting depth
// has its own, because a nested run would otherwise wait for the command that started it.
func getMachineScope(stateDir string) gate.Scope {
	return gate.Scope(filepath.Join(stateDir, "gates", strconv.Itoa(command.NestingDepth())))
}

// verify performs tree.verify. A gate error is not replayable, so a resume runs the command again.
func (h *gateHandler) verify(ctx context.Context, request effect.TreeVerify) (journal.Record, error) {
	if err := request.Validate(); err != nil {
		return journal.Record{}, err
	}
	revertedPaths := make([]string, len(request.Restore))
	for i, name := range request.Restore {
		revertedPaths[i] = path.Clean(name)
	}
	record, err := withTree(ctx, h.trees, request.Tree, trees.Write, func(tree *trees.Handle) (effect.Result, error) {
		verdict, err := h.decideVerdict(ctx, tree, request, revertedPaths)
		if ctx.Err() != nil {
			return effect.Result{}, context.Cause(ctx)
		}
		if err != nil {
			reason := "the worktree could not be prepared for the test command: " + err.Error()
			verdict = &effect.Gate{Status: effect.GateError, Reason: reason, Command: effect.CommandResult{Code: -1}}
		}
		if len(revertedPaths) == 0 {
			tree.RecordGate(verdict)
		}
		tree.PublishState()
		return effect.Result{Gate: verdict}, nil
	})
	if err == nil && record.Result.Gate.Status == effect.GateError {
		record.NotReplayable = true
		h.hasGateError.Store(true)
	}
	return record, err
}

// restore runs a replayed gate again if it timed out under a shorter timeout. The timeout
// is not part of the journal key, so raising it repeats no other gate and no later build.
func (h *gateHandler) restore(ctx context.Context, request effect.TreeVerify, record *journal.Record) (err error) {
	if recorded := record.Result.Gate.Command; recorded.TimedOut && !recorded.HasTimedOutAfter(request.Timeout()) {
		*record, err = h.verify(ctx, request)
		return err
	}
	if len(request.Restore) == 0 {
		h.trees.Get(request.Tree).RecordGate(record.Result.Gate)
	}
	return nil
}

// decideVerdict runs the test command with the changes to revertedPaths undone. After a
// failure, gate.Decide may run it once more without the patch, to find whether the patch is the cause.
func (h *gateHandler) decideVerdict(ctx context.Context, tree *trees.Handle, request effect.TreeVerify, revertedPaths []string) (*effect.Gate, error) {
	attempt, err := h.runWithRetries(ctx, tree, request, revertedPaths)
	if err != nil {
		return nil, err
	}
	var patch strings.Builder
	if !attempt.HasPassed() {
		if err := tree.Files.Diff(ctx, nil, &patch); err != nil {
			return nil, err
		}
	}
	return gate.DecideVerdict(attempt, patch.String(), func() (gate.Attempt, error) {
		h.events.Print("Running the test command without the patch, to check whether the patch caused the failure.")
		return h.runWithRetries(ctx, tree, request, []string{"."})
	})
}

// runWithRetries runs the test command. It repeats a failure that concurrent commands or removed build outputs may have caused.
func (h *gateHandler) runWithRetries(ctx context.Context, tree *trees.Handle, request effect.TreeVerify, revertedPaths []string) (gate.Attempt, error) {
	scheduler := gate.Scheduler{Checkout: gate.Scope(tree.Files.ShadowDir()), Machine: getMachineScope(h.stateDir), OnRetry: func() {
		h.events.Print("The test command failed while other commands were running; retrying it alone.")
	}}
	return gate.RunOnCurrentOutputs(func(removesStaleOutputs bool) (gate.Attempt, error) {
		if !removesStaleOutputs {
			h.events.Print("The test command failed after outdated build outputs were removed; retrying with them.")
		}
		return scheduler.Run(ctx, func() (gate.Attempt, error) { return h.runOnce(ctx, tree, request, revertedPaths, removesStaleOutputs) })
	})
}

// runOnce runs the test command in the worktree's gate view, which contains only the patch and the checkout's dependencies.
func (h *gateHandler) runOnce(ctx context.Context, tree *trees.Handle, request effect.TreeVerify, revertedPaths []string, removesStaleOutputs bool) (attempt gate.Attempt, err error) {
	view, err := tree.Files.OpenGate(ctx, revertedPaths)
	if err != nil {
		return attempt, err
	}
	defer func() { err = errors.Join(err, view.Close(ctx)) }()
	if removesStaleOutputs {
		if err := view.RemoveStaleOutputs(); err != nil {
			return attempt, err
		}
	}
	treeEnv, removeTreeEnv, err := tree.Environments.ForkGate(ctx, view.UsesTreeDependencies)
	if err != nil {
		return attempt, err
	}
	defer removeTreeEnv()
	if err := treeEnv.IsolateNamedPaths(ctx, request.CommandLine); err != nil {
		return attempt, err
	}
	env, err := h.envs.NewForTree(tree.Files.Dir(), treeEnv)
	if err != nil {
		return attempt, err
	}
	if env.TempDir, err = os.MkdirTemp(env.TempDir, ""); err != nil { // excludes the builder's temporary files
		return attempt, err
	}
	defer func() { _ = fsutil.RemoveAll(env.TempDir) }() // on failure, the end of the run removes it
	if view.NeedsSetup {
		if err := h.repeatSetup(ctx, tree.SetupSteps, env); err != nil {
			return attempt, err
		}
	}
	// A path that still refers to the checkout then fails, instead of testing unpatched code.
	env.Sandbox.Unreadable = []string{tree.Files.CheckoutRoot()}
	env.Sandbox.Readable = append(slices.Clip(treeEnv.PythonPrefixes), h.stateDir)
	line, err := treeEnv.RetargetCommand(request.CommandLine, env.TempDir) // for example, "cd /path/to/checkout && make test"
	if err != nil {
		return attempt, err
	}
	for _, variable := range request.Env {
		env.Env = append(env.Env, treeEnv.ReplaceCheckoutPaths(variable))
	}
	title := command.Format(request.CommandLine)
	result, err := h.runner.Run(ctx, command.Command{Line: line, Env: env, Timeout: request.Timeout(), Title: title})
	if err != nil {
		return attempt, err
	}
	return gate.Attempt{
		Command: *result, CommandText: title, IsBaseline: view.IsBaseline,
		Denial:   sandbox.FindDenial(env.EffectiveSandbox(), env.Dir, result.Output),
		Excluded: view.Excluded, UsesBuilderDependencies: view.UsesTreeDependencies, OmittedPaths: view.OmittedPaths,
		OmittedVariables: view.ListOmittedVariables(), IsSandboxed: env.EffectiveSandbox().IsEnforced(),
		StaleOutputs: view.StaleOutputs, HasRebuiltOutputs: view.HasRebuiltOutputs(),
	}, nil
}

// repeatSetup runs steps again, to reinstall the files that the builder modified after them.
func (h *gateHandler) repeatSetup(ctx context.Context, steps []trees.SetupStep, env lanes.ExecEnv) error {
	for _, step := range steps {
		env.Dir = step.Dir
		result, err := h.runner.Run(ctx, command.Command{Line: step.Line, Env: env, Timeout: setupTimeout, Variables: step.Variables})
		if err != nil {
			return err
		}
		if result.Code != 0 {
			return fmt.Errorf("%s was run again to reinstall files that the builder modified, and exited with code %d: %s",
				command.Format(step.Line), result.Code, output.Tail(result.Output, maxQuotedBytes))
		}
	}
	return nil
}
