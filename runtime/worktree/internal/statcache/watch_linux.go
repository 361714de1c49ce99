package statcache

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Watcher detects writes in a set of directories, through inotify. It misses only a write through a hard
// link outside them. A nil Watcher is valid, and never reports unchanged.
type Watcher struct{ fd int }

const changeEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | // IN_CLOSE_WRITE covers mmap
	unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// Watch watches the directories of listing under root. It returns nil if they need more than a sixteenth of
// the user's inotify watches, or if inotify fails.
func Watch(root string, listing Listing) *Watcher {
	dirs := listing.Dirs()
	// The user's editor and build tools share this limit.
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if maxWatches, _ := strconv.Atoi(strings.TrimSpace(string(text))); len(dirs) > maxWatches/16 {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	w := &Watcher{fd}
	for _, dir := range dirs {
		if _, err := unix.InotifyAddWatch(fd, filepath.Join(root, dir.Path), changeEvents|unix.IN_ONESHOT|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW); err != nil {
			w.Close()
			return nil
		}
	}
	return w
}

// IsUnchanged reports whether no event has occurred since Watch.
func (w *Watcher) IsUnchanged() bool {
	if w == nil {
		return false
	}
	queued, err := unix.IoctlGetUint32(w.fd, unix.TIOCINQ) // events are never read, so the queue stays non-empty
	return err == nil && queued == 0
}

// Close releases the watches in the background, because that takes milliseconds. It must be the last call.
func (w *Watcher) Close() {
	if w != nil {
		go func() { _ = unix.Close(w.fd) }()
	}
}
