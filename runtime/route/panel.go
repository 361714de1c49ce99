package route

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
)

// Panel selects available lanes of distinct families, excluding the authors' families. If request names no author,
// the MCP host is the author. It returns an error if it finds fewer than request.Min.
func (r *Router) Panel(ctx context.Context, request effect.Panel) (effect.Result, error) {
	authors, err := r.resolveAuthors(ctx, request.Authors)
	if err != nil {
		return effect.Result{}, err
	}
	members, err := r.selectMembers(ctx, request, authors)
	result := effect.Result{Lanes: members, HasUnknownAuthor: len(authors) == 0 && r.HasHost}
	for _, member := range slices.Concat(authors, members) {
		if member.Family == "" {
			result.HasUnknownAuthor = true
		} else {
			result.ExcludedFamilies = append(result.ExcludedFamilies, member.Family)
		}
	}
	return result, err
}

func (r *Router) selectMembers(ctx context.Context, request effect.Panel, authors []effect.Lane) ([]effect.Lane, error) {
	isNamed := len(request.Candidates) > 0
	candidates, err := r.resolveNames(request.Candidates)
	if !isNamed {
		candidates, err = r.listEnabled()
	}
	if err != nil {
		return nil, err
	}
	// Consider the host last, so that it joins only if the panel would otherwise be too small.
	if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.lane == r.Host }); i >= 0 && !isNamed {
		host := candidates[i]
		candidates = append(slices.Delete(candidates, i, i+1), host)
	}

	var members []effect.Lane
	var excluded exclusions
	for _, c := range candidates {
		if len(members) == request.Size {
			break
		}
		var reason string
		switch {
		case isNamed:
		case c.lane == r.Host && len(members) >= max(1, request.Min):
			reason = hostReason
		case c.lane.IsInstalled():
			reason = r.poolExclusionReason(c.lane)
		}
		if reason == "" {
			reason = r.probe(ctx, &c)
		}
		member := r.describeCandidate(c)
		if reason == "" {
			reason = findIndependenceViolation(member, authors, members)
		}
		if reason == "" && !isNamed && r.Client.IsTinyModel(ctx, c.lane, c.model) {
			reason = "the model has fewer than a billion parameters, too small for a panel; use a larger model, or select the lane by name"
		}
		if reason != "" {
			excluded.add(c, reason)
			continue
		}
		member.IsPanelMember = true
		members = append(members, member)
	}
	if len(members) < request.Min {
		return nil, fmt.Errorf("requires %s, but found %d%s", formatRequirement(request.Min, len(authors) > 0), len(members), &excluded)
	}
	return members, nil
}

func formatRequirement(count int, hasAuthor bool) string {
	switch {
	case count == 1 && hasAuthor:
		return "a lane of a family other than the author's"
	case count == 1:
		return "a lane of a known family"
	case hasAuthor:
		return fmt.Sprintf("%d lanes of distinct families other than the author's", count)
	}
	return fmt.Sprintf("%d lanes of distinct families", count)
}

// resolveAuthors returns the authors with their families. Each of names is a lane or the name of a family.
func (r *Router) resolveAuthors(ctx context.Context, names []effect.Lane) (authors []effect.Lane, err error) {
	if len(names) == 0 && r.Host != nil {
		return []effect.Lane{{Key: r.Host.Key, Family: cmp.Or(r.Settings.Families[r.Host.Key], r.Host.Family)}}, nil
	}
	for _, author := range names {
		lane, err := Find(r.Lanes, author.Key)
		switch {
		case author.Family != "":
		case err == nil:
			c := candidate{lane: lane, model: author.Model}
			r.probe(ctx, &c) // only resolves the model: an author need not be available
			author = r.describeCandidate(c)
		case r.isFamily(author.Key):
			author = effect.Lane{Family: author.Key}
		default:
			return nil, err
		}
		authors = append(authors, author)
	}
	return authors, nil
}

func (r *Router) isFamily(name string) bool {
	return lanes.IsFamily(name) || slices.Contains(slices.Collect(maps.Values(r.Settings.Families)), name) ||
		slices.ContainsFunc(r.Lanes, func(l *lanes.Lane) bool { return l.Family == name })
}

// findIndependenceViolation returns why member would not be independent of authors and members, or "".
func findIndependenceViolation(member effect.Lane, authors, members []effect.Lane) string {
	if member.Family == "" {
		return `unknown model family, so independence cannot be verified; set the lane's "family"`
	}
	for _, author := range authors {
		if author.Family == member.Family {
			return fmt.Sprintf("same family as the author (%s)", member.Family)
		}
		if author.Family == "" && author.Key == member.Key {
			return "same lane as the author"
		}
	}
	for _, other := range members {
		if other.Family == member.Family {
			return fmt.Sprintf("family %s is already on the panel (lane %s)", member.Family, other.Key)
		}
	}
	return ""
}
