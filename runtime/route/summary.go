package route

import (
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
)

// summarizeFailures combines the failure of each candidate, the exclusions and the earliest reset time into one
// failure. Its kind is that of the last failure that is not lanes.Missing.
func summarizeFailures(candidates []candidate, failures []*lanes.Failure, excluded exclusions) *effect.Failure {
	kind := lanes.Missing
	reset := earliestReset(failures)
	var attempted exclusions
	for i, failure := range failures {
		attempted.reasons = append(attempted.reasons, candidates[i].displayName()+": "+failure.Message)
		if failure.Kind != lanes.Missing {
			kind = failure.Kind
		}
	}
	summary := &effect.Failure{Kind: string(kind), Message: "no lane answered" + attempted.String() + excluded.String()}
	switch {
	case len(failures) == 1 && excluded.String() == "":
		summary.Message = attempted.reasons[0]
	case len(failures) == 0 && excluded.String() == "":
		summary.Message = "the list of lanes is empty"
	case !reset.IsZero():
		summary.Message += "\nThe earliest reset is at " + FormatResetTime(reset) + "."
	}
	if !reset.IsZero() {
		summary.RetryAfterS = max(1, time.Until(reset).Round(time.Second).Seconds())
	}
	return summary
}

func earliestReset(failures []*lanes.Failure) (reset time.Time) {
	for _, failure := range failures {
		if !failure.ResetAt.IsZero() && (reset.IsZero() || failure.ResetAt.Before(reset)) {
			reset = failure.ResetAt
		}
	}
	return reset
}
