package route

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes"
)

// Pool returns the lanes that request names or, if it names none, the available lanes that may be
// used without being named. If there are fewer than request.Min, the error lists why each lane was excluded.
func (r *Router) Pool(ctx context.Context, request effect.Pool) ([]effect.Lane, error) {
	if request.Mode != "" && !slices.Contains(Modes, request.Mode) {
		return nil, fmt.Errorf("unknown mode %q%s; expected one of %s", request.Mode, suggest.FormatHint(request.Mode, Modes), strings.Join(Modes, ", "))
	}
	isNamed := len(request.Names) > 0
	var excluded exclusions
	candidates, err := r.resolveNames(request.Names)
	if !isNamed {
		candidates, excluded, err = r.listPoolCandidates(request.Mode == "code")
	}
	if err != nil {
		return nil, err
	}
	if request.Mode != "" {
		if err := r.sortByMode(request.Mode, candidates); err != nil {
			return nil, err
		}
	}
	host := candidate{lane: r.Host}
	if request.WithHost && !isNamed && r.isHostUsable() && !slices.Contains(candidates, host) {
		candidates = append(candidates, host)
		excluded.remove(host, hostReason)
	}
	var pool []effect.Lane
	for _, c := range candidates {
		if reason := r.probe(ctx, &c); reason == "" || isNamed {
			pool = append(pool, r.describeCandidate(c))
		} else {
			excluded.add(c, reason)
		}
	}
	if len(pool) < request.Min {
		return nil, fmt.Errorf("min is %d, but the number of available lanes is %d%s", request.Min, len(pool), &excluded)
	}
	return pool, nil
}

// listPoolCandidates returns the lanes that a call may use without naming them, and why the others are excluded.
// The result includes lanes that are in cooldown.
func (r *Router) listPoolCandidates(isBuild bool) (pool []candidate, excluded exclusions, err error) {
	candidates, err := r.listEnabled()
	for _, c := range candidates {
		reason := cmp.Or(r.unavailableReason(c.lane), r.poolExclusionReason(c.lane))
		switch {
		case reason != "":
			excluded.add(c, reason)
		case c.lane == r.Host:
			excluded.add(c, hostReason)
		case isBuild && !c.lane.CanBuild():
			excluded.add(c, cannotBuildReason)
		default:
			pool = append(pool, c)
		}
	}
	// A build need not be independent of the host, so use the host if no other lane can build.
	if isBuild && len(pool) == 0 && r.isHostUsable() && r.Host.CanBuild() {
		return []candidate{{lane: r.Host}}, exclusions{}, err
	}
	return pool, excluded, err
}

func (r *Router) isHostUsable() bool {
	return r.Host != nil && cmp.Or(r.unavailableReason(r.Host), r.poolExclusionReason(r.Host)) == ""
}

const cannotBuildReason = `cannot edit files (the lane definition has no "build")`

// probe resolves c.model, and returns why c cannot answer now, or "".
func (r *Router) probe(ctx context.Context, c *candidate) string {
	if reason := r.unavailableReason(c.lane); reason != "" {
		return reason
	}
	model, failure := r.Client.ResolveModel(ctx, c.lane, c.model)
	if failure == nil {
		c.model = model
		failure = r.activeCooldown(*c)
	}
	if failure == nil && !c.isRequested {
		failure = r.checkOverage(c.lane)
	}
	if failure != nil && (failure.Kind != lanes.Limit || !r.WaitForLimits) {
		return failure.Message
	}
	return ""
}
