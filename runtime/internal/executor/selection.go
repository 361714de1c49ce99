package executor

import (
	"context"
	"sync"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/client"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/workspace"
)

// selectionHandler performs the effects that select or describe lanes without calling a model.
type selectionHandler struct {
	workspace *workspace.Workspace
	router    *route.Router
	client    *client.Client
	trees     *trees.Manager
	events    *event.Log
}

func (h *selectionHandler) selectPool(ctx context.Context, request effect.Pool) (journal.Record, error) {
	pool, err := h.router.Pool(ctx, request)
	return journal.Record{Result: effect.Result{Lanes: pool}}, err
}

func (h *selectionHandler) selectPanel(ctx context.Context, request effect.Panel) (journal.Record, error) {
	for _, id := range request.Trees {
		request.Authors = append(request.Authors, h.trees.Get(id).Authors()...)
	}
	result, err := h.router.Panel(ctx, request)
	if result.HasUnknownAuthor && len(result.Lanes) > 0 {
		h.events.Print("the author's model family is unknown, so the panel may include a lane of the same family")
	}
	return journal.Record{Result: result}, err
}

func (h *selectionHandler) listStates(ctx context.Context, request effect.LaneStates) (journal.Record, error) {
	states := h.router.ListStates(request.Names)
	record := journal.Record{Result: effect.Result{States: states}}
	if !request.Login {
		return record, nil
	}
	return record, h.queryLogins(ctx, states)
}

// queryLogins sets Login in the state of each usable lane whose CLI reports a login status.
func (h *selectionHandler) queryLogins(ctx context.Context, states []effect.LaneState) error {
	env, removeEnv, err := command.NewProbeEnv(h.workspace.Config.MaxOutputBytes)
	if err != nil {
		return err
	}
	defer removeEnv()
	var queries sync.WaitGroup
	for i, state := range states {
		if state.Problem != "" {
			continue
		}
		queries.Go(func() {
			if login, _ := h.client.Login(ctx, h.workspace.Lanes.Find(state.Lane.Key), env); login != lanes.LoginUnknown {
				states[i].Login = string(login)
			}
		})
	}
	queries.Wait()
	return nil
}
