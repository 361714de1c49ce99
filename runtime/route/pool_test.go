package route

import (
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
)

// newPoolFixture returns a fixture with one lane for each reason to exclude it from a pool.
func newPoolFixture(t *testing.T) *fixture {
	f := newFixture(t, "host/w", "builder/x", "reader/y", "paid/z", "disabled/z")
	f.router.Host = f.router.Lanes[0]
	f.router.Lanes[2].Build = nil
	f.router.Lanes[3].Cost = lanes.Paid
	f.router.Lanes[4].Enabled = false
	return f
}

func TestPool_ExcludesHostPaidAndDisabledLanes(t *testing.T) {
	f := newPoolFixture(t)
	assertEqual(t, f.listPool(effect.Pool{}), []string{"builder", "reader"})
	assertEqual(t, f.listPool(effect.Pool{WithHost: true}), []string{"builder", "reader", "host"})
	assertEqual(t, f.listPool(effect.Pool{Mode: "code"}), []string{"builder"})
	assertEqual(t, f.listPool(effect.Pool{Names: newLanes("paid", "host")}), []string{"paid", "host"})
	f.router.IncludePaid = true
	assertEqual(t, f.listPool(effect.Pool{}), []string{"builder", "reader", "paid"})
}

func TestPool_UsesHostWhenNoOtherLaneCanBuild(t *testing.T) {
	f := newPoolFixture(t)
	f.router.Lanes[1].Build = nil
	assertEqual(t, f.listPool(effect.Pool{Mode: "code", WithHost: true}), []string{"host"})
}

func TestPool_MinListsEachExclusion(t *testing.T) {
	f := newPoolFixture(t)
	assertEqual(t, f.listPool(effect.Pool{Min: 2}), []string{"builder", "reader"})
	f.queueFailures("reader", lanes.Limit)
	f.ask("reader")
	_, err := f.router.Pool(t.Context(), effect.Pool{Min: 2})
	assertErrorContains(t, err, "min is 2", "is 1", "\n  host: "+hostReason, "\n  paid: ", "\n  reader: ", "stub failure")
}

func TestPool_RanksByMode(t *testing.T) {
	f := newFixture(t, "weak/x", "strong/y", "rated/z")
	f.router.Lanes[1].Strength, f.router.Lanes[1].Cost = 90, lanes.Limited
	assertEqual(t, f.listPool(effect.Pool{Mode: "deep"}), []string{"strong", "weak", "rated"})
	assertEqual(t, f.listPool(effect.Pool{Mode: "cheap"}), []string{"weak", "rated", "strong"})

	// A single rating is ignored.
	requireNoError(t, f.router.Store.AddRating("rated", "deep", 5, ""))
	assertEqual(t, f.listPool(effect.Pool{Mode: "deep"}), []string{"strong", "weak", "rated"})
	requireNoError(t, f.router.Store.AddRating("rated", "deep", 5, ""))
	assertEqual(t, f.listPool(effect.Pool{Mode: "deep"}), []string{"rated", "strong", "weak"})
	assertEqual(t, f.listPool(effect.Pool{Mode: "review"}), []string{"strong", "weak", "rated"})

	_, err := f.router.Pool(t.Context(), effect.Pool{Mode: "chaep"})
	assertErrorContains(t, err, "did you mean cheap")
}
