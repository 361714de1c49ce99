// Package conversation keeps the history of multi-turn lane calls, and builds the prompts that continue them.
package conversation

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// Set contains the conversations that one execution uses. It is safe for concurrent use.
type Set struct {
	store       *store.Store
	runID       string
	isEphemeral bool

	mu        sync.Mutex
	lockByID  map[string]*semaphore.Weighted
	turnsByID map[string][]journal.Turn // those that this execution added or replayed
}

// NewSet returns an empty set. If isEphemeral is true, it does not write turns to the store.
func NewSet(s *store.Store, runID string, isEphemeral bool) *Set {
	return &Set{store: s, runID: runID, isEphemeral: isEphemeral, lockByID: map[string]*semaphore.Weighted{}, turnsByID: map[string][]journal.Turn{}}
}

// ResolveID validates the conversation argument of ask. For "new", it returns a random ID.
func ResolveID(input string) (string, error) {
	if input == "new" {
		return job.NewID("", 4), nil
	}
	if err := effect.ValidateConversationID(input); err != nil {
		return "", err
	}
	return input, nil
}

// Lock blocks until no other call of this execution uses the conversation id.
func (s *Set) Lock(ctx context.Context, id string) (unlock func(), err error) {
	s.mu.Lock()
	if s.lockByID[id] == nil {
		s.lockByID[id] = semaphore.NewWeighted(1)
	}
	lock := s.lockByID[id]
	s.mu.Unlock()
	if lock.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { lock.Release(1) }, nil
}

func (s *Set) listOwnTurns(id string) []journal.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.turnsByID[id])
}

// Digest identifies the turns that this execution has added to the conversation id, or is "" if there are none.
func (s *Set) Digest(id string) string {
	turns := s.listOwnTurns(id)
	if len(turns) == 0 {
		return ""
	}
	return turns[len(turns)-1].UID // the journal key of that turn included the previous digest
}

// ListTurns returns the turns that precede this run's first, followed by those of this execution.
// Turns stored by earlier executions are excluded unless they were replayed, because the script may
// have changed. The last turn has a Session only if the store contains no later turn.
func (s *Set) ListTurns(id string) ([]journal.Turn, error) {
	storedTurns, err := s.store.Turns(id)
	if err != nil {
		return nil, err
	}
	var turns []journal.Turn
	for _, stored := range storedTurns {
		if stored.RunID == s.runID {
			break
		}
		turn := journal.Turn{UID: stored.UID, Lane: effect.Lane{Key: stored.Lane}, Prompt: stored.Prompt, Answer: stored.Answer, Dir: stored.Dir}
		if err := effect.Unmarshal(stored.Session, &turn.Session); err != nil {
			return nil, err
		}
		turns = append(turns, turn)
	}
	turns = append(turns, s.listOwnTurns(id)...)
	if len(turns) == 0 {
		return nil, nil
	}
	last := &turns[len(turns)-1]
	if len(storedTurns) == 0 || storedTurns[len(storedTurns)-1].UID != last.UID {
		last.Session = lanes.Session{}
	}
	return turns, nil
}

// AddTurn appends turn to the conversation id.
func (s *Set) AddTurn(id string, turn journal.Turn) error {
	s.mu.Lock()
	s.turnsByID[id] = append(s.turnsByID[id], turn)
	s.mu.Unlock()
	if s.isEphemeral {
		return nil
	}
	session, err := effect.Marshal(turn.Session)
	if err != nil {
		return err
	}
	return s.store.AddTurn(id, store.Turn{
		UID: turn.UID, RunID: s.runID, Lane: turn.Lane.Key, Dir: turn.Dir, Session: session, Prompt: turn.Prompt, Answer: turn.Answer,
	})
}
