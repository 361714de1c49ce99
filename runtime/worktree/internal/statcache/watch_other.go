//go:build !linux

package statcache

// Watcher is not implemented on this system, so callers always scan.
type Watcher struct{}

// Watch returns nil.
func Watch(string, Listing) *Watcher { return nil }

// IsUnchanged returns false.
func (*Watcher) IsUnchanged() bool { return false }

// Close does nothing.
func (*Watcher) Close() {}
