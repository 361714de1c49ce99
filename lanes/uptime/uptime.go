// Package uptime has timeouts that count only the time in which this process runs.
//
// Ctrl-Z suspends the bridge, but not its lanes and commands. A plain timer would expire
// as the bridge continues, before it has read an answer that came in time.
package uptime

import (
	"context"
	"sync"
	"time"
)

const (
	// tickInterval is the maximum time that one suspension deducts from a timeout.
	tickInterval = time.Second
	// A tick that is delayed by more than maxTickDelay indicates a suspension.
	maxTickDelay = 100 * time.Millisecond
	// gracePeriod is the minimum time remaining after a suspension, to read the output that arrived during
	// it.
	gracePeriod = 2 * time.Second
	// maxGraceCount keeps an overloaded machine, where every tick is late, from extending a timeout for ever.
	maxGraceCount = 3
)

// countdown is the state of a timeout between two ticks.
type countdown struct {
	remaining  time.Duration
	graceCount int
}

func (c *countdown) nextInterval() time.Duration { return min(c.remaining, tickInterval) }

// advance counts one tick, which came after elapsed, and reports whether the timeout has expired.
func (c *countdown) advance(elapsed time.Duration) (hasExpired bool) {
	interval := c.nextInterval()
	c.remaining -= interval
	if elapsed > interval+maxTickDelay && c.remaining < gracePeriod && c.graceCount < maxGraceCount {
		c.remaining, c.graceCount = gracePeriod, c.graceCount+1
	}
	return c.remaining <= 0
}

// AfterFunc calls expire in its own goroutine after timeout, unless stop is called first.
func AfterFunc(timeout time.Duration, expire func()) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer // nil once stopped
	state, lastTick := countdown{remaining: timeout}, time.Now()
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(state.nextInterval(), func() {
		mu.Lock()
		hasExpired := timer != nil && state.advance(time.Since(lastTick))
		lastTick = time.Now()
		if timer != nil && !hasExpired {
			timer.Reset(state.nextInterval())
		}
		mu.Unlock()
		if hasExpired {
			expire()
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			timer.Stop()
			timer = nil
		}
	}
}

// WithTimeout returns a context that is cancelled with cause after timeout.
func WithTimeout(parent context.Context, timeout time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := AfterFunc(timeout, func() { cancel(cause) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
