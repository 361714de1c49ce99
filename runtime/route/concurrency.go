package route

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"cli-bridge/runtime/config"
)

// ProcessState contains the concurrency limits that all runs of a process share. The zero value is ready to use.
type ProcessState struct {
	semaphores sync.Map // see acquire
}

// acquireSlot waits until the lane's and the process's concurrency limits and the lane's minimum interval allow a
// call. The caller must call release after the call.
func (r *Router) acquireSlot(ctx context.Context, c candidate) (release func(), err error) {
	releaseLane, err := r.ProcessState.acquire(ctx, c.lane.Key, c.lane.MaxParallel)
	if err != nil {
		return nil, err
	}
	releaseShared, err := r.ProcessState.acquire(ctx, "", cmp.Or(r.Settings.MaxParallel, math.MaxInt32))
	if err != nil {
		releaseLane()
		return nil, err
	}
	release = func() {
		releaseShared()
		releaseLane()
	}
	if err := r.waitMinInterval(ctx, c); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// waitMinInterval enforces min_interval_s between the starts of a lane, across processes.
func (r *Router) waitMinInterval(ctx context.Context, c candidate) error {
	if c.lane.MinIntervalS == 0 || c.lane.IsMock() || r.activeCooldown(c) != nil {
		return nil //nolint:nilerr // a lane in cooldown is not started, so it reserves no start time
	}
	start, err := r.Store.ReserveStartTime(c.lane.Key, config.Seconds(c.lane.MinIntervalS).Duration())
	if err != nil {
		return err
	}
	return SleepUntil(ctx, start)
}

// SleepUntil blocks until the wall-clock time until, even if the machine is suspended meanwhile. If ctx ends
// first, it returns the cause.
func SleepUntil(ctx context.Context, until time.Time) error {
	for until = until.Round(0); time.Until(until) > 0; {
		select {
		case <-time.After(min(time.Until(until), time.Minute)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// acquire takes one unit of the semaphore with that name and size.
func (s *ProcessState) acquire(ctx context.Context, name string, size int) (release func(), err error) {
	// The size is part of the key, because the config can change while a server is running.
	stored, _ := s.semaphores.LoadOrStore(fmt.Sprint(name, "/", size), semaphore.NewWeighted(int64(size)))
	slots := stored.(*semaphore.Weighted)
	if err := slots.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	return func() { slots.Release(1) }, nil
}
