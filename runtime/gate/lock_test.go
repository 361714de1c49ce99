package gate

import "testing"

func TestScheduler_RetriesOnlyOverlappingFailure(t *testing.T) {
	const portConflict = "bind: address already in use"
	for name, c := range map[string]struct {
		isSameCheckout, hasOverlap bool
		code                       int
		output                     string
		expectedCount              int
	}{
		"alone":                                           {false, false, 1, portConflict, 1},
		"passing concurrently with a gate":                {true, true, 0, "", 1},
		"failing concurrently with a gate":                {true, true, 1, "FAIL", 2},
		"failing concurrently with another project":       {false, true, 1, "FAIL", 1},
		"port conflict concurrently with another project": {false, true, 1, portConflict, 2},
	} {
		var releaseOther func() bool
		scheduler := Scheduler{Checkout: Scope(t.TempDir()), Machine: Scope(t.TempDir()), OnRetry: func() {}}
		scope := scheduler.Machine
		if c.isSameCheckout {
			scope = scheduler.Checkout
		}
		attemptCount := 0
		_, err := scheduler.Run(t.Context(), func() (_ Attempt, err error) {
			attemptCount++
			if attemptCount == 1 && c.hasOverlap { // the other command starts and ends within the first attempt
				if releaseOther, err = scope.Enter(t.Context()); err == nil && !releaseOther() {
					t.Errorf("%s: the other command detected no overlap", name)
				}
			}
			return newAttempt(c.code, c.output), err
		})
		if err != nil || attemptCount != c.expectedCount {
			t.Errorf("%s: %d attempts, error %v; expected %d", name, attemptCount, err, c.expectedCount)
		}
	}
}
