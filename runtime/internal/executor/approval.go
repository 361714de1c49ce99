package executor

import (
	"context"
	"sync"

	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/job"
)

// approver asks the user yes-or-no questions, one at a time.
type approver struct {
	journal *journal.Journal
	ask     job.AskFunc // nil if no user is available

	mu         sync.Mutex
	unanswered []job.Question
}

// askUser returns the user's answer to question. If no user answers, it returns a
// job.PauseError, and "runs approve" later stores the answer under key.
func (a *approver) askUser(ctx context.Context, key journal.EntryKey, question string) (yes bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	err = job.ErrNoUser
	if a.ask != nil {
		yes, err = a.ask(ctx, question)
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if err != nil {
		a.unanswered = append(a.unanswered, job.Question{Key: key.Hash, Ordinal: key.Ordinal, Text: question})
		return false, job.PauseError{Reason: "the run is waiting for the user's approval"}
	}
	return yes, nil
}

// askOnce returns the answer that is journaled under key, or asks the user and journals the
// answer. Unless isFinal is true, a journaled answer is ignored once an earlier result has changed.
func (a *approver) askOnce(ctx context.Context, key journal.EntryKey, question string, isFinal bool) (bool, error) {
	if entry, exists := a.journal.Find(key); exists && (isFinal || a.journal.IsApprovalCurrent(entry)) {
		record, err := a.journal.Read(entry)
		return record.Result.Bool, err
	}
	yes, err := a.askUser(ctx, key, question)
	if err != nil {
		return false, err
	}
	return yes, a.journal.AddApproval(key, question, yes)
}
