package route

import (
	"fmt"
	"slices"
	"sync"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
)

// actualFamilies records the panel members that responded with a model of another family than their lane's,
// because the user configured the CLI that way. It is safe for concurrent use.
type actualFamilies struct {
	mu    sync.Mutex
	byKey map[string]string
}

func (a *actualFamilies) get(key string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byKey[key]
}

// claimFamily records the family of responder. It returns false if another lane has already claimed that family.
func (a *actualFamilies) claimFamily(responder effect.Lane) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for key, family := range a.byKey {
		if family == responder.Family && key != responder.Key {
			return false
		}
	}
	if a.byKey == nil {
		a.byKey = map[string]string{}
	}
	a.byKey[responder.Key] = responder.Family
	return true
}

// RestoreFamily records the actual family of responder for a replayed reply, as the original call did.
func (r *Router) RestoreFamily(request effect.Call, responder effect.Lane) {
	if slices.ContainsFunc(request.Lanes, func(member effect.Lane) bool {
		return member.IsPanelMember && member.Key == responder.Key && member.Family != responder.Family
	}) {
		r.actualFamilies.claimFamily(responder)
	}
}

// checkFamily returns a failure if target is a panel member and responder is not independent. A family other than
// the required one is accepted if no author or other member has it.
func (c *routedCall) checkFamily(target candidate, responder effect.Lane) *lanes.Failure {
	excluded := c.request.ExcludedFamilies
	if target.requiredFamily == "" || responder.Family == target.requiredFamily {
		return nil
	}
	isIndependent := responder.Family != "" && len(excluded) > 0 && !slices.Contains(excluded, responder.Family)
	if isIndependent && c.router.actualFamilies.claimFamily(responder) {
		return nil
	}
	return &lanes.Failure{Kind: lanes.Failed, Permanent: true, Message: fmt.Sprintf(
		`selected for a panel as family %q, but model %q of family %q responded and may not be independent; correct the lane's "family" or "model"`,
		target.requiredFamily, responder.Model, responder.Family)}
}
