package tools

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// commitToBranch commits the selected patch to the new branch name.
func commitToBranch(ctx context.Context, call runtime.ToolCall, selected selectedPatch, name string) (job.Report, error) {
	if selected.objection != "" && !call.Args.Bool("force") {
		return job.Report{}, fmt.Errorf("no branch was created: %s\nTo commit it anyway, the user can run: %s --branch %s --force",
			selected.objection, job.FormatApplyCommand(selected.run.ID, selected.patch.Path), output.QuoteShellArg(name))
	}
	options := worktree.BranchOptions{Name: name, Provenance: selected.patch.Info.Provenance}
	result, err := selected.shadow.CheckBranch(ctx, selected.patch.Text, options) // before a lane is paid for the message
	if err := cmp.Or(err, explainBranchRefusal(selected.run.ID, result)); err != nil {
		return job.Report{}, err
	}
	if options.Message, err = getCommitMessage(ctx, call, selected); err != nil {
		return job.Report{}, err
	}
	result, err = selected.shadow.CommitToBranch(ctx, selected.patch.Text, options)
	if err := cmp.Or(err, explainBranchRefusal(selected.run.ID, result)); err != nil {
		return job.Report{}, err
	}
	if err := patches.SaveBranch(selected.patch.Path, name, result.Commit); err != nil {
		return job.Report{}, err
	}
	subject, _, _ := strings.Cut(options.Message, "\n")
	text := fmt.Sprintf("Committed %.12s to the new branch %s: %s\n%s", result.Commit, name, output.TruncateLine(subject, 100), formatPathList(result.Files))
	if original := options.Provenance.Head; original != "" && result.Parent != original {
		text += fmt.Sprintf("\nThe branch starts from HEAD (%.12s), so it also contains the commits since %.12s, on which the patch was built.", result.Parent, original)
	}
	if result.OmittedChanges != nil {
		text += "\nThe patch was built and tested with your uncommitted changes to these files, which the branch does not contain:\n" + formatPathList(result.OmittedChanges)
		if ancestor, _, isFound := selected.run.FindPrerequisite(selected.patch); isFound {
			text += fmt.Sprintf("\nThe patch omits the changes of %s, which were already applied. If those are not committed, the branch does not contain them.", ancestor.ID)
		}
	}
	return job.NewReport(struct {
		Branch         string   `json:"branch"`
		Commit         string   `json:"commit"`
		Parent         string   `json:"parent"`
		Message        string   `json:"message"`
		Files          []string `json:"files"`
		OmittedChanges []string `json:"omitted_changes,omitempty"`
	}{name, result.Commit, result.Parent, options.Message, result.Files, result.OmittedChanges}, text)
}

// explainBranchRefusal returns nil if result describes a commit that can be made.
func explainBranchRefusal(runID string, result worktree.BranchResult) error {
	switch {
	case len(result.UncommittedDependencies) > 0:
		return fmt.Errorf("no branch was created: the patch depends on your uncommitted changes to these files; commit them first, or apply the patch to the checkout:\n%s",
			formatPathList(result.UncommittedDependencies))
	case len(result.Conflicts) > 0:
		return fmt.Errorf("no branch was created: the patch conflicts with the commit that the branch would start from, in:\n%s\n"+
			"To rebase it: cli-bridge runs continue %s \"Resolve the conflicts\"", formatPathList(result.Conflicts), runID)
	case len(result.Files) == 0:
		return fmt.Errorf("no branch was created: the current commit already contains the patch of %s", runID)
	}
	return nil
}

// getCommitMessage returns the argument message, or a message that a lane writes. If no lane does, it derives one from the run's task.
func getCommitMessage(ctx context.Context, call runtime.ToolCall, selected selectedPatch) (string, error) {
	if message := strings.TrimSpace(call.Args.Text("message")); message != "" {
		return message + "\n", nil
	}
	if isContinuable(selected.run, selected.patch) { // the preset reads that patch
		args := selectArgs(call.Input, "lane")
		delete(args, workspace.AsyncOption.Name)
		started, err := startPresetForRun(ctx, call, selected.run, history.CommitMessageTool, args)
		if err != nil {
			return "", err
		}
		if report := started.Wait(ctx); report.Status == job.Done {
			return output.Sanitize(report.Text), nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		call.Callbacks.Print("No lane wrote a commit message, so the task is used.")
	}
	invocation, err := selected.run.LoadInvocation()
	task := cmp.Or(strings.TrimSpace(output.Sanitize(invocation.Task())), "Apply the patch of "+selected.run.ID)
	firstLine, _, _ := strings.Cut(task, "\n")
	if subject := output.TruncateLine(firstLine, 72); subject != task {
		task = subject + "\n\n" + task
	}
	return task + "\n", err
}

func newJobPR() *tool {
	params := []signature.Param{
		newOptionalParam("branch", signature.String, "The branch to create (default: the run's, or a generated name)"),
		newOptionalParam("base", signature.String, "The target branch (default: the remote's default branch)"),
		newOptionalParam("remote", signature.String, "The remote to push to (default: origin)"),
		newOptionalParam("draft", signature.Bool, "Open it as a draft"),
		newOptionalParam("lane", signature.Lane, "The lane that writes the description"),
		messageParam,
	}
	return newRunJobTool("Push a run's branch and open a pull request, after the user's approval.", startPullRequest, slices.Concat(params, startOptions)...).markWrites()
}

func startPullRequest(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Job, error) {
	selected, err := selectPatch(ctx, call, s, run)
	if err != nil {
		return nil, err
	}
	committedBranch := patches.ReadBranch(selected.patch.Path)
	branch := cmp.Or(call.Args.Text("branch"), committedBranch)
	if branch == "" {
		invocation, err := run.LoadInvocation()
		if err != nil {
			return nil, err
		}
		branch = newBranchName(invocation.Task(), run.ID)
	}
	if branch != committedBranch {
		report, err := commitToBranch(ctx, call, selected, branch)
		if err != nil {
			return nil, err
		}
		call.Callbacks.Print(report.Text)
	}
	args := selectArgs(call.Input, "base", "remote", "draft", "lane")
	args["branch"] = signature.Arg{Strings: []string{branch}}
	return startPresetForRun(ctx, call, run, "open_pr", args)
}

var branchWordPattern = regexp.MustCompile(`[a-z0-9]{1,20}`)

// newBranchName returns the first words of task and the start of runID, such as "add-a-version-flag-1f2e3d".
func newBranchName(task, runID string) string {
	words := branchWordPattern.FindAllString(strings.ToLower(output.Redact(task)), 5)
	return strings.Join(append(words, fmt.Sprintf("%.6s", strings.TrimPrefix(runID, history.IDPrefix))), "-")
}
