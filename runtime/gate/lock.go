package gate

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockPollInterval = 10 * time.Millisecond

// Scope is a directory of lock files through which processes detect that their commands overlap. The
// operating system releases the locks when a process exits.
type Scope string

func (s Scope) getPath(name string) string { return filepath.Join(string(s), "gate."+name) }

// Enter waits until no command has exclusive use of the scope, and registers a command. release unregisters
// it, and reports whether another command was registered at any time in between.
func (s Scope) Enter(ctx context.Context) (release func() (hasOverlapped bool), err error) {
	entry, err := s.acquire(ctx, "entry", (*flock.Flock).TryLockContext)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	probe := flock.New(s.getPath("running"))
	wasIdle, err := probe.TryLock()
	probe.Close()
	if err != nil {
		return nil, err
	}
	running, err := s.acquire(ctx, "running", (*flock.Flock).TryRLockContext)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	if err := os.WriteFile(s.getPath("latest"), []byte(token), 0o600); err != nil {
		running.Close()
		return nil, err
	}
	return func() bool {
		defer running.Close()
		latest, _ := os.ReadFile(s.getPath("latest")) // an unreadable file counts as an overlap
		return !wasIdle || string(latest) != token
	}, nil
}

// EnterExclusive waits until no command is registered in the scope, and blocks other commands until release
// is called.
func (s Scope) EnterExclusive(ctx context.Context) (release func(), err error) {
	running, err := s.acquire(ctx, "running", (*flock.Flock).TryLockContext)
	if err != nil {
		return nil, err
	}
	return func() { running.Close() }, nil
}

func (s Scope) acquire(ctx context.Context, name string, lock func(*flock.Flock, context.Context, time.Duration) (bool, error)) (*flock.Flock, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(s.getPath(name))
	if _, err := lock(file, ctx, lockPollInterval); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Scheduler runs the test commands of a checkout concurrently. If one fails while it overlaps with another,
// it is retried exclusively.
type Scheduler struct {
	// Checkout is the scope of one checkout's gates. Machine is the scope of all gates and builds, and causes a
	// retry only after a port conflict.
	Checkout, Machine Scope
	// OnRetry is called before waiting for an exclusive retry.
	OnRetry func()
}

// Run calls attempt once, or twice if it must be retried, and returns the last result.
func (s Scheduler) Run(ctx context.Context, attempt func() (Attempt, error)) (Attempt, error) {
	releaseCheckout, err := s.Checkout.Enter(ctx)
	if err != nil {
		return Attempt{}, err
	}
	result, hasMachineOverlap, err := s.runOnMachine(ctx, attempt)
	hasCheckoutOverlap := releaseCheckout()
	if err != nil || result.HasPassed() {
		return result, err
	}
	if hasCheckoutOverlap && !ShowsPortConflict(result.Command.Output) {
		return s.retryExclusively(ctx, s.Checkout, func() (Attempt, error) {
			result, _, err := s.runOnMachine(ctx, attempt)
			return result, err
		})
	}
	if hasMachineOverlap && ShowsPortConflict(result.Command.Output) {
		return s.retryExclusively(ctx, s.Machine, attempt)
	}
	return result, nil
}

func (s Scheduler) runOnMachine(ctx context.Context, attempt func() (Attempt, error)) (result Attempt, hasOverlapped bool, err error) {
	release, err := s.Machine.Enter(ctx)
	if err != nil {
		return result, false, err
	}
	result, err = attempt()
	return result, release(), err
}

func (s Scheduler) retryExclusively(ctx context.Context, scope Scope, attempt func() (Attempt, error)) (Attempt, error) {
	s.OnRetry()
	release, err := scope.EnterExclusive(ctx)
	if err != nil {
		return Attempt{}, err
	}
	defer release()
	return attempt()
}
