package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

var (
	forceParam   = newOptionalParam("force", signature.Bool, "Apply rejected or unfinished work, on another branch, or over uncommitted work")
	resolveParam = newOptionalParam("resolve", signature.Bool, "On a conflict, have a lane resolve it, and test again")
	branchParam  = newOptionalParam("branch", signature.String, "Commit to this new branch instead")
	messageParam = newOptionalParam("message", signature.String, "The commit message (default: written by a lane)")
)

func newRunsApply() *tool {
	params := []signature.Param{
		patchParam,
		newStringListParam("zone", "The only directories that the patch may change"),
		newStringListParam("exclude", "Paths to skip, relative to the checkout's root"),
		forceParam, branchParam, messageParam, resolveParam,
		newOptionalParam("lane", signature.Lane, "The lane that resolves conflicts or writes the commit message"),
	}
	return newRunJobTool("Apply a run's patch to its checkout, atomically, or commit it to a new branch.", startApply, slices.Concat(params, startOptions)...).markCLIOnly()
}

// newJobApply returns the tool that MCP hosts use instead of runs_apply. It has no force.
func newJobApply() *tool {
	params := []signature.Param{resolveParam, branchParam, messageParam, patchParam}
	return newRunJobTool("Apply a run's approved patch. job_undo and job_pr, through workflow, undo it or open a PR.", startApply, slices.Concat(params, startOptions)...).markWrites()
}

func newStringListParam(name, help string) signature.Param {
	param := newOptionalParam(name, signature.List, help)
	param.Items = signature.String
	return param
}

// selectedPatch is the patch of a run that a tool call applies, commits or undoes.
type selectedPatch struct {
	store  *store.Store
	run    history.Run
	patch  patches.Patch
	shadow *worktree.Shadow
	// objection is why the patch needs --force, or "".
	objection string
}

