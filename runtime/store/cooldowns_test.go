package store

import (
	"testing"
	"time"
)

func listCooldownLanes(t *testing.T, s *Store) (lanes []string) {
	t.Helper()
	cooldowns, err := s.Cooldowns()
	requireNoError(t, err)
	for _, cooldown := range cooldowns {
		lanes = append(lanes, cooldown.Lane)
	}
	return lanes
}

func TestCooldown_KeepsExpiredEntryForItsStreak(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	expired := Cooldown{Lane: "gpt", Since: time.UnixMilli(1000), Until: time.UnixMilli(2000), Kind: "limit", Message: "429", Streak: 3}
	requireNoError(t, s.SetCooldown("gpt", Cooldown{Until: time.Now().Add(time.Hour)}))
	requireNoError(t, s.SetCooldown("gpt", expired))
	for lane, expected := range map[string]Cooldown{"gpt": expired, "qwen": {}} {
		actual, err := s.Cooldown(lane)
		requireNoError(t, err)
		assertEqual(t, "Cooldown of "+lane, actual, expected)
	}
	assertEqual(t, "lanes in cooldown", listCooldownLanes(t, s), nil)
}

func TestClearCooldowns_MatchesKeyAndItsModels(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	for _, lane := range []string{"gpt", "gpt:large", "gpt2", "qwen", "qwen:gpt"} {
		requireNoError(t, s.SetCooldown(lane, Cooldown{Until: time.Now().Add(time.Hour)}))
	}
	requireNoError(t, s.ClearCooldowns("gpt"))
	requireNoError(t, s.ClearCooldown("qwen"))
	assertEqual(t, "lanes in cooldown", listCooldownLanes(t, s), []string{"gpt2", "qwen:gpt"})
}

func TestReserveStartTime_SpacesStartsPerLane(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	reserve := func(lane string) time.Time {
		startTime, err := s.ReserveStartTime(lane, time.Hour)
		requireNoError(t, err)
		return startTime
	}
	first := reserve("a")
	assertEqual(t, "second start", reserve("a").Sub(first), time.Hour)
	assertEqual(t, "third start", reserve("a").Sub(first), 2*time.Hour)
	assertEqual(t, "another lane is delayed", reserve("b").After(time.Now()), false)
}
