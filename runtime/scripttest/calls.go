package scripttest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/client"
	"cli-bridge/lanes/schema"
	"cli-bridge/runtime/route"
)

// laneCall is the record of one attempt on a lane.
type laneCall struct {
	laneKey     string
	request     effect.Ask // from the script
	attempt     lanes.Call // from the router
	filesBefore memFS      // of the worktree, or nil outside one
}

// toValue returns the call as an item of the attribute calls.
func (c *laneCall) toValue() starlark.Value {
	var files starlark.Value = starlark.None
	if c.filesBefore != nil {
		files = c.filesBefore.toDict()
	}
	return builtins.NewStruct(starlark.StringDict{
		"lane": starlark.String(c.laneKey), "prompt": starlark.String(c.attempt.Prompt), "label": starlark.String(c.request.Label),
		"model": builtins.NewStringOrNone(c.attempt.Model), "effort": builtins.NewStringOrNone(c.attempt.Effort),
		"images": builtins.NewStringList(c.request.Images), "cwd": builtins.NewStringOrNone(c.request.Dir),
		"conversation": builtins.NewStringOrNone(c.request.Conversation), "timeout_s": starlark.Float(c.attempt.Timeout.Seconds()),
		"build": starlark.Bool(c.attempt.Build), "files": files, "instructions": describeInstructions(c.request.Call),
	})
}

// describeInstructions returns the attribute instructions of a call: True, False, "committed" or "diff".
func describeInstructions(request effect.Call) starlark.Value {
	switch {
	case request.CommittedInstructions:
		return starlark.String("committed")
	case request.InstructionsBeforePatch != "":
		return starlark.String("diff")
	}
	return starlark.Bool(!request.NoInstructions)
}

// prepareRouter returns the run's router, updated with the fixture's current lanes and settings. hooks
// responds to its calls, and may be nil if the caller only selects or lists lanes.
func (r *fakeRun) prepareRouter(hooks *attemptHooks) *route.Router {
	router := r.router
	router.Settings, router.IncludePaid, router.Client = r.fixture.settings, r.includePaid, client.Stub(hooks.respond)
	router.Lanes, router.Host = r.fixture.newRegistry()
	return router
}

func (r *fakeRun) selectPool(request effect.Pool) ([]effect.Lane, error) {
	return r.prepareRouter(nil).Pool(context.Background(), request)
}

func (r *fakeRun) selectPanel(request effect.Panel) (effect.Result, error) {
	for _, id := range request.Trees {
		request.Authors = append(request.Authors, r.trees[id-1].authors...)
	}
	return r.prepareRouter(nil).Panel(context.Background(), request)
}

// callLanes routes an ask or a build, and replaces the measured durations in its reply with simulated ones.
func (r *fakeRun) callLanes(request effect.Ask, isBuild bool) (_ effect.Result, seconds float64, err error) {
	if err := effect.ValidateConversationID(request.Conversation); err != nil {
		return effect.Result{}, 0, err
	}
	hooks := &attemptHooks{run: r, request: request}
	if request.Tree != 0 {
		if hooks.tree, err = r.getOpenTree(request.Tree); err != nil {
			return effect.Result{}, 0, err
		}
	}
	reply, err := r.prepareRouter(hooks).Call(context.Background(), request.Call, isBuild, hooks)
	if err != nil {
		return effect.Result{}, 0, err
	}
	if request.Conversation != "" {
		r.recordTurn(request.Conversation, reply)
	}
	for i := range min(len(reply.Attempts), len(hooks.attemptSeconds)) {
		reply.Attempts[i].Seconds = hooks.attemptSeconds[i]
		seconds += hooks.attemptSeconds[i]
	}
	reply.Seconds = seconds
	if reply.Failure == nil { // as for a real lane that reports no events
		reply.Transcript = []effect.TranscriptEntry{{Kind: effect.TranscriptMessage, Lane: reply.Lane.Key, Text: reply.Text}}
	}
	return effect.Result{Reply: reply}, seconds, nil
}

