package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/store/storetest"
)

// fakeExecutor answers an ask with its prompt, and a read with its path. It logs each call.
type fakeExecutor struct {
	// beforeResult, if set, may block or fail the effect named name.
	beforeResult func(ctx context.Context, name string) error
	keyContext   []string

	mu       sync.Mutex
	executed []string
	restored []string
}

func getName(request effect.Request) string {
	switch {
	case request.Ask != nil:
		return request.Ask.Prompt
	case request.Approve != nil:
		return request.Approve.Question
	}
	return request.Read.Path
}

func (e *fakeExecutor) KeyContext(effect.Request) []string { return e.keyContext }

func (e *fakeExecutor) Execute(ctx context.Context, task *Task) (Record, error) {
	name := getName(task.Request)
	e.mu.Lock()
	e.executed = append(e.executed, name)
	e.mu.Unlock()
	if e.beforeResult != nil {
		if err := e.beforeResult(ctx, name); err != nil {
			return Record{}, err
		}
	}
	return Record{Result: effect.Result{Text: name}, NotReplayable: name == "failure"}, nil
}

func (e *fakeExecutor) Restore(_ context.Context, task *Task, _ *Record) error {
	e.restored = append(e.restored, getName(task.Request))
	return nil
}

func ask(prompt string) effect.Request {
	return effect.Request{Ask: &effect.Ask{Call: effect.Call{Prompt: prompt}}}
}

// execution drives one Replayer as a script would.
type execution struct {
	t        *testing.T
	replayer *Replayer
	lastID   effect.ID
}

func startExecution(t *testing.T, s *store.Store, executor Executor) *execution {
	t.Helper()
	journal := New(s, "run")
	if err := journal.Load(); err != nil {
		t.Fatal(err)
	}
	replayer := NewReplayer(t.Context(), ReplayerOptions{
		Journal: journal, Executor: executor, Budget: budget.New(s, "run", budget.Limits{}), IsStale: func() bool { return false },
	})
	t.Cleanup(replayer.Close)
	return &execution{t: t, replayer: replayer}
}

func (e *execution) newBatch(requests ...effect.Request) (batch effect.Batch) {
	for _, request := range requests {
		e.lastID++
		batch.Start = append(batch.Start, effect.PendingRequest{ID: e.lastID, Request: request})
	}
	return batch
}

// next starts requests, and returns the text of the next result.
func (e *execution) next(requests ...effect.Request) string {
	e.t.Helper()
	response, err := e.replayer.Next(e.newBatch(requests...))
	if err != nil {
		e.t.Fatal(err)
	}
	return response.Result.Text + response.Result.FatalError
}

func assertNames(t *testing.T, description string, actual []string, expected ...string) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Errorf("%s = %q, expected %q", description, actual, expected)
	}
}

// newBlockingExecutor returns an executor in which the effect "slow" blocks until release is called or it is cancelled.
func newBlockingExecutor() (executor *fakeExecutor, release func()) {
	released := make(chan struct{})
	return &fakeExecutor{beforeResult: func(ctx context.Context, name string) error {
		if name != "slow" {
			return nil
		}
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}, func() { close(released) }
}

func TestReplayer_ReplaysInCompletionOrder(t *testing.T) {
	t.Parallel()
	s := storetest.OpenWithRun(t)
	executor, release := newBlockingExecutor()
	first := startExecution(t, s, executor)
	results := []string{first.next(ask("slow"), ask("fast"))}
	release()
	assertNames(t, "first results", append(results, first.next()), "fast", "slow")

	executor = &fakeExecutor{}
	resume := startExecution(t, s, executor)
	assertNames(t, "replayed results", []string{resume.next(ask("slow"), ask("fast")), resume.next()}, "fast", "slow")
	assertNames(t, "executed", executor.executed)
	assertNames(t, "restored", executor.restored, "fast", "slow")
}

func TestReplayer_DoesNotRestartCancelledBranch(t *testing.T) {
	t.Parallel()
	s := storetest.OpenWithRun(t)
	race := func(executor *fakeExecutor) {
		e := startExecution(t, s, executor)
		winner := e.next(ask("slow"), ask("fast"))
		batch := e.newBatch(ask("after"))
		batch.Cancel = []effect.ID{1}
		if response, err := e.replayer.Next(batch); err != nil || winner != "fast" || response.Result.Text != "after" {
			t.Fatalf("winner = %q, then %+v, %v", winner, response, err)
		}
		e.replayer.Close()
	}
	executor, _ := newBlockingExecutor()
	race(executor)
	executor = &fakeExecutor{}
	race(executor)
	assertNames(t, "executed by the resume", executor.executed)
}

func TestReplayer_ExecutesOnlyChangedAndNonReplayableEffects(t *testing.T) {
	t.Parallel()
	s := storetest.OpenWithRun(t)
	read := effect.Request{Read: &effect.Read{Path: "file"}}
	first := startExecution(t, s, &fakeExecutor{})
	for _, request := range []effect.Request{ask("a"), read, ask("failure"), ask("b")} {
		first.next(request)
	}
	executor := &fakeExecutor{}
	resume := startExecution(t, s, executor)
	for _, request := range []effect.Request{ask("new"), ask("a"), read, ask("failure"), ask("b"), ask("b")} {
		resume.next(request)
	}
	assertNames(t, "executed", executor.executed, "new", "file", "failure", "b")

	executor = &fakeExecutor{keyContext: []string{"another worktree state"}}
	startExecution(t, s, executor).next(ask("a"))
	assertNames(t, "executed with another key context", executor.executed, "a")
}

func TestReplayer_RepeatsApprovalAfterNewResult(t *testing.T) {
	t.Parallel()
	s := storetest.OpenWithRun(t)
	execute := func(prompt string) []string {
		executor := &fakeExecutor{}
		e := startExecution(t, s, executor)
		e.next(ask(prompt))
		e.next(effect.Request{Approve: &effect.Approve{Question: "approve"}})
		return executor.executed
	}
	assertNames(t, "first execution", execute("a"), "a", "approve")
	assertNames(t, "unchanged resume", execute("a"))
	assertNames(t, "edited resume", execute("b"), "b", "approve")
}

func TestReplayer_PauseWaitsForRunningEffects(t *testing.T) {
	t.Parallel()
	hasPaused := make(chan struct{})
	e := startExecution(t, storetest.OpenWithRun(t), &fakeExecutor{beforeResult: func(_ context.Context, name string) error {
		if name == "over the limit" {
			defer close(hasPaused)
			return job.PauseError{Reason: "limit"}
		}
		<-hasPaused
		return nil
	}})
	if actual := e.next(ask("running"), ask("over the limit")); actual != "running" {
		t.Errorf("result = %q, expected that of the running effect", actual)
	}
	if _, err := e.replayer.Next(effect.Batch{}); !errors.As(err, new(job.PauseError)) || e.replayer.BlockedCount() != 1 {
		t.Errorf("error = %v, BlockedCount = %d; expected a pause and 1", err, e.replayer.BlockedCount())
	}
}

func TestReplayer_ConvertsPanicToScriptError(t *testing.T) {
	t.Parallel()
	e := startExecution(t, storetest.OpenWithRun(t), &fakeExecutor{beforeResult: func(context.Context, string) error { panic("bug") }})
	if actual := e.next(ask("a")); actual != "internal error, which is a bug in cli-bridge: an effect handler panicked: bug" {
		t.Errorf("result = %q", actual)
	}
}
