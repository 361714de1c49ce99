package builtins

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

const (
	// maxStackDepth turns infinite recursion into an error with a backtrace, long before Go's stack would overflow.
	maxStackDepth = 1000
	// limitCheckInterval is the number of steps between two checks of a branch's stack depth and step count.
	limitCheckInterval = 1000
	// effectSteps is the step cost of an effect or a notification, so that an infinite loop of those reaches the step
	// limit about as soon as any other loop.
	effectSteps = 500
	// branchSteps is the step cost of starting a branch.
	branchSteps = 200
)

// errCancelled unwinds a branch whose result is no longer needed.
var errCancelled = errors.New("cancelled")

// scheduler runs the branches of one execution, one at a time.
type scheduler struct {
	handler        effect.Handler
	limits         Limits
	stepCount      uint64 // summed over all branches
	batch          effect.Batch
	branchByEffect map[effect.ID]*branch
	lastID         effect.ID
	lastSentID     effect.ID // the highest ID that the handler has received
	isStale        bool      // see [effect.Response]
}

func newScheduler(handler effect.Handler, limits Limits) *scheduler {
	return &scheduler{handler: handler, limits: limits, branchByEffect: map[effect.ID]*branch{}}
}

// branch is a coroutine that runs Starlark, and yields when it waits.
type branch struct {
	scheduler          *scheduler
	script             *script // the script that is executing, which call() replaces temporarily
	thread             *starlark.Thread
	parent             *branch
	ancestorStackDepth int  // the total number of frames of all ancestors
	inUntilCallback    bool // an until callback recounts the same votes, so they are not reported

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool

	// Before it resumes a branch, the scheduler stores the awaited value in one of these fields.
	effectResult  effect.Result
	finishedChild *branch

	done  bool
	value starlark.Value
	err   error
}

func getBranch(thread *starlark.Thread) *branch { return thread.Local("branch").(*branch) }

// run executes body as the root branch, and returns its error once it has finished.
func (s *scheduler) run(body func(*branch) (starlark.Value, error)) error {
	root := s.startBranch(nil, body)
	defer root.stop()
	for !root.done {
		response, err := s.handler.Next(s.takeBatch())
		if err != nil {
			return err
		}
		s.isStale = response.IsStale
		b := s.branchByEffect[response.ID]
		delete(s.branchByEffect, response.ID)
		b.effectResult = response.Result
		b.resume()
		for b.done && b.parent != nil {
			b.parent.finishedChild = b
			b = b.parent
			b.resume()
		}
	}
	return root.err
}

// takeBatch returns the effects that were requested or cancelled since the previous batch. An effect that was both
// is omitted.
func (s *scheduler) takeBatch() effect.Batch {
	batch := s.batch
	batch.Start = slices.DeleteFunc(batch.Start, func(e effect.PendingRequest) bool { return s.branchByEffect[e.ID] == nil })
	s.batch, s.lastSentID = effect.Batch{}, s.lastID
	return batch
}

// startBranch executes body in a new branch until it first waits or finishes. parent is nil for the root.
func (s *scheduler) startBranch(parent *branch, body func(*branch) (starlark.Value, error)) *branch {
	b := &branch{scheduler: s, parent: parent, thread: &starlark.Thread{}}
	if parent != nil {
		b.script, b.ancestorStackDepth = parent.script, parent.ancestorStackDepth+parent.thread.CallStackDepth()
	}
	b.thread.SetLocal("branch", b)
	b.thread.Print = func(_ *starlark.Thread, line string) { b.notify(effect.Notification{Text: line}) }
	b.thread.Load = func(_ *starlark.Thread, module string) (starlark.StringDict, error) { return b.load(module) }
	b.thread.OnMaxSteps = func(thread *starlark.Thread) {
		thread.SetMaxExecutionSteps(thread.ExecutionSteps() + limitCheckInterval)
		b.addSteps(limitCheckInterval)
	}
	b.thread.SetMaxExecutionSteps(limitCheckInterval)
	b.addSteps(branchSteps)
	b.resume, b.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil {
				b.err = fmt.Errorf("panic while executing the script: %v", cause)
			}
			b.done = true
		}()
		b.yield = yield
		b.value, b.err = body(b)
	})
	b.resume()
	return b
}

// addSteps adds to the execution's step count, and cancels the branch if it exceeds the step or the stack depth
// limit.
func (b *branch) addSteps(steps uint64) {
	b.scheduler.stepCount += steps
	switch {
	case b.scheduler.stepCount > b.scheduler.limits.Steps:
		b.thread.Cancel(fmt.Sprintf("script exceeded max_steps (%d); check for an infinite loop, or raise the setting", b.scheduler.limits.Steps))
	case b.ancestorStackDepth+b.thread.CallStackDepth() > maxStackDepth:
		b.thread.Cancel(fmt.Sprintf("call stack depth exceeded %d; check for infinite recursion", maxStackDepth))
	}
}

func (b *branch) notify(notification effect.Notification) {
	b.addSteps(effectSteps)
	b.scheduler.handler.Notify(notification)
}

// performEffect requests an effect, and suspends the branch until the result arrives. It
// returns errCancelled if the branch is stopped first.
func (call *BuiltinCall) performEffect(request effect.Request) (effect.Result, error) {
	b, s := call.branch, call.branch.scheduler
	b.addSteps(effectSteps)
	s.lastID++
	id := s.lastID
	s.branchByEffect[id] = b
	s.batch.Start = append(s.batch.Start, effect.PendingRequest{ID: id, Request: request})
	if !b.yield(struct{}{}) {
		delete(s.branchByEffect, id)
		if id <= s.lastSentID {
			s.batch.Cancel = append(s.batch.Cancel, id)
		}
		return effect.Result{}, errCancelled
	}
	if b.effectResult.FatalError != "" {
		return effect.Result{}, call.Errorf("%s", b.effectResult.FatalError)
	}
	return b.effectResult, nil
}

// waitForChild suspends the branch until one of its children finishes, and returns that child.
func (b *branch) waitForChild() (*branch, error) {
	if !b.yield(struct{}{}) {
		return nil, errCancelled
	}
	return b.finishedChild, nil
}
