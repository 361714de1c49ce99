// Package budget reserves and accounts for the calls, credits and time of one run.
package budget

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
)

// MaxCostFactor is the assumed maximum cost of a call, as a multiple of the cost of its prompt.
const MaxCostFactor = 4

// Limits are the limits of one run, and the daily limits that all runs share.
type Limits struct {
	MaxCalls      int
	MaxCredits    float64
	HasMaxCredits bool
	DeadlineS     float64 // 0 is no deadline

	// DailyCalls returns the calls per day that a lane may receive, where 0 is no limit. It may be nil.
	DailyCalls   func(*lanes.Lane) int
	DailyCredits float64 // 0 is no limit
}

// Budget tracks the usage of a run over all of its executions. It is safe for concurrent use.
type Budget struct {
	store           *store.Store
	runID           string
	limits          Limits
	started         time.Time
	previousElapsed time.Duration // of the executions before this one

	mu           sync.Mutex
	totalCalls   int
	totalCredits float64
	rejection    error // if set, Reserve returns it
	// These three cover this execution only. attemptCount includes rate-limited calls.
	attemptCount int
	tokenUsage   effect.Usage
	overageEnds  map[string]time.Time // by lane key
}

// New returns the budget of an execution that starts now.
func New(s *store.Store, runID string, limits Limits) *Budget {
	return &Budget{store: s, runID: runID, limits: limits, started: time.Now(), overageEnds: map[string]time.Time{}}
}

// Load adds the usage of the run's earlier executions. Call it before any other method.
func (b *Budget) Load() error {
	run, err := b.store.Run(b.runID)
	if err != nil {
		return err
	}
	b.previousElapsed = time.Duration(run.ElapsedMS) * time.Millisecond
	usages, err := b.store.RunUsage(b.runID)
	for _, usage := range usages {
		b.totalCalls += usage.Calls
		b.totalCredits += usage.Credits
	}
	return err
}

// Elapsed returns the running time of all executions.
func (b *Budget) Elapsed() time.Duration { return b.previousElapsed + time.Since(b.started) }

// CheckDeadline returns a job.PauseError if the deadline has passed.
func (b *Budget) CheckDeadline() error {
	if b.limits.DeadlineS == 0 || b.Elapsed().Seconds() < b.limits.DeadlineS {
		return nil
	}
	return b.newDeadlineError()
}

func (b *Budget) newDeadlineError() error {
	return job.PauseError{
		Reason: fmt.Sprintf("the run reached its time limit of %v seconds (deadline_s)", b.limits.DeadlineS),
		Option: "deadline_s", Limit: max(b.limits.DeadlineS, b.Elapsed().Seconds()), Step: 60,
	}
}

// SleepUntil blocks until wakeTime. If the deadline comes first, it returns a job.PauseError at the deadline.
func (b *Budget) SleepUntil(ctx context.Context, wakeTime time.Time) error {
	deadline := b.started.Add(config.Seconds(b.limits.DeadlineS).Duration() - b.previousElapsed)
	if b.limits.DeadlineS == 0 || wakeTime.Before(deadline) {
		return route.SleepUntil(ctx, wakeTime)
	}
	return cmp.Or(route.SleepUntil(ctx, deadline), b.newDeadlineError())
}

// ComputeCredits returns the cost of tokenCount tokens on lane. A metered lane without
// a configured rate costs one credit per 1,000 tokens, so that credit limits still apply.
func ComputeCredits(lane *lanes.Lane, tokenCount int) float64 {
	rate := lane.CreditsPer1K
	if rate == 0 && lane.Cost == lanes.Paid {
		rate = 1
	}
	return rate * float64(tokenCount) / 1000
}

// StartOfDay returns the time at which the daily limits were last reset: midnight UTC.
func StartOfDay() time.Time { return time.Now().Truncate(24 * time.Hour) }

// Reservation is a call that is counted at its maximum cost until Commit.
type Reservation struct {
	callID  int64
	lane    *lanes.Lane
	credits float64
}

// Reserve counts a call before it starts, so that parallel branches cannot exceed a limit. It returns
// a job.PauseError at a limit of the run, and a route.DailyLimitError at a daily limit.
func (b *Budget) Reserve(lane *lanes.Lane, prompt string) (Reservation, error) {
	promptTokens := (len(prompt) + 3) / 4
	credits := ComputeCredits(lane, MaxCostFactor*promptTokens)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := cmp.Or(b.rejection, b.checkRunLimits(credits), b.CheckDeadline()); err != nil {
		return Reservation{}, err
	}
	callID, err := b.storeCall(lane, credits)
	if err != nil {
		return Reservation{}, err
	}
	b.totalCalls++
	b.attemptCount++
	b.totalCredits += credits
	return Reservation{callID, lane, credits}, nil
}

