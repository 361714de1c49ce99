package config

import (
	"cmp"
	"slices"
)

// Profiles lists the values of the profile setting, from least to most use of metered lanes.
var Profiles = []string{"saver", "balanced", "max"}

// AllowsTool reports whether a host may call tool, whether or not it is listed.
func (c *Config) AllowsTool(tool string) bool {
	return !slices.Contains(c.DisabledTools, tool) && !slices.Contains(c.deniedTools, tool) || tool == "doctor" || tool == "setup"
}

// MergeRestrictions applies the restrictions of a previously trusted config to c, but none of its
// permissions. A pull that invalidates a project's trust therefore cannot send its code to more
// vendors.
func (c *Config) MergeRestrictions(trusted *Config) {
	c.FreeOnly, c.DisableBuild = c.FreeOnly || trusted.FreeOnly, c.DisableBuild || trusted.DisableBuild
	c.DailyCreditCap, c.PaidDailyLimit = stricterLimit(c.DailyCreditCap, trusted.DailyCreditCap), stricterLimit(c.PaidDailyLimit, trusted.PaidDailyLimit)
	if slices.Index(Profiles, trusted.Profile.Value) < slices.Index(Profiles, c.Profile.Value) {
		c.Profile = trusted.Profile
	}
	c.ExecEnable = slices.DeleteFunc(c.ExecEnable, func(name string) bool { return !slices.Contains(trusted.ExecEnable, name) })
	c.deniedTools = trusted.DisabledTools
	for i := range c.Lanes {
		lane := &c.Lanes[i]
		trustedLane := cmp.Or(trusted.Lane(lane.Key), lane)
		if !trustedLane.Enabled || len(trusted.AllowLanes) > 0 && !slices.Contains(trusted.AllowLanes, lane.Key) {
			c.DeniedLanes = append(c.DeniedLanes, lane.Key)
		}
		if trustedLane.Cost.Rank() > lane.Cost.Rank() {
			lane.Cost, lane.CostSource = trustedLane.Cost, trustedLane.CostSource
		}
		lane.CreditsPer1K, lane.DailyLimit = max(lane.CreditsPer1K, trustedLane.CreditsPer1K), stricterLimit(lane.DailyLimit, trustedLane.DailyLimit)
	}
}

// stricterLimit returns the lower of two limits, where 0 means unlimited.
func stricterLimit[T int | float64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
