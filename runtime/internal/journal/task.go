package journal

import (
	"cmp"
	"context"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/store"
)

// Executor performs the effects that the journal cannot replay.
type Executor interface {
	// KeyContext returns the state besides request that determines its result:
	// worktree state IDs, panel authors and the conversation digest.
	KeyContext(request effect.Request) []string
	// Execute performs the effect of task. It is called concurrently. A job.PauseError or
	// a job.StoreError stops the run; any other error stops the script at the requesting line.
	Execute(ctx context.Context, task *Task) (Record, error)
	// Restore reapplies the side effects of a replayed record to the run's state. It may update record.
	Restore(ctx context.Context, task *Task, record *Record) error
}

// Task is an effect that the script is waiting for.
type Task struct {
	Request effect.Request
	Key     EntryKey
	// Previous is the entry that an earlier execution stored under Key. Its ID is 0 if there is none.
	Previous store.Effect

	id      effect.ID
	cancel  context.CancelFunc // nil until the task is executed in a goroutine
	result  effect.Result
	haltErr error // set instead of result if the task stops the run
}

// replayQueue is a heap of tasks, ordered by the position of their previous entries.
type replayQueue []*Task

func (q replayQueue) Len() int      { return len(q) }
func (q replayQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q replayQueue) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[i].Previous.Position, q[j].Previous.Position), cmp.Compare(q[i].id, q[j].id)) < 0
}

func (q *replayQueue) Push(task any) { *q = append(*q, task.(*Task)) }

func (q *replayQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
