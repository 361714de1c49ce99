// Package route selects lanes for pools and panels, and executes calls on them with fall-through, retries, schema
// validation and cooldowns.
package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/store"
)

// LaneClient performs calls on lanes. It is a real client, the mock, or a test's stub.
type LaneClient interface {
	Call(ctx context.Context, lane *lanes.Lane, call lanes.Call) lanes.Result
	ResolveModel(ctx context.Context, lane *lanes.Lane, model string) (string, *lanes.Failure)
	IsTinyModel(ctx context.Context, lane *lanes.Lane, model string) bool
}

// Router selects and calls lanes for one run. It is safe for concurrent use.
type Router struct {
	ProcessState  *ProcessState
	Client        LaneClient
	Lanes         lanes.Registry
	Host          *lanes.Lane // the lane that the MCP client is, or nil
	HasHost       bool        // there is an MCP client, even if it is not a lane
	IncludePaid   bool
	WaitForLimits bool
	Settings      *config.Config
	Store         *store.Store

	defaultModels  sync.Map // see getCooldownKey
	actualFamilies actualFamilies
}

// candidate is a lane with the requested model, if any.
type candidate struct {
	lane           *lanes.Lane
	model          string
	requiredFamily string // the family for which a panel selected the lane, or ""
	// isRequested is set if the script named the lane, or chose it knowing that it is paid.
	isRequested bool
}

// displayName returns the lane's key, followed by the model unless that is the default.
func (c candidate) displayName() string {
	if c.model == "" || c.model == c.lane.DefaultModel {
		return c.lane.Key
	}
	return c.lane.Key + ":" + c.model
}

func (r *Router) describeCandidate(c candidate) effect.Lane {
	family := cmp.Or(r.Settings.Families[c.lane.Key], c.lane.FamilyForModel(c.model))
	if c.model == "" {
		family = cmp.Or(r.actualFamilies.get(c.lane.Key), family)
	}
	cost := c.lane.Cost
	if c.isRequested || r.checkOverage(c.lane) == nil { // otherwise a later call would take the lane as requested
		cost = r.withCurrentCost(c.lane).Cost
	}
	return effect.Lane{Key: c.lane.Key, Model: cmp.Or(c.model, c.lane.DefaultModel), Family: family, Cost: string(cost), Strength: c.lane.Strength}
}

// DescribeLane returns the script-visible description of lane with model. An empty model means the default.
func (r *Router) DescribeLane(lane *lanes.Lane, model string) effect.Lane {
	return r.describeCandidate(candidate{lane: lane, model: model})
}

// Find returns the lane with that key or alias, or an error that lists them.
func Find(registry lanes.Registry, name string) (*lanes.Lane, error) {
	if lane := registry.Find(name); lane != nil {
		return lane, nil
	}
	keys := registry.Keys()
	return nil, fmt.Errorf("unknown lane %q%s; expected one of %s", name, suggest.FormatHint(name, keys), strings.Join(keys, ", "))
}

func (r *Router) resolveNames(names []effect.Lane) ([]candidate, error) {
	candidates := make([]candidate, len(names))
	for i, name := range names {
		lane, err := Find(r.Lanes, name.Key)
		if err != nil {
			return nil, err
		}
		candidates[i] = candidate{lane: lane, model: name.Model, isRequested: name.Cost == "" || name.Cost == string(lanes.Paid)}
		if name.IsPanelMember {
			candidates[i].requiredFamily = name.Family
		}
	}
	return candidates, nil
}

// State returns the status of lane without starting its program.
func (r *Router) State(lane *lanes.Lane) effect.LaneState {
	state := effect.LaneState{
		Lane: r.describeCandidate(candidate{lane: lane, isRequested: true}), Display: lane.Name(), Installed: lane.IsInstalled(), CanBuild: lane.CanBuild(),
		Login: string(lanes.LoginUnknown), LoginHint: lane.LoginHint, Problem: r.unavailableReason(lane),
	}
	switch cooldown := r.activeCooldown(candidate{lane: lane}); {
	case cooldown == nil || state.Problem != "":
	case cooldown.Kind == lanes.Auth:
		state.Login = string(lanes.LoggedOut)
	default:
		state.Problem = cooldown.Message
	}
	return state
}

