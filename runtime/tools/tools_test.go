package tools

import (
	"context"
	"testing"
	"time"

	"cli-bridge/runtime"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// The server waits a second time for a job that is still running, as job_result may be.
func TestLazyJob_ExecutesOnce(t *testing.T) {
	t.Parallel()
	var executionCount int
	started, err := newTool("", func(context.Context, runtime.ToolCall) (job.Report, error) {
		executionCount++
		return job.Report{Status: job.Running}, nil
	}).Start(t.Context(), runtime.ToolCall{})
	if err != nil {
		t.Fatal(err)
	}
	started.Wait(t.Context())
	if second := started.Wait(t.Context()); second.Status != job.Running || executionCount != 1 {
		t.Errorf("second report = %+v after %d executions, expected the first report and 1", second, executionCount)
	}
}

func TestParseSince_AcceptsDurationsAndDays(t *testing.T) {
	t.Parallel()
	for input, expected := range map[string]time.Duration{"90m": 90 * time.Minute, "1.5d": 36 * time.Hour} {
		since, err := parseSince(input)
		if actual := time.Since(since).Round(time.Minute); err != nil || actual != expected {
			t.Errorf("parseSince(%q) is %v ago, %v; expected %v", input, actual, err, expected)
		}
	}
	for _, input := range []string{"-1h", "7", "xd"} {
		if _, err := parseSince(input); err == nil {
			t.Errorf("parseSince(%q) succeeded", input)
		}
	}
}

func TestLaneHistory_CountsConsecutiveFailures(t *testing.T) {
	t.Parallel()
	var history laneHistory
	history.addRecentCalls([]store.FinishedCall{{Failure: "timeout"}, {Failure: "limit"}, {Failure: "timeout"}, {}, {Failure: "failed"}})
	if history.ConsecutiveFailures != 3 || history.ConsecutiveTimeouts != 1 || history.LastKind != "timeout" {
		t.Errorf("history = %+v, expected 3 failures and 1 timeout", history)
	}
}
