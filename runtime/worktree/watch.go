package worktree

import (
	"fmt"
	"os"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Scanning every file dominates the cost of a large tree, so such a tree is watched while in use. If no
// write event occurs, UpdateState skips its scan, and the next AcquireTree scans only the directories.

// minWatchedFiles is the number of entries below which a scan is cheaper than a watch.
const minWatchedFiles = 4096

// startWatching starts to watch a large tree. The tree must match its slotManifest.
func (d *treeDir) startWatching() {
	if len(d.listing) >= minWatchedFiles {
		d.watcher = statcache.Watch(d.root, d.listing)
	}
}

// stopWatching closes the watcher. If it reported no event, it first creates the marker that scanIdleTree
// reads.
func (d *treeDir) stopWatching() {
	if d.watcher.IsUnchanged() {
		_ = os.WriteFile(d.slot.join(unmodifiedMarkerName), nil, 0o600) // without the marker, the next use scans every file
	}
	d.watcher.Close()
	d.watcher = nil
}

// scanIdleTree scans a tree that was idle. If its last use wrote nothing, only the files in changed
// directories are checked.
func (d *treeDir) scanIdleTree(before statcache.Listing) (statcache.Listing, error) {
	isUnmodified := pathExists(d.slot.join(unmodifiedMarkerName))
	if err := removeFiles(d.slot.join(unmodifiedMarkerName)); err != nil {
		return nil, err
	}
	if isUnmodified {
		d.partialScanTime = getModTime(string(d.slot)) // the current time, by the file system's clock
	}
	return d.runScan(statcache.Scan{Previous: before, SkipUnchangedDirs: isUnmodified})
}

// checkIdleEdits returns an error if a file in changed was edited in place while the tree was idle.
// scanIdleTree can miss such an edit, which must not enter the diff. Both compared times come from the file
// system's clock, so no margin is needed.
func (d *treeDir) checkIdleEdits(changed statcache.Listing) error {
	for _, entry := range changed {
		if old, _ := d.listing.Find(entry.Path); entry.IsFile() && old.Inode == entry.Inode && time.Unix(0, entry.Changed).Before(d.partialScanTime) {
			return fmt.Errorf("%s was edited in the pooled worktree %s while no run was using it; repeat the command to reset the worktree", entry.Path, d.root)
		}
	}
	return nil
}