// FormatUnavailable returns why a lane cannot be used even by name, or "".
func FormatUnavailable(lane *lanes.Lane, settings *config.Config) string {
	switch {
	case !lane.Enabled:
		return strings.TrimSpace(fmt.Sprintf("disabled; to enable the lane, set %s=true. %s", lane.FormatVariableName("enabled"), lane.OffReason))
	case slices.Contains(settings.DeniedLanes, lane.Key):
		return "disabled by the last trusted version of .cli-bridge/config.json; review the file and run cli-bridge trust"
	case len(settings.AllowLanes) > 0 && !slices.Contains(settings.AllowLanes, lane.Key):
		return "not listed in the setting allow_lanes"
	case !lane.IsInstalled() && lane.InstallHint != "":
		return "not installed: " + lane.InstallHint
	case !lane.IsInstalled():
		return fmt.Sprintf("executable %s was not found", lane.Bin)
	case settings.FreeOnly && lane.Cost != lanes.Free:
		return fmt.Sprintf("excluded by the setting free_only (the lane's cost is %s)", lane.Cost)
	}
	return ""
}

func (r *Router) unavailableReason(lane *lanes.Lane) string {
	return FormatUnavailable(lane, r.Settings)
}

// poolExclusionReason returns why an available lane may be used only by name, or "".
func (r *Router) poolExclusionReason(lane *lanes.Lane) string {
	switch {
	case lane.Cost != lanes.Paid:
	case r.Settings.Profile.Value == "saver":
		return "metered, and the profile is saver; select the lane by name"
	case !r.IncludePaid:
		return "metered; select the lane by name, or pass include_paid"
	}
	return ""
}

const hostReason = "the MCP host's own lane is excluded unless selected by name"

// listEnabled returns the enabled lanes in routing order. If none is installed, the error lists their installation
// hints.
func (r *Router) listEnabled() ([]candidate, error) {
	var candidates []candidate
	var hints []string
	for _, lane := range r.Lanes {
		if lane.Enabled {
			candidates = append(candidates, candidate{lane: lane})
			hints = append(hints, fmt.Sprintf("\n  %s: %s", lane.Key, cmp.Or(lane.InstallHint, lane.Bin+" was not found")))
		}
	}
	if !slices.ContainsFunc(candidates, func(c candidate) bool { return c.lane.IsInstalled() }) {
		return nil, errors.New("no lane is installed. Install one of these and log in, or try the script with --mock:" + strings.Join(hints, ""))
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.lane.Priority-b.lane.Priority, b.lane.Strength-a.lane.Strength)
	})
	return candidates, nil
}

// exclusions collects the reason that each lane was not selected.
type exclusions struct{ reasons, notInstalled []string }

func (e *exclusions) add(c candidate, reason string) {
	if c.lane.IsInstalled() || !c.lane.Enabled || c.lane.InstallHint == "" {
		e.reasons = append(e.reasons, c.displayName()+": "+reason)
	} else {
		e.notInstalled = append(e.notInstalled, fmt.Sprintf("%s: not installed (%s)", c.lane.Key, c.lane.InstallHint))
	}
}

func (e *exclusions) remove(c candidate, reason string) {
	e.reasons = slices.DeleteFunc(e.reasons, func(entry string) bool { return entry == c.displayName()+": "+reason })
}

func (e *exclusions) String() string {
	var b strings.Builder
	for _, reason := range slices.Concat(e.reasons, e.notInstalled) {
		b.WriteString("\n  " + reason)
	}
	return b.String()
}

// ListStates returns the state of each lane in names, in that order, and omits unknown
// names. If names is empty, it returns the state of every lane. It starts no process.
func (r *Router) ListStates(names []string) (states []effect.LaneState) {
	if len(names) == 0 {
		names = r.Lanes.Keys()
	}
	for _, name := range names {
		if lane := r.Lanes.Find(name); lane != nil {
			states = append(states, r.State(lane))
		}
	}
	return states
}
