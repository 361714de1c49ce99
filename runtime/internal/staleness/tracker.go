// Package staleness detects that a checkout has changed since a replayed lane call read it.
package staleness

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

// fingerprintTimeout is how long a scan may continue after its run has ended. If a
// fingerprint is missing, a resume treats the directory as changed.
const fingerprintTimeout = time.Second

// Options configure a Tracker.
type Options struct {
	Store *store.Store
	RunID string
	// ExcludedPaths do not affect a fingerprint: the state directory and the script's own files.
	ExcludedPaths []string
	Cache         *Cache
	// Background tracks the scanning goroutines, which may outlive the run.
	Background *sync.WaitGroup
	// IsDisabled makes the tracker record nothing, and never report a run as stale.
	IsDisabled bool
}

// Tracker records and checks the directory fingerprints of one execution.
type Tracker struct {
	options Options
	started time.Time
	isStale atomic.Bool
	// scanLock is read-locked by each running scan.
	scanLock sync.RWMutex

	mu          sync.Mutex
	cancelByDir map[string]context.CancelFunc // of each scan that RecordFingerprint started

	// Only CheckFingerprint uses these.
	stored    []store.DirFingerprint
	isChecked []bool // by index in stored; nil until stored is loaded
}

// NewTracker returns the tracker of an execution that starts now.
func NewTracker(options Options) *Tracker {
	return &Tracker{options: options, started: time.Now(), cancelByDir: map[string]context.CancelFunc{}}
}

// IsStale reports whether CheckFingerprint has found a changed directory.
func (t *Tracker) IsStale() bool { return t.isStale.Load() }

func (t *Tracker) isIgnored(dir string) bool {
	return t.options.IsDisabled || worktree.IsHomeOrRoot(dir)
}

// RecordFingerprint stores the fingerprint of dir, which a lane is about to read. It scans each
// directory once, in the background, so that the call is not delayed. It is safe for concurrent use.
func (t *Tracker) RecordFingerprint(dir string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancelByDir[dir] != nil || t.isIgnored(dir) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.cancelByDir[dir] = cancel
	target := store.DirFingerprint{Dir: dir, Since: t.started, Skipped: fsutil.RealPaths(t.options.ExcludedPaths)}
	t.scanLock.RLock()
	t.options.Background.Go(func() {
		defer t.scanLock.RUnlock()
		defer cancel()
		target.Fingerprint = t.options.Cache.hashDir(ctx, target)
		if ctx.Err() == nil {
			_ = t.options.Store.SaveFingerprint(t.options.RunID, target) // on failure, a resume is stale
		}
	})
}

// Flush cancels the running scans after fingerprintTimeout. If shouldWait is true, it blocks until they end.
func (t *Tracker) Flush(shouldWait bool) {
	t.mu.Lock()
	for _, cancel := range t.cancelByDir {
		time.AfterFunc(fingerprintTimeout, cancel)
	}
	t.mu.Unlock()
	if shouldWait {
		t.scanLock.Lock()
		defer t.scanLock.Unlock()
	}
}

// WithFingerprintRefresh calls changeCheckout, and then updates each fingerprint that matched before
// the call. The run's own changes therefore do not make it stale, but earlier changes by others do.
func (t *Tracker) WithFingerprintRefresh(ctx context.Context, changeCheckout func()) {
	t.scanLock.Lock()
	defer t.scanLock.Unlock()
	stored, _ := t.options.Store.Fingerprints(t.options.RunID) // on failure, a resume is stale
	matching := slices.DeleteFunc(stored, func(target store.DirFingerprint) bool { return hashDir(ctx, target) != target.Fingerprint })
	changeCheckout()
	for _, target := range matching {
		target.Fingerprint = hashDir(context.WithoutCancel(ctx), target)
		_ = t.options.Store.SaveFingerprint(t.options.RunID, target)
	}
}

// CheckFingerprint marks the run as stale if dir has changed since a call that started
// at callTime read it. It must not be called concurrently with itself.
func (t *Tracker) CheckFingerprint(ctx context.Context, dir string, callTime time.Time) {
	if t.IsStale() || t.isIgnored(dir) {
		return
	}
	if t.isChecked == nil {
		t.stored, _ = t.options.Store.Fingerprints(t.options.RunID) // on failure, the run is stale
		t.isChecked = make([]bool, len(t.stored))
	}
	index := slices.IndexFunc(t.stored, func(target store.DirFingerprint) bool { return target.Dir == dir && !target.Since.After(callTime) })
	if index < 0 {
		t.isStale.Store(true)
		return
	}
	if !t.isChecked[index] {
		t.isChecked[index] = true
		target := t.stored[index]
		t.isStale.Store(target.Fingerprint == "" || hashDir(ctx, target) != target.Fingerprint)
	}
}

// DowngradeIfStale sets report.Stale and, if it is true, changes the outcome "approved" to "inconclusive".
func (t *Tracker) DowngradeIfStale(report job.Report) job.Report {
	report.Stale = t.IsStale()
	if report.Stale {
		return report.WithoutApproval()
	}
	return report
}
