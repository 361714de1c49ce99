package subprocess

import (
	"context"
	"slices"
	"sync"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/supervisor"
)

const (
	// maxCallsPerProcess replaces a process periodically, because some never free a session.
	maxCallsPerProcess = 200
	// backoffDuration is how long calls start cold after a warm start has failed.
	backoffDuration = 10 * time.Minute
	// memoryCheckDelay keeps the memory check, which reads all of /proc, from delaying a call.
	memoryCheckDelay = time.Second
)

// warmPool contains the warm processes of all lanes. Its zero value is ready.
type warmPool struct {
	mu          sync.Mutex
	workers     []*worker       // those that can serve a call, the least recently used first
	wasAsked    map[string]bool // by lane key
	backoffs    []backoff
	memoryTimer *time.Timer // nil unless a memory check is scheduled
	goroutines  sync.WaitGroup
}

// backoff disables warm starts for key until a deadline.
type backoff struct {
	key   poolKey
	until time.Time
}

// shouldUseWarm records an ask on laneKey, and reports whether more asks are likely enough
// to justify a server, which starts more slowly than a single call does.
func (p *warmPool) shouldUseWarm(laneKey string, options lanes.WarmPoolOptions) bool {
	if options.Dir == "" || options.Processes == 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wasAsked == nil {
		p.wasAsked = map[string]bool{}
	}
	isRepeated := p.wasAsked[laneKey]
	p.wasAsked[laneKey] = true
	return isRepeated || options.Eager
}

// acquire returns a worker for a call with key, or nil if the call must start cold. It calls run in a
// goroutine for each worker that it creates. The caller must release or discard the result.
func (p *warmPool) acquire(key poolKey, options lanes.WarmPoolOptions, run func(*worker)) (w *worker, wasRunning bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range slices.Clone(p.workers) {
		if key.supersedes(w.key) || w.hasExited() {
			p.evict(w)
		}
	}
	for _, candidate := range p.workers {
		if candidate.key.commandHash == key.commandHash && (key.isShared || candidate.activeCalls == 0) {
			w, wasRunning = candidate, true
		}
	}
	if w == nil && !key.isSingleUse {
		w = p.startWorker(key, options, run)
	}
	if w != nil {
		w.idleTimer.Stop()
		w.activeCalls++
		w.totalCalls++
		if key.isSingleUse || w.totalCalls == maxCallsPerProcess {
			p.evict(w)
		}
	}
	if key.isSingleUse { // the next process starts while the model works on this call
		p.startWorker(key, options, run)
	}
	return w, wasRunning
}

// startWorker adds a worker, and evicts an idle one if the pool is full. It returns nil if
// key is in backoff or every worker is busy. The caller holds mu.
func (p *warmPool) startWorker(key poolKey, options lanes.WarmPoolOptions, run func(*worker)) *worker {
	p.backoffs = slices.DeleteFunc(p.backoffs, func(b backoff) bool { return time.Now().After(b.until) || key.supersedes(b.key) })
	if slices.ContainsFunc(p.backoffs, func(b backoff) bool { return b.key.commandHash == key.commandHash }) {
		return nil
	}
	for len(p.workers) >= options.Processes {
		i := slices.IndexFunc(p.workers, func(w *worker) bool { return w.activeCalls == 0 })
		if i < 0 {
			return nil
		}
		p.evict(p.workers[i])
	}
	w := &worker{key: key, stdin: newStdinQueue(), ready: make(chan struct{}), exited: make(chan struct{}), cleanedUp: make(chan struct{})}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.idleTimer = time.AfterFunc(options.IdleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.evict(w)
	})
	p.workers = append(p.workers, w)
	p.goroutines.Go(func() { run(w) })
	p.scheduleMemoryCheck(options)
	return w
}

// evict removes w from the pool, and stops it if it has no active call. The caller holds mu.
func (p *warmPool) evict(w *worker) {
	w.idleTimer.Stop()
	p.remove(w)
	if w.activeCalls == 0 {
		w.cancel()
	}
}

func (p *warmPool) remove(w *worker) (wasInPool bool) {
	oldCount := len(p.workers)
	p.workers = slices.DeleteFunc(p.workers, func(other *worker) bool { return other == w })
	return len(p.workers) < oldCount
}

// release ends a call on w, which becomes the most recently used worker unless it isObsolete or was evicted.
func (p *warmPool) release(w *worker, options lanes.WarmPoolOptions, isObsolete bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.activeCalls--
	wasInPool := p.remove(w)
	if !wasInPool || isObsolete {
		p.evict(w)
		return
	}
	p.workers = append(p.workers, w)
	if w.activeCalls == 0 {
		w.idleTimer.Reset(options.IdleTimeout)
	}
	p.scheduleMemoryCheck(options)
}

// discard ends a call on w, and stops w, which may still be working on that call. It waits until
// the temporary directory is gone, because no supervisor removes it once the process has exited.
func (p *warmPool) discard(w *worker) {
	p.mu.Lock()
	w.activeCalls--
	p.evict(w)
	p.mu.Unlock()
	w.cancel()
	<-w.cleanedUp
}

// startBackoff disables warm starts for key during backoffDuration, after one has failed,
// as it does on a CLI version without the server mode.
func (p *warmPool) startBackoff(key poolKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backoffs = append(p.backoffs, backoff{key, time.Now().Add(backoffDuration)})
}

func (p *warmPool) scheduleMemoryCheck(options lanes.WarmPoolOptions) {
	if p.memoryTimer == nil {
		p.memoryTimer = time.AfterFunc(memoryCheckDelay, func() { p.enforceMemoryLimit(options.MemoryMB << 20) })
	}
}

// enforceMemoryLimit keeps the most recently used workers that fit in availableBytes, and evicts the rest.
func (p *warmPool) enforceMemoryLimit(availableBytes int) {
	p.mu.Lock()
	workers := slices.Clone(p.workers)
	p.memoryTimer = nil
	p.mu.Unlock()
	for _, w := range slices.Backward(workers) {
		pid := int(w.supervisorPID.Load())
		if pid == 0 { // not started yet
			continue
		}
		if size := supervisor.MeasureTreeMemory(pid); size <= availableBytes {
			availableBytes -= size
			continue
		}
		p.mu.Lock()
		p.evict(w)
		p.mu.Unlock()
	}
}

// close evicts every worker, and waits until each has finished its calls and exited.
func (p *warmPool) close() {
	p.mu.Lock()
	for len(p.workers) > 0 {
		p.evict(p.workers[0])
	}
	if p.memoryTimer != nil {
		p.memoryTimer.Stop()
	}
	p.mu.Unlock()
	p.goroutines.Wait()
}
