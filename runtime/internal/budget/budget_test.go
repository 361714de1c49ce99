package budget

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store/storetest"
)

var (
	freeLane = &lanes.Lane{Spec: lanes.Spec{Key: "free", Cost: lanes.Free}}
	paidLane = &lanes.Lane{Spec: lanes.Spec{Key: "paid", Cost: lanes.Paid}}
	// prompt has 1,000 tokens, so paidLane reserves MaxCostFactor credits for it.
	prompt = strings.Repeat("x", 4000)
)

func mustReserve(t *testing.T, b *Budget, lane *lanes.Lane) Reservation {
	t.Helper()
	reservation, err := b.Reserve(lane, prompt)
	if err != nil {
		t.Fatal(err)
	}
	return reservation
}

func assertPausesFor(t *testing.T, err error, option string) {
	t.Helper()
	if pause, _ := errors.AsType[job.PauseError](err); pause.Option != option {
		t.Errorf("error = %v, expected a pause for %s", err, option)
	}
}

func TestReserve_StopsAtMaxCallsUnderConcurrency(t *testing.T) {
	t.Parallel()
	b := New(storetest.OpenWithRun(t), "run", Limits{MaxCalls: 5})
	var reservedCount atomic.Int32
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if _, err := b.Reserve(freeLane, prompt); err != nil {
				assertPausesFor(t, err, "max_calls")
			} else {
				reservedCount.Add(1)
			}
		})
	}
	callers.Wait()
	if actual := reservedCount.Load(); actual != 5 {
		t.Errorf("reserved %d calls, expected 5", actual)
	}
}

func TestReserve_CountsMaximumCostUntilCommit(t *testing.T) {
	t.Parallel()
	b := New(storetest.OpenWithRun(t), "run", Limits{MaxCalls: 9, MaxCredits: 6, HasMaxCredits: true})
	reservation := mustReserve(t, b, paidLane)
	_, err := b.Reserve(paidLane, prompt)
	assertPausesFor(t, err, "max_credits")
	mustReserve(t, b, freeLane)
	b.Commit(reservation, lanes.Result{}, effect.Usage{InputTokens: 1000, OutputTokens: 500})
	mustReserve(t, b, paidLane)
}

func TestCommit_ChargesByFailureKind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		result          lanes.Result
		expectedCalls   int
		expectedCredits float64
	}{
		"answer":                  {lanes.Result{}, 1, 1},
		"rate limit":              {lanes.Result{Failure: &lanes.Failure{Kind: lanes.Limit}}, 0, 0},
		"rate limit after tokens": {lanes.Result{Failure: &lanes.Failure{Kind: lanes.Limit}, Usage: lanes.Usage{Input: 1000}}, 1, 1},
		"timeout":                 {lanes.Result{Failure: &lanes.Failure{Kind: lanes.Timeout}}, 1, MaxCostFactor},
	} {
		b := New(storetest.OpenWithRun(t), "run", Limits{MaxCalls: 9})
		b.Commit(mustReserve(t, b, paidLane), c.result, effect.Usage{InputTokens: 1000})
		if actual := b.TotalUsage(); actual.Calls != c.expectedCalls || actual.Credits != c.expectedCredits {
			t.Errorf("%s: usage = %+v, expected %d calls and %v credits", name, actual, c.expectedCalls, c.expectedCredits)
		}
	}
}

func TestLoad_AddsEarlierExecutions(t *testing.T) {
	t.Parallel()
	s := storetest.OpenWithRun(t)
	first := New(s, "run", Limits{MaxCalls: 1})
	first.Commit(mustReserve(t, first, paidLane), lanes.Result{}, effect.Usage{InputTokens: 2000})
	if err := s.UpdateElapsed("run", time.Minute); err != nil {
		t.Fatal(err)
	}
	resumed := New(s, "run", Limits{MaxCalls: 1, DeadlineS: 30})
	if err := resumed.Load(); err != nil {
		t.Fatal(err)
	}
	if actual := resumed.TotalUsage(); actual.Calls != 1 || actual.Credits != 2 {
		t.Errorf("usage = %+v, expected 1 call and 2 credits", actual)
	}
	assertPausesFor(t, resumed.CheckDeadline(), "deadline_s")
	assertPausesFor(t, resumed.SleepUntil(t.Context(), time.Now().Add(time.Hour)), "deadline_s")
}

func TestReserve_ReturnsDailyLimitErrorPerLane(t *testing.T) {
	t.Parallel()
	b := New(storetest.OpenWithRun(t), "run", Limits{MaxCalls: 9, DailyCalls: func(*lanes.Lane) int { return 1 }})
	mustReserve(t, b, paidLane)
	if _, err := b.Reserve(paidLane, prompt); !errors.As(err, new(route.DailyLimitError)) {
		t.Errorf("error = %v, expected a DailyLimitError", err)
	}
	mustReserve(t, b, freeLane)
}