// recordTurn sets the conversation of reply. inputID is the argument conversation of the ask.
func (r *fakeRun) recordTurn(inputID string, reply *effect.Reply) {
	reply.Conversation = inputID
	if inputID == "new" {
		reply.Conversation = fmt.Sprintf("%08x", len(r.calls))
	}
	if reply.Failure == nil {
		reply.IsNewConversation = inputID != "new" && !r.fixture.hasTurns[reply.Conversation]
		r.fixture.hasTurns[reply.Conversation] = true
	}
}

// attemptHooks are the route.AttemptHooks of one request. They record its attempts in run.
type attemptHooks struct {
	run            *fakeRun
	request        effect.Ask
	tree           *memTree // nil outside a worktree
	filesBefore    memFS    // of tree, at the start of the current attempt
	attemptSeconds []float64
}

// StartAttempt implements route.AttemptHooks.
func (h *attemptHooks) StartAttempt(ctx context.Context, _ *lanes.Lane, _ *lanes.Call) (context.Context, error) {
	if h.run.countedCalls >= h.run.maxCalls {
		return nil, fmt.Errorf("the run reached its limit of %d lane calls, where a real run would pause; raise max_calls", h.run.maxCalls)
	}
	if h.tree != nil {
		h.filesBefore = maps.Clone(h.tree.files)
	}
	return ctx, h.run.fixtureErr
}

// FinishAttempt implements route.AttemptHooks.
func (h *attemptHooks) FinishAttempt(ctx context.Context, responder effect.Lane, result lanes.Result, _ effect.Usage) error {
	if route.IsCounted(result) {
		h.run.countedCalls++
	}
	isBuild := h.run.calls[len(h.run.calls)-1].attempt.Build
	if isBuild && route.IsAuthor(result, h.HasChanges(ctx)) {
		h.tree.addAuthors(responder)
	}
	return h.run.fixtureErr
}

// HasChanges implements route.BuildHooks.
func (h *attemptHooks) HasChanges(context.Context) bool {
	return !maps.Equal(h.filesBefore, h.tree.files)
}

// Wait implements route.AttemptHooks. It is never called, because no stub's rate limit has a reset time.
func (h *attemptHooks) Wait(context.Context, time.Time) error { return nil }

// respond records attempt, and returns the next response of the stub for lane.
func (h *attemptHooks) respond(lane *lanes.Lane, attempt lanes.Call) lanes.Result {
	call := &laneCall{laneKey: lane.Key, request: h.request, attempt: attempt, filesBefore: h.filesBefore}
	h.run.calls = append(h.run.calls, call)
	stub := h.run.fixture.lanes[h.run.fixture.indexOfLane(lane.Key)]
	next, err := h.run.resolver.resolve(stub.selectResponses(attempt), stub.useCounts, h.request.Label, call.toValue())
	if err != nil {
		h.run.fixtureErr = fmt.Errorf("response of lane %q: %w", lane.Key, err)
		return lanes.Result{}
	}
	h.attemptSeconds = append(h.attemptSeconds, min(float64(next.seconds), attempt.Timeout.Seconds()))
	if attempt.Build {
		h.tree.files.applyEdits(h.tree.dir, next.edits)
	}
	result := lanes.Result{Text: next.text, Model: next.model, ExitCode: next.exitCode}
	if next.failure != nil {
		result.Failure = new(*next.failure) // a copy, because the router modifies it
	} else if float64(next.seconds) > attempt.Timeout.Seconds() {
		result.Failure = &lanes.Failure{Kind: lanes.Timeout, Message: fmt.Sprintf("the call timed out after %v", attempt.Timeout)}
	}
	return result
}

// selectResponses returns the test's responses for attempt. If it set none, the response is an example of the schema, or a fixed text.
func (l *stubLane) selectResponses(attempt lanes.Call) starlark.Value {
	if attempt.Build && l.buildResponses != nil {
		return l.buildResponses
	}
	if l.askResponses != nil {
		return l.askResponses
	}
	example, _ := schema.GenerateExample(attempt.Schema) // empty without a schema
	return starlark.String(cmp.Or(string(example), "An answer from "+l.spec.Key+"."))
}
