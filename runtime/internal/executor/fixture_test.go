package executor

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/client"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/conversation"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/transcript"
	"cli-bridge/runtime/workspace"
)

const testRunID = "run_test"

// fixture is an Executor on a project with one file, a.txt, and on lanes that call answer.
type fixture struct {
	t          *testing.T
	projectDir string
	store      *store.Store
	events     *event.Log
	executor   *Executor
	answer     func(call lanes.Call) lanes.Result
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	dirs := config.Dirs{Config: t.TempDir(), State: t.TempDir()}
	w, err := workspace.Open(t.TempDir(), workspace.Options{Dirs: dirs, Presets: fstest.MapFS{}, Mock: true})
	requireNoError(t, err)
	f := &fixture{t: t, projectDir: w.Dir}
	requireNoError(t, os.WriteFile(filepath.Join(w.Dir, "a.txt"), []byte("a\n"), 0o600))
	f.store, err = store.Open(dirs.State)
	requireNoError(t, err)
	lock, err := f.store.LockRun(testRunID)
	requireNoError(t, err)
	requireNoError(t, f.store.BeginRun(testRunID, "test", w.Dir, []byte{0}))
	f.events, err = event.OpenLog(event.LogOptions{Path: f.store.LogPath(testRunID)})
	requireNoError(t, err)

	manager := trees.NewManager(trees.Options{Store: f.store, RunID: testRunID, RunDir: w.Dir, StateDir: dirs.State})
	laneClient := client.Stub(func(_ *lanes.Lane, call lanes.Call) lanes.Result { return f.answer(call) })
	f.executor = New(Dependencies{
		Workspace: w, Store: f.store, RunID: testRunID, Events: f.events, Trees: manager, Client: &client.Client{},
		Transcript:    transcript.NewWriter(f.store.RunDir(testRunID)),
		Journal:       journal.New(f.store, testRunID),
		Budget:        budget.New(f.store, testRunID, budget.Limits{MaxCalls: 10}),
		Router:        &route.Router{ProcessState: &route.ProcessState{}, Client: laneClient, Lanes: w.Lanes, Settings: w.Config, Store: f.store},
		Envs:          command.NewEnvFactory(w, lock, f.store.RunDir(testRunID), manager.ProtectedDirs),
		Staleness:     staleness.NewTracker(staleness.Options{Store: f.store, RunID: testRunID, Background: &sync.WaitGroup{}, IsDisabled: true}),
		Conversations: conversation.NewSet(f.store, testRunID, true),
		LanePolicy:    LanePolicy{MaxDepth: math.MaxInt, NeedsCopy: func(*lanes.Lane) bool { return false }},
	})
	t.Cleanup(func() {
		manager.CloseAll()
		f.events.Close(0, "")
		lock.Release()
		_ = f.store.Close()
	})
	return f
}

// execute performs request on executor, and fails the test on an error.
func (f *fixture) execute(executor journal.Executor, request effect.Request) journal.Record {
	f.t.Helper()
	record, err := executor.Execute(context.Background(), &journal.Task{Request: request})
	requireNoError(f.t, err)
	return record
}

func (f *fixture) openTree() *trees.Handle {
	f.t.Helper()
	return f.executor.treeManager.Get(f.execute(f.executor, effect.Request{OpenTree: &effect.OpenTree{}}).Result.Tree)
}

// openEditedTree returns a worktree in which a.txt contains "b\n".
func (f *fixture) openEditedTree() *trees.Handle {
	f.t.Helper()
	tree := f.openTree()
	f.execute(f.executor, effect.Request{TreeWrite: &effect.TreeWrite{Tree: tree.ID, Path: "a.txt", Text: "b\n"}})
	return tree
}

func (f *fixture) assertCheckoutContains(expected string) {
	f.t.Helper()
	actual, err := os.ReadFile(filepath.Join(f.projectDir, "a.txt"))
	if err != nil || string(actual) != expected {
		f.t.Errorf("a.txt in the checkout = %q, %v; expected %q", actual, err, expected)
	}
}