// checkRunLimits returns a job.PauseError if one more call of this cost would exceed max_calls or max_credits.
func (b *Budget) checkRunLimits(credits float64) error {
	switch {
	case b.totalCalls >= b.limits.MaxCalls:
		reason := fmt.Sprintf("the run reached its limit of %d lane calls (max_calls)", b.limits.MaxCalls)
		return job.PauseError{Reason: reason, Option: "max_calls", Limit: float64(b.totalCalls), Step: 1}
	case b.limits.HasMaxCredits && credits > 0 && b.totalCredits+credits > b.limits.MaxCredits:
		reason := fmt.Sprintf("the next call could exceed the run's limit of %v credits (max_credits)", b.limits.MaxCredits)
		return job.PauseError{Reason: reason, Option: "max_credits", Limit: max(b.totalCredits, b.limits.MaxCredits), Step: credits}
	}
	return nil
}

// storeCall inserts the call into the store, unless it would exceed a daily limit. Because
// this precedes the call, an unwritable store stops the run before anything is paid.
func (b *Budget) storeCall(lane *lanes.Lane, credits float64) (callID int64, err error) {
	caps := store.DailyCaps{Since: StartOfDay(), Credits: b.limits.DailyCredits}
	if b.limits.DailyCalls != nil {
		caps.LaneCalls = b.limits.DailyCalls(lane)
	}
	callID, err = b.store.BeginCall(b.runID, store.Call{Lane: lane.Key, Mock: lane.IsMock(), Credits: credits}, caps)
	if err != nil {
		return 0, job.StoreError{Err: err}
	}
	if callID != 0 {
		return callID, nil
	}
	var limits []string
	if caps.LaneCalls > 0 {
		limits = append(limits, fmt.Sprintf("%d calls (%s)", caps.LaneCalls, lane.FormatVariableName("daily_limit")))
	}
	if caps.Credits > 0 && credits > 0 {
		limits = append(limits, fmt.Sprintf("%v credits (daily_credit_cap)", caps.Credits))
	}
	resetTime := caps.Since.Add(24 * time.Hour)
	reason := fmt.Sprintf("lane %q reached the daily limit of %s, which resets at %s", lane.Key, strings.Join(limits, " or "), route.FormatResetTime(resetTime))
	return 0, route.DailyLimitError{Err: job.PauseError{Reason: reason, Option: "wait_for_limits"}, Until: resetTime}
}

// Commit replaces reservation with the actual cost of the call.
func (b *Budget) Commit(reservation Reservation, result lanes.Result, tokens effect.Usage) {
	usage := store.Usage{InputTokens: tokens.InputTokens, OutputTokens: tokens.OutputTokens, Estimated: tokens.Estimated}
	usage.Credits = ComputeCredits(reservation.lane, tokens.InputTokens+tokens.OutputTokens)
	var failureKind lanes.Kind
	if result.Failure != nil {
		failureKind = result.Failure.Kind
	}
	if failureKind == lanes.Timeout || failureKind == lanes.Interrupted { // the lane used tokens that it did not report
		usage.Credits = max(usage.Credits, reservation.credits)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokenUsage.Add(tokens)
	if result.Overage != nil && result.Overage.ResetAt.After(time.Now()) {
		b.overageEnds[reservation.lane.Key] = result.Overage.ResetAt
	}
	b.totalCredits -= reservation.credits
	if route.IsCounted(result) {
		b.totalCredits += usage.Credits
	} else {
		b.totalCalls--
	}
	if err := b.store.EndCall(reservation.callID, result.Model, string(failureKind), usage); err != nil {
		b.rejection = job.StoreError{Err: err}
	}
}

// RejectFurtherCalls makes every later Reserve return err. It is used when answers can no longer be stored.
func (b *Budget) RejectFurtherCalls(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rejection = err
}

// ExecutionUsage returns the number of calls that this execution started, and their tokens.
func (b *Budget) ExecutionUsage() (callCount int, tokens effect.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.attemptCount, b.tokenUsage
}

// TotalUsage returns the usage of all executions, with the run's limits.
func (b *Budget) TotalUsage() effect.BudgetUsage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return effect.BudgetUsage{
		Calls: b.totalCalls, MaxCalls: b.limits.MaxCalls,
		Credits: b.totalCredits, MaxCredits: b.limits.MaxCredits, HasMaxCredits: b.limits.HasMaxCredits,
		Seconds: b.Elapsed().Round(time.Millisecond).Seconds(), DeadlineS: b.limits.DeadlineS,
	}
}

// FormatOverages returns one message for each lane that was billed beyond its plan in this execution.
func (b *Budget) FormatOverages() (messages []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(b.overageEnds)) {
		messages = append(messages, route.FormatOverage(key, b.overageEnds[key]))
	}
	return messages
}
