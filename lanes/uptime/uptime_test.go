package uptime

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWithTimeout_ExpiresOnTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const timeout = 2500 * time.Millisecond
		cause, started := errors.New("expired"), time.Now()
		ctx, cancel := WithTimeout(t.Context(), timeout, cause)
		defer cancel()
		<-ctx.Done()
		if elapsed := time.Since(started); elapsed != timeout || !errors.Is(context.Cause(ctx), cause) {
			t.Errorf("ended after %v with %v, expected %v and %v", elapsed, context.Cause(ctx), timeout, cause)
		}
	})
}

func TestCountdown_ExcludesSuspensions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout   time.Duration
		isLate    func(tick int) bool
		tickCount int
	}{
		"no suspension":         {5 * time.Second, func(int) bool { return false }, 5},
		"one at the start":      {5 * time.Second, func(tick int) bool { return tick == 1 }, 5},
		"one across the expiry": {5 * time.Second, func(tick int) bool { return tick == 5 }, 7},
		"every tick is late":    {time.Second, func(int) bool { return true }, maxGraceCount + 2},
	} {
		state, tick := countdown{remaining: c.timeout}, 0
		for hasExpired := false; !hasExpired; {
			elapsed := state.nextInterval()
			tick++
			if c.isLate(tick) {
				elapsed = time.Hour
			}
			hasExpired = state.advance(elapsed)
		}
		if tick != c.tickCount {
			t.Errorf("%s: expired at tick %d, expected %d", name, tick, c.tickCount)
		}
	}
}
