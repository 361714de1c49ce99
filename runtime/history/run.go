// Package history reads the stored runs of any process.
package history

import (
	"fmt"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
)

// Run is a stored run, as it was when it was read.
type Run struct {
	ID      string
	Tool    string
	Dir     string
	Status  job.Status
	Outcome string
	Started time.Time
	Elapsed time.Duration

	store *store.Store
}

// NewRun returns the run of a row in s, with the status that the row contains.
func NewRun(s *store.Store, row store.Run) Run {
	return Run{
		ID: row.ID, Tool: row.Tool, Dir: row.Dir, Status: job.Status(row.Status), Outcome: row.Outcome,
		Started: row.Started, Elapsed: time.Duration(row.ElapsedMS) * time.Millisecond, store: s,
	}
}

// resolveStatus is NewRun, except that a running run whose process has died is Interrupted.
func resolveStatus(s *store.Store, row store.Run) (Run, error) {
	if job.Status(row.Status) != job.Running || s.IsRunLocked(row.ID) {
		return NewRun(s, row), nil
	}
	// The run may have ended since row was read. It stores its status before it releases its lock.
	row, err := s.Run(row.ID)
	run := NewRun(s, row)
	if run.Status == job.Running {
		run.Status = job.Interrupted
	}
	return run, err
}

// FormatStatus returns the status, followed by the outcome if there is one.
func (r Run) FormatStatus() string {
	return job.Report{Status: r.Status, Outcome: r.Outcome}.FormatStatus()
}

// LoadReport returns the run's report. For a run that did not finish, Patches lists its unapplied patches.
func (r Run) LoadReport() (report job.Report, err error) {
	if r.Status == job.Running {
		return job.Report{RunID: r.ID, Status: job.Running}, nil
	}
	encoded, err := r.store.Report(r.ID)
	if err != nil {
		return report, err
	}
	if encoded != nil {
		if err := effect.Unmarshal(encoded, &report); err != nil {
			return report, err
		}
	}
	if report.Status != r.Status { // no report is stored, or it belongs to an earlier execution
		invocation, _ := r.LoadInvocation() // on failure, a resume reports the error
		report = job.Report{RunID: r.ID, Status: r.Status, Error: "the run's process exited before the run finished", IsDryRun: invocation.Dry}
	}
	if report.Status != job.Done {
		results, _ := r.ListEarlierResults() // on failure, their patches are listed too
		report.Patches, err = patches.ListUnapplied(r.store, r.ID, results.PatchPaths())
	}
	return report, err
}

// ListPendingInstructions returns the steering instructions that the stopped run may not have completed: those that
// it did not read if it is Done, and otherwise all of them.
func (r Run) ListPendingInstructions() (texts []string, err error) {
	if r.Status == job.Done {
		report, err := r.LoadReport()
		return report.UnreadInstructions, err
	}
	instructions, err := r.store.Instructions(r.ID, 0)
	for _, instruction := range instructions {
		texts = append(texts, instruction.Text)
	}
	return texts, err
}

// MarkCancelled sets the status of a paused or interrupted run to Cancelled.
func (r Run) MarkCancelled() error {
	lock, err := r.store.LockRun(r.ID)
	if err != nil {
		return fmt.Errorf("cannot cancel %s, because another process has resumed it: %w", r.ID, err)
	}
	defer lock.Release()
	report, err := effect.Marshal(job.Report{RunID: r.ID, Status: job.Cancelled, Error: "the run was cancelled"})
	if err != nil {
		return err
	}
	return r.store.EndRun(r.ID, string(job.Cancelled), "", r.Elapsed, report)
}
