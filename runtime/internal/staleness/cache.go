package staleness

import (
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

// hashDir returns the current fingerprint of target.Dir, or "" if the directory cannot be read.
func hashDir(ctx context.Context, target store.DirFingerprint) string {
	hash, _ := worktree.Fingerprint(ctx, target.Dir, target.Skipped)
	return hash
}

// Cache lets runs that start at the same time share one scan of a directory. Its zero value is ready.
type Cache struct{ entries sync.Map }

type cacheEntry struct {
	lock        *semaphore.Weighted // guards the other fields
	scanStarted time.Time
	hash        string
}

// hashDir returns a fingerprint whose scan started after this call, or "" if ctx ends first.
func (c *Cache) hashDir(ctx context.Context, target store.DirFingerprint) string {
	requested := time.Now()
	key := target.Dir + "\x00" + strings.Join(target.Skipped, "\x00")
	value, _ := c.entries.LoadOrStore(key, &cacheEntry{lock: semaphore.NewWeighted(1)})
	entry := value.(*cacheEntry)
	if entry.lock.Acquire(ctx, 1) != nil {
		return ""
	}
	defer entry.lock.Release(1)
	if entry.hash == "" || !entry.scanStarted.After(requested) {
		entry.scanStarted = time.Now()
		entry.hash = hashDir(ctx, target)
	}
	return entry.hash
}
