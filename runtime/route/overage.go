package route

import (
	"fmt"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/runtime/store"
)

// OverageKind is the kind of the cooldown during which a subscription lane counts as paid.
const OverageKind = "overage"

func getOverageKey(lane *lanes.Lane) string { return lane.Key + ":" + OverageKind }

// getOverageEnd returns when the vendor stops billing the lane by use, or the zero time if it does not now.
func (r *Router) getOverageEnd(lane *lanes.Lane) time.Time {
	if lane.IsMock() || lane.Cost == lanes.Paid {
		return time.Time{}
	}
	if overage, _ := r.Store.Cooldown(getOverageKey(lane)); time.Now().Before(overage.Until) { // a store error also fails the next journal write, which stops the run
		return overage.Until
	}
	return time.Time{}
}

// withCurrentCost returns lane, or during an overage a copy whose cost is paid. That copy
// is for accounting only: a call on it would get the lane's metered_env.
func (r *Router) withCurrentCost(lane *lanes.Lane) *lanes.Lane {
	if r.getOverageEnd(lane).IsZero() {
		return lane
	}
	metered := *lane
	metered.Cost = lanes.Paid
	return &metered
}

// recordOverage makes lane paid until overage.ResetAt, which it sets if the vendor stated none.
func (r *Router) recordOverage(lane *lanes.Lane, overage *lanes.Overage) error {
	if overage == nil || lane.IsMock() || lane.Cost == lanes.Paid {
		return nil
	}
	now := time.Now()
	if !overage.ResetAt.After(now) {
		overage.ResetAt = now.Add(r.Settings.CooldownQuota.Duration())
	}
	return r.Store.SetCooldown(getOverageKey(lane), store.Cooldown{
		Since: now, Until: overage.ResetAt, Kind: OverageKind, Message: "the subscription limit was reached, and extra usage is billed",
	})
}

// checkOverage returns why lane is used only by name because of an overage, or nil.
func (r *Router) checkOverage(lane *lanes.Lane) *lanes.Failure {
	end := r.getOverageEnd(lane)
	if end.IsZero() || r.IncludePaid && r.Settings.Profile.Value != "saver" {
		return nil
	}
	return &lanes.Failure{Kind: lanes.Limit, ResetAt: end, Message: FormatOverage(lane.Key, end)}
}

// FormatOverage describes an overage of the lane key that lasts until end.
func FormatOverage(key string, end time.Time) string {
	return fmt.Sprintf("%s exceeded its subscription limit, and the vendor bills extra usage; until %s the lane counts as paid, and is used only by name or with include_paid",
		key, FormatResetTime(end))
}
