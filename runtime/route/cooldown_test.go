package route

import (
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/store"
)

func TestCooldown_SkipsRateLimitedLane(t *testing.T) {
	f := newFixture(t, "a/x", "b/y")
	f.queueFailures("a", lanes.Limit)
	f.ask()
	f.ask()
	assertEqual(t, f.ask("a").Failure.Kind, string(lanes.Limit))
	assertEqual(t, f.keys, []string{"a", "b", "b"})
	assertEqual(t, f.listPool(effect.Pool{}), []string{"b"})
}

func TestCooldown_DoublesUpToMaximumAndClearsOnSuccess(t *testing.T) {
	f := newFixture(t, "a/x")
	saveExpiredCooldown := func(streak int) {
		past := time.Now().Add(-time.Hour)
		requireNoError(t, f.router.Store.SetCooldown("a", store.Cooldown{Since: past, Until: past, Kind: string(lanes.Limit), Streak: streak}))
	}
	for streak, expected := range map[int]time.Duration{0: time.Minute, 1: 2 * time.Minute, 3: 8 * time.Minute, 100: time.Hour} {
		saveExpiredCooldown(streak)
		f.queueFailures("a", lanes.Limit)
		f.ask("a")
		cooldown := f.loadCooldown("a")
		assertEqual(t, cooldown.Until.Sub(cooldown.Since), expected)
		assertEqual(t, cooldown.Streak, streak+1)
	}
	saveExpiredCooldown(3)
	f.ask("a")
	assertEqual(t, f.loadCooldown("a").Streak, 0)
}

func TestCooldown_AppliesToOneModel(t *testing.T) {
	f := newFixture(t, "a/x")
	f.queueFailures("a", lanes.Limit)
	request := newRequest("a")
	request.Model = "large"
	f.call(request, false)
	assertEqual(t, f.loadCooldown("a:large").Streak, 1)
	assertEqual(t, f.ask("a").Text, "answer from a")
}

func TestCooldown_AuthFailureIsRetriedOnlyByName(t *testing.T) {
	f := newFixture(t, "a/x", "b/y")
	f.queueFailures("a", lanes.Auth)
	f.ask()
	assertEqual(t, f.ask().Lane.Key, "b")
	assertEqual(t, f.ask("a").Text, "answer from a")
}

func TestOverage_ExcludesLaneUnlessNamed(t *testing.T) {
	f := newFixture(t, "a/x", "b/y")
	f.results["a"] = []lanes.Result{{Text: "billed", Overage: &lanes.Overage{}}}
	f.ask()
	assertEqual(t, f.ask().Lane.Key, "b")
	assertEqual(t, f.ask("a").Lane.Key, "a")
}
