package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

func newListModels() *tool {
	type modelList struct {
		Default string   `json:"default_model,omitempty"`
		Models  []string `json:"models"`
	}
	return newTool("List the models of a lane.", func(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
		lane := getLaneArg(call)
		if reason := call.Workspace.UnavailableReason(lane); reason != "" {
			return job.Report{}, fmt.Errorf("cannot list the models of lane %q: %s", lane.Key, reason)
		}
		env, removeEnv, err := command.NewProbeEnv(call.Workspace.Config.MaxOutputBytes)
		if err != nil {
			return job.Report{}, err
		}
		defer removeEnv()
		models, err := call.Engine.LaneClient().ListModels(ctx, lane, env)
		text := cmp.Or(strings.Join(models, "\n"), lane.Key+" has no model.")
		if errors.Is(err, lanes.ErrNoModelList) {
			text = fmt.Sprintf("%s has no command that lists its models. It uses %s. To select another, pass model or set %s.",
				lane.Key, cmp.Or(lane.DefaultModel, "its own default model"), lane.FormatVariableName("model"))
		} else if err != nil {
			return job.Report{}, fmt.Errorf("cannot list the models of lane %q: %w", lane.Key, err)
		}
		return job.NewReport(modelList{lane.DefaultModel, append([]string{}, models...)}, text)
	}, laneParam)
}

func newResetLaneState() *tool {
	return newStoreTool("End a lane's cooldown.", func(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
		key := getLaneArg(call).Key
		if err := s.ClearCooldowns(key); err != nil {
			return job.Report{}, err
		}
		return job.NewReport(key, key+" is no longer in cooldown.")
	}, laneParam).markWrites()
}

func newModeParam(help string) signature.Param {
	return newOptionalParam("mode", signature.String, help).WithChoices(route.Modes...)
}

func newRateLane() *tool {
	scoreParam := newRequiredParam("score", signature.Int, "From 1 (worst) to 5 (best)")
	scoreParam.Min, scoreParam.Max = new(1.0), new(5.0)
	return newStoreTool("Rate a lane's answer, so that ask_best learns which lane suits a mode.", rateLane,
		laneParam, scoreParam, newModeParam("The mode that the rating applies to (default: every mode)"), limitNoteLength(newOptionalParam("note", signature.String, "The reason for the score")),
	).markWrites()
}

func rateLane(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
	key, mode := getLaneArg(call).Key, call.Args.Text("mode")
	if err := s.AddRating(key, mode, getIntArg(call.Args, "score", 0), call.Args.Text("note")); err != nil {
		return job.Report{}, err
	}
	ratings, err := s.Ratings(mode)
	if err != nil {
		return job.Report{}, err
	}
	rating := ratings[slices.IndexFunc(ratings, func(rating store.Rating) bool { return rating.Lane == key })]
	text := fmt.Sprintf("%s has %s for %s, with a mean of %.2g.", key, job.FormatCount(rating.Count, "rating"), cmp.Or(mode, "every mode"), rating.Mean)
	return job.NewReport(rating, text)
}

func newRoutePlan() *tool {
	type plannedLane struct {
		Lane   string `json:"lane"`
		Cost   string `json:"cost"`
		Family string `json:"family"`
	}
	return newStoreTool("Show the order in which lanes would be tried. It calls no model.", func(ctx context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
		pool, err := call.Engine.NewRouter(call.Workspace, s, call.Args).Pool(ctx, effect.Pool{Mode: cmp.Or(call.Args.Text("mode"), "cheap")})
		if err != nil {
			return job.Report{}, err
		}
		plan, rows := []plannedLane{}, [][]string{{"ORDER", "LANE", "COST", "FAMILY"}}
		for i, lane := range pool {
			plan = append(plan, plannedLane{lane.Key, lane.Cost, lane.Family})
			rows = append(rows, []string{strconv.Itoa(i + 1), lane.Key, lane.Cost, cmp.Or(lane.Family, "unknown")})
		}
		return job.NewReport(plan, formatTable(rows, "No lane is in the pool. Run doctor for the reasons."))
	}, newModeParam("As for ask_best (default: the cascade's order)"), workspace.IncludePaidOption)
}
