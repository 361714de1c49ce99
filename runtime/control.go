package runtime

import (
	"context"
	"time"

	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
)

// FindRun returns the stored run that input names, as in history.ResolveID. It may belong to any process.
func (e *Engine) FindRun(input, workDir string) (history.Run, error) {
	s, err := e.Store()
	if err != nil {
		return history.Run{}, err
	}
	return history.Resolve(s, input, workDir)
}

// Wait is job.Job's Wait for the run id, which may belong to any process.
func (e *Engine) Wait(ctx context.Context, id string) (job.Report, error) {
	if live := e.getLiveRun(id); live != nil {
		return live.Wait(ctx), nil
	}
	for {
		stored, err := e.FindRun(id, "")
		if err != nil {
			return job.Report{}, err
		}
		if stored.Status == job.Interrupted { // its process may have been killed during this wait
			_ = e.recoverKilledBuilds(ctx) // the next Start retries, and reports the error
		}
		if stored.Status != job.Running || ctx.Err() != nil {
			return stored.LoadReport()
		}
		select {
		case <-ctx.Done():
		case <-time.After(job.PollInterval):
		}
	}
}

// LoadProgress returns the recent activity of the run id, or nil if it is not running.
func (e *Engine) LoadProgress(ctx context.Context, id string) *job.Progress {
	stored, err := e.FindRun(id, "")
	if err != nil || stored.Status != job.Running {
		return nil
	}
	return stored.LoadProgress(ctx, e.dirs.State)
}

// Cancel requests the cancellation of stored, and does not wait for it to end. It has no effect on a run that has ended.
func (e *Engine) Cancel(stored history.Run) error {
	if live := e.getLiveRun(stored.ID); live != nil {
		live.cancel(job.ErrCancelled)
		return nil
	}
	switch stored.Status {
	case job.Running:
		s, err := e.Store()
		if err != nil {
			return err
		}
		return s.RequestCancel(stored.ID)
	case job.Paused, job.Interrupted:
		return stored.MarkCancelled()
	}
	return nil
}

// getLiveRun returns the run id if this engine is executing it, and otherwise nil.
func (e *Engine) getLiveRun(id string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.liveRuns[id]
}

func (e *Engine) addLiveRun(r *run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.liveRuns[r.id] = r
}

func (e *Engine) removeLiveRun(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.liveRuns, id)
}
