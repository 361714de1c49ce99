package journal

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/job"
)

// ReplayerOptions are the dependencies of a Replayer. All are required.
type ReplayerOptions struct {
	Journal  *Journal
	Executor Executor
	Budget   *budget.Budget
	OnNotify func(effect.Notification)
	// IsStale supplies [effect.Response.IsStale].
	IsStale func() bool
}

// Replayer is the effect.Handler of one execution. It returns recorded results where they
// exist, and executes each other effect in its own goroutine.
//
// Recorded results are returned one at a time, in their recorded order, and no effect starts
// while one is queued. A resumed script therefore follows the same path as before, and a
// branch that lost a race is cancelled before it starts again.
type Replayer struct {
	options ReplayerOptions
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// Only the goroutine that calls Next uses these.
	countByHash     map[string]int // requests so far, which determines the next ordinal
	unreplayedCount int            // replayable entries that the script has not requested yet
	pendingByID     map[effect.ID]*Task
	replayQueue     replayQueue
	executeQueue    []*Task // started when replayQueue is empty
	haltErr         error   // once set, no replayable effect starts
	blockedCount    int

	mu             sync.Mutex // keeps completed in the journal's order
	completed      []*Task
	completeSignal chan struct{}
}

// NewReplayer returns a replayer whose effects are cancelled when ctx ends. The caller must Close it.
func NewReplayer(ctx context.Context, options ReplayerOptions) *Replayer {
	r := &Replayer{
		options: options, countByHash: map[string]int{}, unreplayedCount: options.Journal.countReplayable(),
		pendingByID: map[effect.ID]*Task{}, completeSignal: make(chan struct{}, 1),
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// Notify implements effect.Handler.
func (r *Replayer) Notify(notification effect.Notification) { r.options.OnNotify(notification) }

// Next implements effect.Handler. After a job.PauseError or a job.StoreError, it still returns
// the results of running effects, which are already paid for, and then returns that error.
func (r *Replayer) Next(batch effect.Batch) (effect.Response, error) {
	for _, id := range batch.Cancel {
		r.removePending(id)
	}
	for _, request := range batch.Start {
		r.enqueue(request)
	}
	for len(r.pendingByID) > 0 && r.ctx.Err() == nil {
		task := r.popCompleted()
		if task == nil {
			r.advance()
			continue
		}
		if wasPending := r.removePending(task.id); !wasPending {
			continue
		}
		if task.haltErr == nil {
			return effect.Response{ID: task.id, Result: task.result, IsStale: r.options.IsStale()}, nil
		}
		r.haltErr = cmp.Or(r.haltErr, task.haltErr)
		r.blockedCount++
	}
	return effect.Response{}, cmp.Or(context.Cause(r.ctx), r.haltErr)
}

// BlockedCount returns the number of effects that did not complete because the run paused or its store failed.
func (r *Replayer) BlockedCount() int { return r.blockedCount }

// Close cancels the running effects, and waits for them to return.
func (r *Replayer) Close() {
	r.cancel()
	r.workers.Wait()
}

// enqueue assigns pending its key, and adds it to replayQueue or executeQueue.
func (r *Replayer) enqueue(pending effect.PendingRequest) {
	hash := HashRequest(pending.Request, r.options.Executor.KeyContext(pending.Request))
	task := &Task{id: pending.ID, Request: pending.Request, Key: EntryKey{hash, r.countByHash[hash]}}
	r.countByHash[hash]++
	r.pendingByID[task.id] = task
	task.Previous, _ = r.options.Journal.Find(task.Key)
	if task.Previous.Replayable {
		r.unreplayedCount--
	}
	// A non-replayable effect runs at its recorded position. While unreplayed entries remain, one
	// without an entry runs first, because the script may need its result to request those entries.
	keepsPosition := !task.Request.Kind().IsReplayable && (task.Previous.ID != 0 || r.unreplayedCount > 0)
	if task.Previous.Replayable || keepsPosition {
		heap.Push(&r.replayQueue, task)
	} else {
		r.executeQueue = append(r.executeQueue, task)
	}
}

// removePending stops tracking the task id, and cancels it if it is running.
func (r *Replayer) removePending(id effect.ID) (wasPending bool) {
	task, wasPending := r.pendingByID[id]
	delete(r.pendingByID, id)
	if wasPending && task.cancel != nil {
		task.cancel()
	}
	return wasPending
}

// advance replays the next queued task. If there is none, it starts the tasks in
// executeQueue. If there are none, it waits for a running task to complete.
func (r *Replayer) advance() {
	switch {
	case len(r.replayQueue) > 0:
		task := heap.Pop(&r.replayQueue).(*Task)
		if r.pendingByID[task.id] != nil {
			r.replay(task)
		}
	case len(r.executeQueue) > 0:
		for _, task := range r.executeQueue {
			if r.pendingByID[task.id] != nil {
				r.start(task)
			}
		}
		r.executeQueue = nil
	default:
		select {
		case <-r.completeSignal:
		case <-r.ctx.Done():
		}
	}
}

// replay completes task synchronously, from its previous entry if its kind is replayable.
// An outdated approval moves to executeQueue instead, so that the user is asked again.
func (r *Replayer) replay(task *Task) {
	journal := r.options.Journal
	switch {
	case !task.Request.Kind().IsReplayable:
		r.execute(r.ctx, task)
	case task.Request.Approve != nil && !journal.IsApprovalCurrent(task.Previous):
		r.executeQueue = append(r.executeQueue, task)
	default:
		record, err := r.restore(task)
		r.completeTask(task, record, err, func() error { return journal.markReused(task.Previous, record) })
	}
}

func (r *Replayer) restore(task *Task) (Record, error) {
	record, err := r.options.Journal.Read(task.Previous)
	if err != nil {
		return record, err
	}
	err = r.options.Executor.Restore(r.ctx, task, &record)
	return record, err
}

// start executes task in a new goroutine. If the run is halted or past its deadline, a replayable
// task fails instead. Approvals still start, so that a paused run lists all of its questions.
func (r *Replayer) start(task *Task) {
	haltErr := cmp.Or(r.haltErr, r.options.Budget.CheckDeadline())
	if haltErr != nil && task.Request.Kind().IsReplayable && task.Request.Approve == nil {
		r.completeTask(task, Record{}, haltErr, nil)
		return
	}
	var ctx context.Context
	ctx, task.cancel = context.WithCancel(r.ctx)
	r.workers.Go(func() { r.execute(ctx, task) })
}

func (r *Replayer) execute(ctx context.Context, task *Task) {
	journal, started := r.options.Journal, time.Now()
	record, err := r.executeAndRecover(ctx, task)
	r.completeTask(task, record, err, func() error {
		switch {
		case task.Request.Kind().IsReplayable:
			return journal.Add(task.Key, task.Request, record, started)
		case task.Previous.ID != 0:
			return journal.markReused(task.Previous, record)
		}
		return journal.addPosition(task.Key, task.Request, started)
	})
}

// executeAndRecover converts a panic to an error, so that a server's other runs continue.
func (r *Replayer) executeAndRecover(ctx context.Context, task *Task) (record Record, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error, which is a bug in cli-bridge: an effect handler panicked: %v", cause)
		}
	}()
	return r.options.Executor.Execute(ctx, task)
}

// completeTask queues the result of task for Next. If err is nil, it first calls writeJournal,
// so that the script never receives a result that is not stored.
func (r *Replayer) completeTask(task *Task, record Record, err error, writeJournal func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		err = writeJournal()
	}
	switch {
	case errors.As(err, new(job.StoreError)):
		task.haltErr = err
		r.options.Budget.RejectFurtherCalls(err)
	case errors.As(err, new(job.PauseError)):
		task.haltErr = err
	case err != nil:
		task.result.FatalError = err.Error()
	default:
		task.result = record.Result
	}
	r.completed = append(r.completed, task)
	select {
	case r.completeSignal <- struct{}{}:
	default:
	}
}

// popCompleted removes and returns the task that completed first, or returns nil.
func (r *Replayer) popCompleted() *Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.completed) == 0 {
		return nil
	}
	task := r.completed[0]
	r.completed[0] = nil // so that its result can be garbage-collected
	r.completed = r.completed[1:]
	return task
}
