package history

import (
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startTestRun returns a store in which run_abc is running, but not locked.
func startTestRun(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.TempDir())
	requireNoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	requireNoError(t, s.BeginRun("run_abc", "test", "/", []byte{0}))
	return s
}

func endTestRun(t *testing.T, s *store.Store, report job.Report) Run {
	t.Helper()
	encoded, err := effect.Marshal(report)
	requireNoError(t, err)
	requireNoError(t, s.EndRun("run_abc", string(report.Status), report.Outcome, 0, encoded))
	run, err := Find(s, "run_abc")
	requireNoError(t, err)
	return run
}

func TestFind_ReportsUnlockedRunAsInterrupted(t *testing.T) {
	t.Parallel()
	s := startTestRun(t)
	if run, err := Find(s, "run_abc"); err != nil || run.Status != job.Interrupted {
		t.Errorf("without a lock: %+v, %v", run, err)
	}
	lock, err := s.LockRun("run_abc")
	requireNoError(t, err)
	defer lock.Release()
	if run, err := Find(s, "run_abc"); err != nil || run.Status != job.Running {
		t.Errorf("with a lock: %+v, %v", run, err)
	}
	if _, err := Find(s, "run_abd"); err == nil || !strings.Contains(err.Error(), "run_abc") {
		t.Errorf("error for a misspelled ID = %v, expected a suggestion", err)
	}
}

func TestArchiveResult_KeepsEachDistinctResultOnce(t *testing.T) {
	t.Parallel()
	s := startTestRun(t)
	var run Run
	for _, text := range []string{"first", "first", "second"} {
		run = endTestRun(t, s, job.Report{Status: job.Done, Text: text})
		_, err := run.ArchiveResult()
		requireNoError(t, err)
	}
	results, err := run.ListEarlierResults()
	if err != nil || len(results) != 2 || results[0].Report.Text != "first" || results[1].Report.Text != "second" {
		t.Errorf("results = %+v, %v", results, err)
	}
}

func TestFindApplyObjection_RequiresAcceptedResult(t *testing.T) {
	t.Parallel()
	const result = `{"diff":{"path":"/p"}}`
	for name, c := range map[string]struct {
		report       job.Report
		info         patches.Info
		hasObjection bool
	}{
		"approved":                {report: job.Report{Status: job.Done, Outcome: "approved", Result: result}},
		"rejected":                {report: job.Report{Status: job.Done, Outcome: "rejected", Result: result}, hasObjection: true},
		"cancelled":               {report: job.Report{Status: job.Cancelled}, hasObjection: true},
		"unfinished build":        {job.Report{Status: job.Done, Result: result}, patches.Info{IsUnfinished: true}, true},
		"unreturned, failed gate": {job.Report{Status: job.Done, Outcome: "approved"}, patches.Info{FailsGate: true}, true},
	} {
		objection, err := endTestRun(t, startTestRun(t), c.report).FindApplyObjection(patches.Patch{Path: "/p", Info: c.info})
		if err != nil || (objection != "") != c.hasObjection {
			t.Errorf("%s: objection = %q, %v", name, objection, err)
		}
	}
}
