package route

import (
	"context"
	"fmt"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/runtime/store"
)

// initialCooldown is the cooldown after a rate limit with no reset time. It doubles with each consecutive limit,
// because the limit may last a minute or a week.
const initialCooldown = time.Minute

// getCooldownKey returns the lane's key if c uses its default model, named or not, and key:model otherwise. The
// default model is resolved once per run, because that may query a slow server.
func (r *Router) getCooldownKey(c candidate) string {
	if c.model == "" {
		return c.lane.Key
	}
	defaultModel, known := r.defaultModels.Load(c.lane.Key)
	if !known {
		defaultModel, _ = r.Client.ResolveModel(context.Background(), c.lane, "") // it has its own timeout, and the call reports a failure
		r.defaultModels.Store(c.lane.Key, defaultModel)
	}
	if defaultModel == c.model {
		return c.lane.Key
	}
	return c.displayName()
}

func (r *Router) loadCooldown(c candidate) store.Cooldown {
	if c.lane.IsMock() {
		return store.Cooldown{}
	}
	cooldown, _ := r.Store.Cooldown(r.getCooldownKey(c)) // a store error also fails the next journal write, which stops the run
	return cooldown
}

// activeCooldown returns a failure that describes the cooldown of c, or nil if it has none.
func (r *Router) activeCooldown(c candidate) *lanes.Failure {
	cooldown := r.loadCooldown(c)
	if time.Now().After(cooldown.Until) {
		return nil
	}
	if lanes.Kind(cooldown.Kind) == lanes.Auth {
		return &lanes.Failure{Kind: lanes.Auth, Message: fmt.Sprintf("%s; after logging in, call the lane by name to end its cooldown", cooldown.Message)}
	}
	message := fmt.Sprintf("in cooldown until %s; last error: %s", FormatResetTime(cooldown.Until), cooldown.Message)
	return &lanes.Failure{Kind: lanes.Limit, Message: message, ResetAt: cooldown.Until}
}

// updateCooldown starts a cooldown after a rate-limit or authentication failure, and clears it after a success.
// Other failures do not change it. started is the start time of the call. On a rate limit it sets failure.ResetAt
// to the end of the cooldown.
func (r *Router) updateCooldown(c candidate, started time.Time, failure *lanes.Failure) error {
	last := r.loadCooldown(c)
	now := time.Now()
	switch {
	case c.lane.IsMock():
		return nil
	case failure == nil && last.Streak > 0 && started.After(last.Since):
		return r.Store.ClearCooldown(r.getCooldownKey(c))
	case failure == nil || failure.Kind != lanes.Limit && failure.Kind != lanes.Auth:
		return nil
	}
	next := store.Cooldown{Since: now, Until: failure.ResetAt, Kind: string(failure.Kind), Message: failure.Message, Streak: last.Streak}
	if started.After(last.Since) { // concurrent calls that hit the same limit count once
		next.Streak++
	}
	if failure.Kind == lanes.Auth {
		next.Until = now.Add(r.Settings.CooldownAuth.Duration())
	} else if !next.Until.After(now) {
		next.Until = now.Add(min(initialCooldown<<min(max(0, next.Streak-1), 16), max(time.Second, r.Settings.CooldownQuota.Duration())))
	}
	if lanes.Kind(last.Kind) == lanes.Limit && last.Until.After(next.Until) {
		next = last
	}
	if failure.Kind == lanes.Limit {
		failure.ResetAt = next.Until
	}
	return r.Store.SetCooldown(r.getCooldownKey(c), next)
}

// FormatResetTime returns t in local time, followed by the time that remains until t.
func FormatResetTime(t time.Time) string {
	layout := "15:04"
	if time.Until(t) > 20*time.Hour {
		layout = "Jan 2 15:04"
	}
	return fmt.Sprintf("%s (in %v)", t.Local().Format(layout), time.Until(t).Round(time.Second))
}
