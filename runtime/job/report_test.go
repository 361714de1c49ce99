package job

import (
	"maps"
	"testing"
)

func TestReport_IsResumable(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		report   Report
		expected bool
	}{
		{Report{Status: Paused}, true},
		{Report{Status: Failed}, false},
		{Report{Status: Failed, ReplayableCallCount: 1}, true},
		{Report{Status: Cancelled}, false},
		{Report{Status: Cancelled, Patches: []string{"p"}}, true},
		{Report{Status: Done, Outcome: "inconclusive"}, false},
		{Report{Status: Done, Outcome: "inconclusive", HasGateError: true}, true},
	} {
		if actual := c.report.IsResumable(); actual != c.expected {
			t.Errorf("IsResumable = %t for %+v", actual, c.report)
		}
	}
}

func TestPauseError_ResumeOptionsCoverBlockedEffects(t *testing.T) {
	t.Parallel()
	pause := PauseError{Option: "max_calls", Limit: 10, Step: 1}
	for blockedCount, expected := range map[int]string{1: "20", 25: "35"} {
		if actual := pause.ResumeOptions(blockedCount); !maps.Equal(actual, map[string]string{"max_calls": expected}) {
			t.Errorf("ResumeOptions(%d) = %v, expected max_calls = %s", blockedCount, actual, expected)
		}
	}
}
