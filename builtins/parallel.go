package builtins

import (
	"fmt"
	"maps"
	"slices"

	"cli-bridge/builtins/effect"

	"go.starlark.net/starlark"
)

// defaultParallelLimit bounds memory use, because each waiting branch keeps its stack.
const defaultParallelLimit = 1000

func runInParallel(call *BuiltinCall) (starlark.Value, error) {
	var fnArg, itemsArg starlark.Value
	var until starlark.Callable
	limit := defaultParallelLimit
	if err := call.Unpack("fn", &fnArg, "items?", &itemsArg, "limit??", &limit, "until??", &until); err != nil {
		return nil, err
	}
	if limit < 1 {
		return nil, call.Errorf("limit is %d, expected at least 1", limit)
	}
	count, task, err := call.parseTasks(fnArg, itemsArg)
	if err != nil {
		return nil, call.Errorf("%w", err)
	}

	results := slices.Repeat([]starlark.Value{starlark.None}, count)
	resultList := starlark.NewList(results) // shares the storage of results
	iterator := resultList.Iterate()        // an open iterator makes the list read-only for until
	defer iterator.Done()

	progress := progressReporter{handler: call.branch.scheduler.handler, isEnabled: call.branch.parent == nil && count > 1, total: count, lastReported: -1}
	defer progress.finish()
	running := map[*branch]int{}
	defer func() {
		for _, child := range slices.SortedFunc(maps.Keys(running), func(a, b *branch) int { return running[a] - running[b] }) {
			child.stop()
		}
	}()
	for next := 0; next < count || len(running) > 0; {
		var child *branch
		if i := next; i < count && len(running) < limit {
			child = call.branch.scheduler.startBranch(call.branch, func(b *branch) (starlark.Value, error) { return task(b.thread, i) })
			running[child] = i
			next++
			if !child.done {
				continue
			}
		} else {
			progress.report(next - len(running))
			if child, err = call.branch.waitForChild(); err != nil {
				return nil, err
			}
		}
		if child.err != nil {
			return nil, branchError{child.err}
		}
		results[running[child]] = child.value
		delete(running, child)
		if until == nil {
			continue
		}
		shouldStop, err := call.callUntil(until, resultList)
		if err != nil {
			return nil, err
		}
		if shouldStop.Truth() {
			break
		}
	}
	return resultList, nil
}

// progressReporter reports the progress of the outermost parallel call, in at most about 200 notifications.
type progressReporter struct {
	handler      effect.Handler
	isEnabled    bool
	total        int
	lastReported int // -1 before the first report
}

func (p *progressReporter) report(doneCount int) {
	if p.isEnabled && (p.lastReported < 0 || doneCount-p.lastReported > p.total/200) {
		p.lastReported = doneCount
		p.handler.Notify(effect.Notification{Parallel: &effect.ParallelProgress{Done: doneCount, Total: p.total}})
	}
}

func (p *progressReporter) finish() {
	if p.lastReported >= 0 {
		p.handler.Notify(effect.Notification{Parallel: &effect.ParallelProgress{}})
	}
}

// callUntil calls the until callback, and fails if it requests an effect: while the callback waited, the parent
// could not receive a child that finishes.
func (call *BuiltinCall) callUntil(until starlark.Callable, resultList starlark.Value) (starlark.Value, error) {
	b := call.branch.scheduler.startBranch(call.branch, func(b *branch) (starlark.Value, error) {
		b.inUntilCallback = true
		return starlark.Call(b.thread, until, starlark.Tuple{resultList}, nil)
	})
	switch {
	case !b.done:
		b.stop()
		return nil, call.Errorf("until must not call ask, exec or other effects; move them into fn")
	case b.err != nil:
		return nil, branchError{b.err}
	}
	return b.value, nil
}

type parallelTask func(thread *starlark.Thread, index int) (starlark.Value, error)

// parseTasks accepts the arguments of parallel(fn, items) or parallel([fn, …]). It returns the number of tasks,
// and a function that runs the task at an index.
func (call *BuiltinCall) parseTasks(fnArg, itemsArg starlark.Value) (int, parallelTask, error) {
	fn, isFunction := fnArg.(starlark.Callable)
	if isFunction == (itemsArg == nil) {
		return 0, nil, fmt.Errorf("expected parallel(fn, items), or a single list of functions")
	}
	if !isFunction {
		itemsArg = fnArg
	}
	if count := starlark.Len(itemsArg); count > call.branch.scheduler.limits.ParallelItems {
		return 0, nil, fmt.Errorf("%d items exceed max_parallel_items (%d); split the list, or raise the setting", count, call.branch.scheduler.limits.ParallelItems)
	}
	var items valueList
	if err := items.Unpack(itemsArg); err != nil {
		return 0, nil, err
	}
	if isFunction {
		return len(items), func(thread *starlark.Thread, i int) (starlark.Value, error) {
			return starlark.Call(thread, fn, starlark.Tuple{items[i]}, nil)
		}, nil
	}
	for i, item := range items {
		if _, ok := item.(starlark.Callable); !ok {
			return 0, nil, fmt.Errorf("item %d has type %s, expected a function: write lambda: f(x), not f(x)", i, item.Type())
		}
	}
	return len(items), func(thread *starlark.Thread, i int) (starlark.Value, error) {
		return starlark.Call(thread, items[i], nil, nil)
	}, nil
}
