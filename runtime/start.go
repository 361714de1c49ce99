package runtime

import (
	"context"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// NativeTool is a tool that is written in Go, because it operates on cli-bridge's own state.
type NativeTool interface {
	Signature() *signature.Signature
	// Start starts a job that ends no later than ctx.
	Start(ctx context.Context, call ToolCall) (job.Job, error)
}

// ToolCall is one call of a NativeTool.
type ToolCall struct {
	Engine    *Engine
	Workspace *workspace.Workspace
	Input     signature.Args   // the arguments and options, as the caller passed them
	Args      signature.Values // the tool's own parameters, converted and with defaults
	Callbacks job.Callbacks
}

// Start validates input, and starts a call of tool in w. The job ends no later than ctx, unless it is detached.
func (e *Engine) Start(ctx context.Context, w *workspace.Workspace, tool *catalog.Tool, input signature.Args, callbacks job.Callbacks) (job.Job, error) {
	if err := worktree.Recover(e.dirs.State); err != nil {
		callbacks.Print("cannot complete or roll back an interrupted apply: " + err.Error())
	}
	if err := e.recoverKilledBuilds(ctx); err != nil {
		callbacks.Print("cannot save the worktree edits of a run whose process was killed; the next command will retry: " + err.Error())
	}
	request := runRequest{workspace: w, tool: tool, callbacks: callbacks, resumeID: input.Text("resume_id")}
	isNative, isResume := tool.Path == "", request.resumeID != ""
	var err error
	if isResume && !isNative {
		if input, err = e.prepareResume(&request, input); err != nil {
			return nil, err
		}
	}
	if request.signature, err = request.tool.Signature(); err != nil {
		return nil, err
	}
	if request.args, err = request.workspace.Bind(request.tool, request.signature, input); err != nil {
		return nil, err
	}

	options := request.args.Options
	detachesByDefault := request.signature.Detach && !isResume && !options.IsSet("async")
	switch {
	case isNative:
		return e.nativeTools[tool.Name].Start(ctx, ToolCall{Engine: e, Workspace: w, Input: input, Args: request.args.ParamValues, Callbacks: callbacks})
	case request.isDryRun() && isResume:
		return nil, job.Usagef("dry_run and resume_id cannot be combined; omit one of them")
	case request.isDryRun():
		request.workspace = w.ForDryRun()
	case options.Bool("async") || detachesByDefault:
		return startDetached(request)
	}
	return e.startRun(ctx, request)
}

// runRequest is a validated request to execute a script.
type runRequest struct {
	workspace *workspace.Workspace
	tool      *catalog.Tool
	signature *signature.Signature
	args      workspace.Arguments
	callbacks job.Callbacks
	resumeID  string // "" for a new run
}

func (r runRequest) isDryRun() bool { return r.args.Options.Bool("dry_run") }

// startRun executes request in this process.
func (e *Engine) startRun(ctx context.Context, request runRequest) (job.Job, error) {
	program, err := request.workspace.LoadProgram(request.tool)
	if err != nil {
		return nil, err
	}
	process, err := e.scriptProcesses.Acquire(request.workspace.ProcessLimits()) // it starts while the store opens
	if err != nil {
		return nil, err
	}
	r, err := e.newRun(request, program)
	if err != nil {
		process.Close()
		return nil, err
	}

	ctx, r.cancel = context.WithCancelCause(ctx)
	e.addLiveRun(r)
	e.waitGroup.Go(func() { r.pollCancellation(ctx) })
	e.waitGroup.Go(func() {
		report := r.execute(ctx, process)
		e.scriptProcesses.Release(process) // before Wait returns, so that the caller's next run can reuse it
		r.finish(report)
		e.removeLiveRun(r.id)
		r.release()
	})
	return r, nil
}
