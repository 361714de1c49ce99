package history

import (
	"errors"
	"os"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// Details contain the stored data of a run, except for its steps. They are not redacted.
type Details struct {
	Run       Run
	Report    job.Report
	Script    string
	LaneUsage []store.LaneUsage
	Ballots   []store.Ballot
	Patches   []store.Patch
	Log       string
}

// LoadDetails reads the details of the run, which may still be running.
func (r Run) LoadDetails() (*Details, error) {
	report, reportErr := r.LoadReport()
	invocation, invocationErr := r.LoadInvocation()
	usage, usageErr := r.store.RunUsage(r.ID)
	ballots, ballotsErr := r.store.ListRunBallots(r.ID)
	listed, patchesErr := r.store.Patches(r.ID)
	log, _ := os.ReadFile(r.store.LogPath(r.ID)) // a run that was killed at its start has no log
	report.Mock = invocation.Mock
	return &Details{
		Run: r, Report: report, Script: invocation.Program.Sources[invocation.Program.Main],
		LaneUsage: usage, Ballots: ballots, Patches: listed, Log: string(log),
	}, errors.Join(reportErr, invocationErr, usageErr, ballotsErr, patchesErr)
}

// Step is a journaled effect with its result. It is not redacted.
type Step struct {
	Started, Ended time.Time
	Request        effect.Request
	Result         effect.Result
}

// VisitSteps calls visit for each step, in order of completion. It keeps only one step in memory.
func (r Run) VisitSteps(visit func(Step)) error {
	entries, err := r.store.Effects(r.ID)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		encodedRequest, encodedRecord, ended, err := r.store.LoadEffect(entry.ID)
		if err != nil {
			return err
		}
		if encodedRequest == nil { // only the position of a non-replayable effect is stored
			continue
		}
		var request effect.Request
		var record journal.Record
		if err := errors.Join(effect.Unmarshal(encodedRequest, &request), effect.Unmarshal(encodedRecord, &record)); err != nil {
			return err
		}
		visit(Step{Started: entry.Started, Ended: ended, Request: request, Result: record.Result})
	}
	return nil
}