// selectPatch returns the patch of run that the call's arguments select. It returns an error
// in mock mode, and if the argument force does not come from the user.
func selectPatch(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (selected selectedPatch, err error) {
	switch {
	case call.Workspace.Config.Mock:
		return selected, job.Usagef("cannot apply a patch in mock mode; omit --mock, or turn off the setting mock")
	case call.Args.Bool("force") && isAgentShell():
		return selected, errors.New("only the user can pass --force, and the command was started from an agent's shell; ask the user to run it in their own terminal")
	}
	selected.store, selected.run = s, run
	if selected.patch, err = run.SelectPatch(call.Args.Text("patch")); err != nil {
		return selected, err
	}
	if selected.shadow, err = openPatchShadow(ctx, call, run, selected.patch); err != nil {
		return selected, err
	}
	selected.objection, err = run.FindApplyObjection(selected.patch)
	return selected, err
}

func startApply(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Job, error) {
	// An unset shell variable must not turn a commit into an apply. A host's model passes "" for "not set".
	if _, hasBranch := call.Input["branch"]; hasBranch && call.Args.Text("branch") == "" && !call.Engine.IsServer {
		return nil, job.Usagef("--branch is empty; pass the name of a new branch, or omit the flag")
	}
	if err := checkApplyArgs(call.Args); err != nil {
		return nil, err
	}
	selected, err := selectPatch(ctx, call, s, run)
	if err != nil {
		return nil, err
	}
	if call.Args.Text("branch") != "" {
		return newLazyJob(ctx, func(ctx context.Context) (job.Report, error) {
			return commitToBranch(ctx, call, selected, call.Args.Text("branch"))
		}), nil
	}
	isApplied, err := patches.IsApplied(ctx, s, run.ID, selected.shadow, selected.patch)
	if err != nil {
		return nil, err
	}
	if isApplied && !call.Args.Bool("force") {
		return newApplyJob(selected, worktree.ApplyResult{})
	}
	if !isApplied {
		if err := patches.UnmarkApplier(s, selected.patch); err != nil {
			return nil, err
		}
	}
	if err := requirePrerequisiteApplied(ctx, call, selected); err != nil {
		return nil, err
	}
	if err := requireHostMayApply(ctx, call, selected); err != nil {
		return nil, err
	}
	return applySelectedPatch(ctx, call, selected)
}

func checkApplyArgs(args signature.Values) error {
	isPartial := len(args.Texts("zone")) > 0 || len(args.Texts("exclude")) > 0
	switch {
	case args.Text("branch") != "" && (args.Bool("resolve") || isPartial):
		return job.Usagef("branch commits the whole patch unchanged, so it cannot be combined with resolve, or with the path filters zone and exclude")
	case args.Bool("resolve") && isPartial:
		return job.Usagef("resolve applies the whole patch after resolving its merge conflicts, so it cannot be combined with the path filters zone and exclude")
	case args.Text("message") != "" && args.Text("branch") == "":
		return job.Usagef("message requires branch")
	}
	return nil
}

// requirePrerequisiteApplied returns an error if the patch was built on an earlier run's changes that the checkout no longer contains.
func requirePrerequisiteApplied(ctx context.Context, call runtime.ToolCall, selected selectedPatch) error {
	ancestor, ancestorPatch, isFound := selected.run.FindPrerequisite(selected.patch)
	if !isFound || ancestorPatch.Dir != selected.patch.Dir || call.Args.Bool("force") {
		return nil
	}
	isAbsent, err := selected.shadow.LacksPatch(ctx, ancestorPatch.Text)
	if err != nil || !isAbsent {
		return err
	}
	return fmt.Errorf("nothing was applied: %s was built and tested on the changes of %s, which the checkout no longer contains; "+
		"apply %[2]s first, or have the user pass --force to apply this patch alone", selected.run.ID, ancestor.ID)
}

// requireHostMayApply asks the user before a host applies a patch whose verdict is inconclusive.
func requireHostMayApply(ctx context.Context, call runtime.ToolCall, selected selectedPatch) error {
	run := selected.run
	if !call.Engine.IsServer || selected.objection != "" || run.Outcome != "inconclusive" {
		return nil
	}
	question := fmt.Sprintf("The outcome of %s is inconclusive: its patch was not approved. Apply %s to %s?", run.ID, selected.patch.Path, selected.shadow.Root)
	return requireConsent(ctx, call, question, job.FormatApplyCommand(run.ID, selected.patch.Path))
}

// applySelectedPatch applies the patch to the checkout. If it conflicts and the argument resolve is set, it starts resolve_run.
func applySelectedPatch(ctx context.Context, call runtime.ToolCall, selected selectedPatch) (job.Job, error) {
	s, run, patch, shadow := selected.store, selected.run, selected.patch, selected.shadow
	zone := call.Args.Texts("zone")
	options := worktree.ApplyOptions{
		Zone: call.Workspace.RestrictZone(shadow.Root, zone), Provenance: patch.Info.Provenance,
		Force: call.Args.Bool("force"), RefusalReason: selected.objection, BackupDir: s.NewBackupDir(run.ID),
	}
	for _, inputPath := range call.Args.Texts("exclude") {
		options.Exclude = append(options.Exclude, path.Clean(filepath.ToSlash(inputPath)))
	}
	result, err := patches.Apply(ctx, s, run.ID, shadow, patch, options)
	if err != nil {
		return nil, err
	}
	if result.Done {
		if options.Exclude == nil {
			if err := patches.MarkApplied(s, run.ID, patch); err != nil {
				return nil, err
			}
		}
		return newApplyJob(selected, result)
	}
	isResolvable := result.Conflicts != nil && result.Reason == "" && result.Outside == nil && isContinuable(run, patch)
	if isResolvable && call.Args.Bool("resolve") {
		return startPresetForRun(ctx, call, run, "resolve_run", selectArgs(call.Input, "lane"))
	}
	advice := patches.Advisor{Store: s, RunID: run.ID, Patch: patch, Shadow: shadow, InputZone: zone, Options: options}.FormatAdvice(ctx, result)
	switch {
	case isResolvable && call.Engine.IsServer:
		advice = fmt.Sprintf(`To have a lane resolve the conflict, call job_apply(job_id="%s", resolve=true).`, run.ID)
	case isResolvable:
		advice = fmt.Sprintf("To have a lane resolve the conflict: cli-bridge runs apply %s --resolve\n%s", run.ID, advice)
	case call.Engine.IsServer:
		advice = "Only the user can override this, in their own terminal. " + advice
	}
	return nil, fmt.Errorf("nothing was applied: %s\n%s", patches.ToEffectResult(result).FailureReason(), advice)
}

// isContinuable reports whether worktree(base = run.ID) would contain patch.
func isContinuable(run history.Run, patch patches.Patch) bool {
	continuable, err := run.SelectContinuablePatch()
	return err == nil && continuable.Path == patch.Path
}

func newApplyJob(selected selectedPatch, result worktree.ApplyResult) (job.Job, error) {
	text := fmt.Sprintf("Applied in %s:\n%s", selected.shadow.Root, formatPathList(result.Files))
	if result.Files == nil {
		text = fmt.Sprintf("Nothing to do: the patch of %s is already applied. If you have since reverted part of it, --force applies it again.", selected.run.ID)
	}
	if result.Backup != "" {
		text += "\n" + patches.FormatBackupNotice(result.Backup)
	}
	report, err := job.NewReport(struct {
		Applied bool     `json:"applied"`
		Patch   string   `json:"patch"`
		Files   []string `json:"files"`
		Backup  string   `json:"backup,omitempty"`
	}{true, selected.patch.Path, result.Files, result.Backup}, text)
	return job.Finished(report), err
}

// formatPathList returns one indented line for each path. A newline in a path is escaped.
func formatPathList(paths []string) string {
	lines := make([]string, len(paths))
	for i, path := range paths {
		lines[i] = "  " + strings.ReplaceAll(path, "\n", `\n`)
	}
	return strings.Join(lines, "\n")
}

// openPatchShadow returns the shadow repository of the directory that patch applies to.
// It returns an error if the argument cwd names a different directory.
func openPatchShadow(ctx context.Context, call runtime.ToolCall, run history.Run, patch patches.Patch) (*worktree.Shadow, error) {
	w := call.Workspace
	if err := w.CheckDirAllowed(patch.Dir); err != nil {
		return nil, err
	}
	if call.Input.Text("cwd") != "" && w.Dir != patch.Dir && w.Dir != run.Dir {
		return nil, job.Usagef("the patch of %s applies only in %s; omit cwd, or run this in the other checkout: git apply %s", run.ID, patch.Dir, output.QuoteShellArg(patch.Path))
	}
	if err := requireRunDir(run); err != nil && patch.Dir == run.Dir {
		return nil, fmt.Errorf("%w; if the repository was moved, run this in its new directory: git apply %s", err, output.QuoteShellArg(patch.Path))
	}
	if patch.Dir != run.Dir { // the patch may create the content of a new directory
		if err := os.MkdirAll(patch.Dir, 0o777); err != nil {
			return nil, err
		}
	}
	return w.OpenShadow(ctx, patch.Dir)
}
