// Package tools contains the tools that are written in Go, because they operate on cli-bridge's own state.
package tools

import (
	"context"
	"sync"

	"cli-bridge/builtins"
	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// All returns the tools by name.
func All() map[string]runtime.NativeTool {
	return map[string]runtime.NativeTool{
		"jobs_list": newJobsList(), "job_status": newJobStatus(), "job_result": newJobResult(), "job_tail": newJobTail(),
		"job_resume": newJobResume(), "job_cancel": newJobCancel(), "build_steer": newBuildSteer(),
		"job_transcript": newJobTranscript(), "job_diff": newJobDiff(), "job_continue": newJobContinue(),
		"job_apply": newJobApply(), "job_undo": newJobUndo(), "job_pr": newJobPR(),
		"runs_approve": newRunsApprove(), "runs_apply": newRunsApply(), "runs_prune": newRunsPrune(), "runs_repair": newRunsRepair(),
		"conversations_list": newConversationsList(), "conversation_show": newConversationShow(),
		"doctor": newDoctor(), "init": newInit(), "setup": newSetup(), "set_lane_cost": newSetLaneCost(),
		"list_models": newListModels(), "reset_lane_state": newResetLaneState(), "rate_lane": newRateLane(), "route_plan": newRoutePlan(),
		"usage_report": newUsageReport(), "usage_budget": newUsageBudget(), "lane_stats": newLaneStats(),
		"workflow": newWorkflow(), "new": newScaffold(), "runs_save": newRunsSave(),
	}
}

// tool implements runtime.NativeTool.
type tool struct {
	signature signature.Signature
	start     func(context.Context, runtime.ToolCall) (job.Job, error)
}

func (t *tool) Signature() *signature.Signature { return &t.signature }

func (t *tool) Start(ctx context.Context, call runtime.ToolCall) (job.Job, error) {
	return t.start(ctx, call)
}

// markWrites declares that the tool changes state.
func (t *tool) markWrites() *tool {
	t.signature.Writes = true
	return t
}

// markCLIOnly hides the tool from MCP hosts, and declares that it changes state.
func (t *tool) markCLIOnly() *tool {
	t.signature.Tool = false
	return t.markWrites()
}

// newJobTool returns a tool whose job is created by start.
func newJobTool(doc string, start func(context.Context, runtime.ToolCall) (job.Job, error), params ...signature.Param) *tool {
	return &tool{signature.Signature{Doc: doc, Params: params, Tool: true}, start}
}

// newTool returns a tool that calls execute during the first Wait of its job.
func newTool(doc string, execute func(context.Context, runtime.ToolCall) (job.Report, error), params ...signature.Param) *tool {
	return newJobTool(doc, func(ctx context.Context, call runtime.ToolCall) (job.Job, error) {
		return newLazyJob(ctx, func(ctx context.Context) (job.Report, error) { return execute(ctx, call) }), nil
	}, params...)
}

// newStoreTool is newTool for a function that uses the store.
func newStoreTool(doc string, execute func(context.Context, runtime.ToolCall, *store.Store) (job.Report, error), params ...signature.Param) *tool {
	return newTool(doc, func(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
		s, err := call.Engine.Store()
		if err != nil {
			return job.Report{}, err
		}
		return execute(ctx, call, s)
	}, params...)
}

// newRunTool is newStoreTool for a function of the run that the first parameter, job_id, names.
func newRunTool(doc string, execute func(context.Context, runtime.ToolCall, *store.Store, history.Run) (job.Report, error), params ...signature.Param) *tool {
	return newStoreTool(doc, func(ctx context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
		run, err := history.Resolve(s, call.Args.Text("job_id"), call.Workspace.Dir)
		if err != nil {
			return job.Report{}, err
		}
		return execute(ctx, call, s, run)
	}, append([]signature.Param{jobIDParam}, params...)...)
}

// lazyJob calls execute during its first Wait. Every Wait returns the same report.
type lazyJob struct {
	startCtx context.Context // cancels execute, as does the context of the first Wait
	execute  func(context.Context) (job.Report, error)

	once   sync.Once
	report job.Report
}

func newLazyJob(startCtx context.Context, execute func(context.Context) (job.Report, error)) job.Job {
	return &lazyJob{startCtx: startCtx, execute: execute}
}

func (j *lazyJob) Wait(ctx context.Context) job.Report {
	j.once.Do(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(j.startCtx, cancel)()
		var err error
		if j.report, err = j.execute(ctx); err != nil {
			j.report = job.NewFailedReport(err)
		}
	})
	return j.report
}

var (
	newRequiredParam = workspace.NewRequiredParam
	newOptionalParam = workspace.NewOptionalParam

	jobIDParam = newRequiredParam("job_id", signature.String, "Run id")
	laneParam  = newRequiredParam("lane", signature.Lane, "Lane name")
	limitParam = newOptionalParam("limit", signature.Int, "Max rows (default: 20)")
)

// defaultLimit is the value of limitParam if the caller omits it.
const defaultLimit = 20

// limitNoteLength returns param, a string, with a maximum length of 200.
func limitNoteLength(param signature.Param) signature.Param {
	param.Max = new(200.0)
	return param
}

// getIntArg returns the integer argument name, or defaultValue if it is not set.
func getIntArg(args signature.Values, name string, defaultValue int) int {
	if number, isSet := args.Float(name); isSet {
		return int(min(number, 1<<53))
	}
	return defaultValue
}

// getLaneArg returns the lane that the argument of laneParam names. Binding has validated it.
func getLaneArg(call runtime.ToolCall) *lanes.Lane {
	return call.Workspace.Lanes.Find(builtins.ParseLane(call.Args.Text("lane")).Key)
}
