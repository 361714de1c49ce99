package terminal

import (
	"strings"
	"testing"

	"cli-bridge/runtime/job"
)

func TestGetExitCode_MapsStatusAndOutcome(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		report   job.Report
		expected int
	}{
		{job.Report{Status: job.Done, Outcome: "approved"}, 0},
		{job.Report{Status: job.Running}, 0},
		{job.Report{Status: job.Failed, Outcome: "rejected"}, 1},
		{job.NewFailedReport(job.Usagef("invalid flag")), 2},
		{job.Report{Status: job.Done, Outcome: "rejected"}, 3},
		{job.Report{Status: job.Done, Outcome: "inconclusive"}, 4},
		{job.Report{Status: job.Paused}, 5},
		{job.Report{Status: job.Cancelled}, 130},
	} {
		if actual := getExitCode(test.report); actual != test.expected {
			t.Errorf("getExitCode(%+v) = %d, expected %d", test.report, actual, test.expected)
		}
	}
}

func TestFormatNextStep_NamesResumeOptionAsFlag(t *testing.T) {
	t.Parallel()
	report := job.Report{RunID: "run_1", Status: job.Paused, ResumeWith: map[string]string{"wait_for_limits": "true"}}
	if actual, expected := formatNextStep(report), "cli-bridge runs resume run_1 --wait-for-limits\n"; !strings.HasSuffix(actual, expected) {
		t.Errorf("formatNextStep = %q, expected the suffix %q", actual, expected)
	}
}
