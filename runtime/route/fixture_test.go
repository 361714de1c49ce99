package route

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/client"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/store"
)

// fixture is a Router over stub lanes and a temporary store. It implements AttemptHooks.
type fixture struct {
	t       *testing.T
	router  *Router
	results map[string][]lanes.Result // queued by lane key; an empty queue answers "answer from KEY"
	keys    []string                  // the lane of each attempt
	calls   []lanes.Call

	startErrors map[string]error // returned by StartAttempt, by lane key
	onWait      func(until time.Time)
}

// newFixture returns a fixture with one free lane for each "key/family", in routing order.
func newFixture(t *testing.T, names ...string) *fixture {
	state, err := store.Open(t.TempDir())
	requireNoError(t, err)
	t.Cleanup(func() { state.Close() })
	f := &fixture{t: t, results: map[string][]lanes.Result{}}
	f.router = &Router{ProcessState: &ProcessState{}, Client: client.Stub(f.respond), Settings: config.Defaults(), Store: state}
	for _, name := range names {
		key, family, _ := strings.Cut(name, "/")
		spec := lanes.Spec{Key: key, Family: family, Enabled: true, Protocol: "text", Cost: lanes.Free, MaxParallel: 1, Build: []string{}}
		f.router.Lanes = append(f.router.Lanes, &lanes.Lane{Spec: spec, Path: func() string { return key }})
	}
	return f
}

func (f *fixture) respond(lane *lanes.Lane, call lanes.Call) lanes.Result {
	f.keys, f.calls = append(f.keys, lane.Key), append(f.calls, call)
	queue := f.results[lane.Key]
	if len(queue) == 0 {
		return lanes.Result{Text: "answer from " + lane.Key}
	}
	f.results[lane.Key] = queue[1:]
	return queue[0]
}

func (f *fixture) StartAttempt(ctx context.Context, lane *lanes.Lane, _ *lanes.Call) (context.Context, error) {
	return ctx, f.startErrors[lane.Key]
}

func (f *fixture) FinishAttempt(context.Context, effect.Lane, lanes.Result, effect.Usage) error {
	return nil
}

func (f *fixture) Wait(_ context.Context, until time.Time) error {
	f.onWait(until)
	return nil
}

func (f *fixture) queueFailures(key string, kinds ...lanes.Kind) {
	for _, kind := range kinds {
		f.results[key] = append(f.results[key], lanes.Result{Failure: &lanes.Failure{Kind: kind, Message: "stub failure"}})
	}
}

func (f *fixture) call(request effect.Call, isBuild bool) *effect.Reply {
	f.t.Helper()
	reply, err := f.router.Call(f.t.Context(), request, isBuild, f)
	requireNoError(f.t, err)
	return reply
}

func (f *fixture) ask(keys ...string) *effect.Reply {
	f.t.Helper()
	return f.call(newRequest(keys...), false)
}

func (f *fixture) listPool(request effect.Pool) []string {
	f.t.Helper()
	pool, err := f.router.Pool(f.t.Context(), request)
	requireNoError(f.t, err)
	return listKeys(pool)
}

func (f *fixture) loadCooldown(key string) store.Cooldown {
	f.t.Helper()
	cooldown, err := f.router.Store.Cooldown(key)
	requireNoError(f.t, err)
	return cooldown
}

// newRequest returns a call on the lanes keys, or on the pool if there are none.
func newRequest(keys ...string) effect.Call {
	return effect.Call{Prompt: "question", Lanes: newLanes(keys...), UsePool: len(keys) == 0}
}

func newLanes(keys ...string) (named []effect.Lane) {
	for _, key := range keys {
		named = append(named, effect.Lane{Key: key})
	}
	return named
}

func listKeys(selected []effect.Lane) (keys []string) {
	for _, lane := range selected {
		keys = append(keys, lane.Key)
	}
	return keys
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual %#v, expected %#v", actual, expected)
	}
}

func assertErrorContains(t *testing.T, err error, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error is %v, expected it to contain %q", err, expected)
		}
	}
}
