package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

// Resume continues stored in its own directory. A user's script is read again, so edits take effect.
// It uses async and the limit options in input, and ignores the other arguments.
func (e *Engine) Resume(ctx context.Context, stored history.Run, input signature.Args, callbacks job.Callbacks) (job.Job, error) {
	invocation, err := stored.LoadInvocation()
	if err != nil {
		return nil, err
	}
	options := signature.Args{"resume_id": {Strings: []string{stored.ID}}}
	for name, arg := range input {
		if name == workspace.AsyncOption.Name || workspace.HasParam(workspace.LimitOptions, name) {
			options[name] = arg
		}
	}
	resumed, err := e.startInvocation(ctx, invocation, options, callbacks)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; if the script has moved: cli-bridge run FILE --resume %s", err, stored.ID)
	}
	return resumed, err
}

// startInvocation starts the script of invocation in its directory, with input as its arguments.
func (e *Engine) startInvocation(ctx context.Context, invocation history.Invocation, input signature.Args, callbacks job.Callbacks) (job.Job, error) {
	w, err := e.openWorkspace(invocation.Dir, invocation.Client, invocation.Mock || e.Mock)
	if err != nil {
		return nil, err
	}
	tool, err := w.Catalog.Reload(invocation.Origin, invocation.Program)
	if err != nil {
		return nil, err
	}
	return e.Start(ctx, w, tool, input, callbacks)
}

// prepareResume changes request to use the workspace and the stored built-in sources of the run
// request.resumeID. It returns the run's stored arguments, overridden by input.
func (e *Engine) prepareResume(request *runRequest, input signature.Args) (signature.Args, error) {
	stored, err := e.FindRun(request.resumeID, request.workspace.Dir)
	if err != nil {
		return nil, err
	}
	request.resumeID = stored.ID
	invocation, err := loadResumableInvocation(request.workspace, stored)
	switch {
	case err != nil:
		return nil, err
	case request.tool.Origin == catalog.BuiltIn && request.tool.Name != stored.Tool: // any other tool may be the run's script, renamed
		return nil, job.Usagef("cannot resume %s with %[3]s, because it is a run of %[2]s; use cli-bridge runs resume %[1]s", stored.ID, stored.Tool, request.tool.Name)
	case input.Text("cwd") != "" && request.workspace.Dir != invocation.Dir:
		return nil, job.Usagef("%s can be resumed only in its original directory, %s; omit cwd", stored.ID, invocation.Dir)
	}
	request.tool = request.tool.WithStoredPresets(invocation.Program)
	sig, err := request.tool.Signature()
	if err != nil {
		return nil, err
	}
	if err := checkArgumentsUnchanged(stored, invocation, request.tool, sig, input); err != nil {
		return nil, err
	}
	args := signature.Args{}
	for name, arg := range invocation.Args {
		if sig.Param(name) != nil || workspace.HasParam(workspace.LimitOptions, name) { // an edit may have removed a parameter
			args[name] = arg
		}
	}
	maps.Copy(args, input)
	args["resume_id"] = signature.Arg{Strings: []string{stored.ID}} // a detached process must not resolve "last" again
	request.workspace, err = e.openWorkspace(invocation.Dir, cmp.Or(invocation.Client, request.workspace.ClientName), invocation.Mock)
	return args, err
}

// loadResumableInvocation returns the invocation of stored, or an error if it cannot be resumed from w.
func loadResumableInvocation(w *workspace.Workspace, stored history.Run) (history.Invocation, error) {
	invocation, err := stored.LoadInvocation()
	switch {
	case err != nil:
		return invocation, err
	case invocation.Dry:
		return invocation, job.Usagef("cannot resume %s, because it was a dry run; start a new run", stored.ID)
	case w.Config.Mock && !invocation.Mock:
		return invocation, job.Usagef("cannot resume %s with mock lanes, because it used real lanes; omit --mock", stored.ID)
	}
	return invocation, nil
}

// checkArgumentsUnchanged returns an error if input changes a required argument of a finished run, or any argument of
// an accepted result. Other arguments, such as a limit or a test command, may change so that the run can get further.
func checkArgumentsUnchanged(stored history.Run, invocation history.Invocation, tool *catalog.Tool, sig *signature.Signature, input signature.Args) error {
	report, err := stored.LoadReport()
	if err != nil || report.Status != job.Done {
		return err
	}
	program, err := tool.Program()
	if err != nil {
		return err
	}
	isEdited := !slices.Equal(slices.Sorted(maps.Values(program.Sources)), slices.Sorted(maps.Values(invocation.Program.Sources)))
	isAccepted := report.Outcome == "approved" || report.Outcome == "" && report.ResultPatchPath() != ""
	for _, param := range sig.Params {
		_, isSet := input[param.Name]
		_, wasSet := invocation.Args[param.Name]
		mayBeNew := !wasSet && isEdited
		mayChange := workspace.HasParam(workspace.RunOptions, param.Name) || !param.Required() && !isAccepted
		if !isSet || mayBeNew || mayChange {
			continue
		}
		before, after := bindParam(param, invocation.Args), bindParam(param, input)
		if before != nil && after != nil && before.String() != after.String() {
			return job.Usagef("%s finished with a different value of %s; omit that argument to resume it, or start a new run", stored.ID, param.Name)
		}
	}
	return nil
}

// bindParam returns the value of param in args, or its default. It returns nil if the argument is invalid or missing.
func bindParam(param signature.Param, args signature.Args) starlark.Value {
	paramArgs := signature.Args{}
	if arg, isSet := args[param.Name]; isSet {
		paramArgs[param.Name] = arg
	}
	values, err := (&signature.Signature{Params: []signature.Param{param}}).Bind(paramArgs)
	if err != nil {
		return nil
	}
	return values[param.Name]
}

// RecordApprovals calls ask for each question of the paused run stored, and journals the answers for its next resume.
func (e *Engine) RecordApprovals(ctx context.Context, w *workspace.Workspace, stored history.Run, ask job.AskFunc) error {
	id := stored.ID
	// Without this check, a command that fails to resume the run would still leave its answers.
	if _, err := loadResumableInvocation(w, stored); err != nil {
		return err
	}
	s, err := e.Store()
	if err != nil {
		return err
	}
	lock, err := s.LockRun(id)
	if err != nil {
		return fmt.Errorf("cannot record an approval for %s: %w", id, err)
	}
	defer lock.Release()
	report, err := stored.LoadReport()
	if err != nil {
		return err
	}
	if len(report.Questions) == 0 {
		return job.Usagef("%s is not waiting for an approval (status: %s)", id, report.Status)
	}
	runJournal := journal.New(s, id)
	if err := runJournal.Load(); err != nil {
		return err
	}
	for _, question := range report.Questions {
		yes, err := ask(ctx, question.Text)
		if err != nil {
			return err
		}
		if err := runJournal.AddApproval(journal.EntryKey{Hash: question.Key, Ordinal: question.Ordinal}, question.Text, yes); err != nil {
			return err
		}
	}
	return nil
}
