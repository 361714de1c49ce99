package store

import "time"

// Cooldown is a period in which a lane is not called, and the failure that caused it.
type Cooldown struct {
	Lane         string // the lane's key, or key:model
	Since, Until time.Time
	Kind         string
	Message      string
	Streak       int // consecutive failures since the lane last answered
}

const selectCooldownsSQL = "SELECT lane, since_ms, until_ms, kind, message, streak FROM cooldowns "

func cooldownFields(c *Cooldown) []any {
	return []any{&c.Lane, unixMillis{&c.Since}, unixMillis{&c.Until}, &c.Kind, &c.Message, &c.Streak}
}

// Cooldown returns the latest cooldown of lane, which may have expired, or the zero value.
func (s *Store) Cooldown(lane string) (Cooldown, error) {
	return queryRow(s, cooldownFields, selectCooldownsSQL+"WHERE lane = ?", lane)
}

// Cooldowns returns the unexpired cooldowns, sorted by lane.
func (s *Store) Cooldowns() ([]Cooldown, error) {
	return queryRows(s, cooldownFields, selectCooldownsSQL+"WHERE until_ms > ? ORDER BY lane", nowMillis())
}

// SetCooldown stores c as the cooldown of lane, replacing any other. It ignores c.Lane.
func (s *Store) SetCooldown(lane string, c Cooldown) error {
	return s.exec("REPLACE INTO cooldowns VALUES (?, ?, ?, ?, ?, ?)", lane, c.Since.UnixMilli(), c.Until.UnixMilli(), c.Kind, c.Message, c.Streak)
}

// ClearCooldown deletes the cooldown stored under exactly lane, a key or key:model.
func (s *Store) ClearCooldown(lane string) error {
	return s.exec("DELETE FROM cooldowns WHERE lane = ?", lane)
}

// ClearCooldowns deletes the cooldowns of the lane key and of all its models.
func (s *Store) ClearCooldowns(key string) error {
	return s.exec("DELETE FROM cooldowns WHERE instr(lane || ':', ? || ':') = 1", key)
}

// ReserveStartTime reserves and returns the next start time of lane: now, or minInterval after the
// previous reservation if that is later.
func (s *Store) ReserveStartTime(lane string, minInterval time.Duration) (time.Time, error) {
	return queryRow(s, func(t *time.Time) []any { return []any{unixMillis{t}} },
		"INSERT INTO paces VALUES (?1, ?2) ON CONFLICT DO UPDATE SET start_ms = max(?2, start_ms + ?3) RETURNING start_ms",
		lane, nowMillis(), minInterval.Milliseconds())
}
