// Package idlepool keeps idle subprocesses for a short time, so that they can be reused without a
// restart.
package idlepool

import (
	"slices"
	"sync"
	"time"
)

// idleTimeout is short, so that an idle server keeps no subprocess.
const idleTimeout = 5 * time.Second

// Pool stores idle items, and closes each that is not retrieved within idleTimeout. Its zero value is
// an empty pool. It is safe for concurrent use.
type Pool[T interface{ Close() }] struct {
	mu      sync.Mutex
	entries []*entry[T] // the newest last
}

type entry[T any] struct {
	item   T
	expiry *time.Timer
}

// Put adds item to the pool and starts its idle timeout.
func (p *Pool[T]) Put(item T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := &entry[T]{item: item}
	e.expiry = time.AfterFunc(idleTimeout, func() {
		item.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.entries = slices.DeleteFunc(p.entries, func(other *entry[T]) bool { return other == e })
	})
	p.entries = append(p.entries, e)
}

// Get removes and returns the most recently added item. ok is false if the pool is empty.
func (p *Pool[T]) Get() (item T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.entries) > 0 {
		e := p.entries[len(p.entries)-1]
		p.entries = p.entries[:len(p.entries)-1]
		if e.expiry.Stop() {
			return e.item, true
		}
	}
	return item, false
}

// Close closes all idle items concurrently, and waits for them.
func (p *Pool[T]) Close() {
	var waitGroup sync.WaitGroup
	for item, ok := p.Get(); ok; item, ok = p.Get() {
		waitGroup.Go(item.Close)
	}
	waitGroup.Wait()
}
