package store

import (
	"testing"
	"time"
)

// beginCall returns the ID of the call, or 0 if caps reject it.
func beginCall(t *testing.T, s *Store, call Call, caps DailyCaps) int64 {
	t.Helper()
	id, err := s.BeginCall(formatRunID(0), call, caps)
	requireNoError(t, err)
	return id
}

func TestBeginCall_EnforcesDailyCaps(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		caps       DailyCaps
		calls      []Call
		isAccepted []bool
	}{
		"calls are counted per lane": {
			DailyCaps{LaneCalls: 2}, []Call{{Lane: "a"}, {Lane: "a"}, {Lane: "a"}, {Lane: "b"}}, []bool{true, true, false, true},
		},
		"credits are summed over lanes, and a free call always passes": {
			DailyCaps{Credits: 5}, []Call{{Lane: "a", Credits: 3}, {Lane: "b", Credits: 3}, {Lane: "b", Credits: 2}, {Lane: "c"}}, []bool{true, false, true, true},
		},
		"mock calls are not counted": {
			DailyCaps{LaneCalls: 1}, []Call{{Lane: "a", Mock: true}, {Lane: "a"}, {Lane: "a"}}, []bool{true, true, false},
		},
		"calls before Since are not counted": {
			DailyCaps{Since: time.Now().Add(time.Hour), LaneCalls: 1}, []Call{{Lane: "a"}, {Lane: "a"}}, []bool{true, true},
		},
	} {
		s := openStore(t, t.TempDir())
		var isAccepted []bool
		for _, call := range c.calls {
			isAccepted = append(isAccepted, beginCall(t, s, call, c.caps) != 0)
		}
		assertEqual(t, name, isAccepted, c.isAccepted)
	}
}

func TestEndCall_ReleasesUnusedAllowance(t *testing.T) {
	t.Parallel()
	s := openStore(t, t.TempDir())
	call, caps := Call{Lane: "a", Credits: 4}, DailyCaps{LaneCalls: 2, Credits: 5}
	requireNoError(t, s.EndCall(beginCall(t, s, call, caps), "", "limit", Usage{InputTokens: 50, Estimated: true, Credits: 4}))
	requireNoError(t, s.EndCall(beginCall(t, s, call, caps), "model", "", Usage{InputTokens: 10, OutputTokens: 20, Credits: 1}))
	requireNoError(t, s.EndCall(beginCall(t, s, call, caps), "model", "limit", Usage{InputTokens: 5}))
	assertEqual(t, "ID of a third billed call", beginCall(t, s, call, caps), 0)

	usage, err := s.RunUsage(formatRunID(0))
	requireNoError(t, err)
	assertEqual(t, "RunUsage", usage, []LaneUsage{{"a", Usage{Calls: 2, InputTokens: 15, OutputTokens: 20, Credits: 1}}})
}
