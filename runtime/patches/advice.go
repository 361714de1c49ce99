package patches

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

// Advisor suggests the commands with which the user can proceed after a refused apply.
type Advisor struct {
	Store  *store.Store
	RunID  string
	Patch  Patch
	Shadow *worktree.Shadow
	// InputZone and Options are the arguments of the refused apply.
	InputZone []string
	Options   worktree.ApplyOptions
}

// FormatAdvice returns the commands to print after the reason for refusal.
func (a Advisor) FormatAdvice(ctx context.Context, refusal worktree.ApplyResult) string {
	switch {
	case refusal.Outside != nil:
		return "To apply the other files: " + a.formatApplyCommand(a.Options.RefusalReason != "", refusal.Outside)
	case refusal.Discarded != nil:
		return fmt.Sprintf("To apply the whole patch, with a backup of those files: %s\nTo apply the other files: %s",
			a.formatApplyCommand(true, nil), a.formatApplyCommand(!refusal.IsDiscardOnly, refusal.Discarded))
	case refusal.IsForceable:
		return "To apply it anyway: " + a.formatApplyCommand(true, nil)
	}
	advice := "To apply the other files: " + a.formatApplyCommand(false, refusal.Conflicts)
	if refusal.Reason != "" || a.Options.Exclude != nil {
		return advice
	}
	if mergeCommand := a.prepareThreeWayCommand(ctx, refusal.Conflicts); mergeCommand != "" {
		return "To merge manually, with conflict markers: " + mergeCommand + "\n" + advice
	}
	return advice
}

// formatApplyCommand returns the refused command, with --force if addsForce is true and --exclude for each of excludedPaths.
func (a Advisor) formatApplyCommand(addsForce bool, excludedPaths []string) string {
	args := []string{job.FormatApplyCommand(a.RunID, a.Patch.Path)}
	for _, dir := range a.InputZone {
		args = append(args, "--zone="+output.QuoteShellArg(dir))
	}
	for _, path := range slices.Concat(a.Options.Exclude, excludedPaths) {
		args = append(args, "--exclude="+output.QuoteShellArg(path))
	}
	if addsForce || a.Options.Force {
		args = append(args, "--force")
	}
	return strings.Join(args, " ")
}

// prepareThreeWayCommand saves a patch for "git apply --3way", and returns the shell
// command that applies it. It returns "" if such a patch cannot be made.
func (a Advisor) prepareThreeWayCommand(ctx context.Context, conflicts []string) string {
	threeWay, _ := a.Shadow.PrepareThreeWay(ctx, a.Patch.Text, conflicts)
	if threeWay == nil {
		return ""
	}
	patchPath, err := a.Store.SaveText(a.RunID, "merge.patch", threeWay.Patch)
	if err != nil {
		return ""
	}
	args := []string{"cd", output.QuoteShellArg(a.Shadow.Root)}
	if len(threeWay.Unstaged) > 0 {
		args = append(args, "&& git add --force --")
	}
	for _, path := range threeWay.Unstaged {
		if strings.ContainsAny(path, `*?[\:`) {
			path = ":(literal)" + path
		}
		args = append(args, output.QuoteShellArg(path))
	}
	return strings.Join(append(args, "&& git apply --3way", output.QuoteShellArg(patchPath)), " ")
}
