package worktree

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// treeDir reads, writes and scans the files of a tree, without following symlinks out of it.
// The components of a Tree share one.
type treeDir struct {
	root string
	slot slotDir

	listing         statcache.Listing // the entries at the last saveListing
	totalBytes      int64             // the size of the tree at the last scan
	watcher         *statcache.Watcher
	partialScanTime time.Time // the time of scanIdleTree, if that skipped the files in unchanged directories
}

// scanFiles lists every entry of the tree. Directories that are unchanged since before are not read again.
func (d *treeDir) scanFiles(before statcache.Listing) (statcache.Listing, error) {
	return d.runScan(statcache.Scan{Previous: before})
}

// runScan runs scan on the whole tree, restores missing owner permissions, and updates totalBytes.
func (d *treeDir) runScan(scan statcache.Scan) (statcache.Listing, error) {
	scan.Root, scan.StartPaths, scan.FixPermissions = d.root, []string{""}, true
	info, err := os.Lstat(d.root)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("cannot scan the worktree: its directory %s was removed or replaced", d.root)
	}
	if info.Mode()&0o700 != 0o700 {
		if err := os.Chmod(d.root, info.Mode()|0o700); err != nil {
			return nil, err
		}
	}
	current, err := scan.Run()
	if err != nil {
		return nil, err
	}
	d.totalBytes = current.TotalBytes()
	return current, nil
}

// saveListing saves current as the tree's listing, and waits until the file system's clock has passed the
// newest ctime in it. Every later write then produces a different ctime, and is detected.
func (d *treeDir) saveListing(current statcache.Listing) error {
	d.listing = current
	// The file "clock" is rewritten to read the file system's time from its ctime.
	var newestTime, startTime int64
	for _, entry := range current {
		newestTime = max(newestTime, entry.Changed)
	}
	for {
		if err := os.WriteFile(d.slot.join("clock"), []byte{0}, 0o600); err != nil {
			return err
		}
		clock, err := statcache.Stat(string(d.slot), []string{"clock"})
		if err != nil || len(clock) == 0 {
			return err
		}
		if startTime == 0 {
			startTime = clock[0].Changed
		}
		if clock[0].Changed > min(newestTime, startTime) { // newestTime is in the future if the clock was set back
			return nil
		}
		time.Sleep(500 * time.Microsecond)
	}
}

// rescanReplaced scans the tree and saves the listing, after changes by this package or by git that State
// already includes. Those replace files and never modify one in place, so only changed directories are
// read.
func (d *treeDir) rescanReplaced(before statcache.Listing) error {
	current, err := d.runScan(statcache.Scan{Previous: before, SkipUnchangedDirs: true})
	if err != nil {
		return err
	}
	return d.saveListing(current)
}

// revertChanges deletes the entries of current that are new or changed since before, except the changed
// files for which shouldKeep is true, and restores the modes of directories. It returns the entries of
// before that are then missing.
func (d *treeDir) revertChanges(before, current statcache.Listing, shouldKeep func(path string) bool) (missing statcache.Listing, err error) {
	changed, removed := statcache.Compare(before, current)
	pathsToRestore := pathSet{}
	var rootsToRemove []string
	for _, entry := range changed {
		old, existed := before.Find(entry.Path)
		switch {
		case old.Mode.IsDir() && entry.Mode.IsDir():
			fullPath := filepath.Join(d.root, entry.Path)
			removeExtendedAttributes(fullPath)
			if err := os.Chmod(fullPath, old.Mode); err != nil {
				return nil, err
			}
		case existed && old.IsFile() && entry.IsFile() && shouldKeep(entry.Path):
		default:
			if !pathsToRestore.containsPathOrAncestor(entry.Path) {
				rootsToRemove = append(rootsToRemove, entry.Path)
			}
			pathsToRestore[entry.Path] = true
		}
	}
	for _, entry := range removed {
		pathsToRestore[entry.Path] = true
	}
	return before.Filter(func(entry statcache.Entry) bool { return pathsToRestore[entry.Path] }), d.removePaths(rootsToRemove)
}

// openFile opens the regular file at path, relative to the root. With os.O_CREATE it also creates the
// parent directories.
func (d *treeDir) openFile(path string, flag int) (*os.File, error) {
	root, err := os.OpenRoot(d.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if flag&os.O_CREATE != 0 {
		if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
	}
	file, _, err := openRegularFile(root, path, flag)
	return file, err
}

// openRegularFile opens path below root, and fails unless it is a regular file.
func openRegularFile(root *os.Root, path string, flag int) (file *os.File, size int64, err error) {
	file, err = root.OpenFile(path, flag|syscall.O_NONBLOCK, 0o666) // opening a named pipe would block
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	return file, info.Size(), nil
}

func (d *treeDir) writeFile(path string, data []byte) error {
	file, err := d.openFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}

// readFile reads the first entry.Size bytes of the file, which was its size when it was scanned.
func (d *treeDir) readFile(entry statcache.Entry) ([]byte, error) {
	file, err := d.openFile(entry.Path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, entry.Size)
	_, err = io.ReadFull(file, data)
	return data, err
}

// removePaths deletes paths recursively. It never follows a symlink.
func (d *treeDir) removePaths(paths []string) error {
	existing, err := statcache.Stat(d.root, paths)
	if err != nil {
		return err
	}
	for _, entry := range existing {
		if err := os.RemoveAll(filepath.Join(d.root, entry.Path)); err != nil {
			return err
		}
	}
	return nil
}

// rescan scans every file and saves the listing, after changes by this package that State already includes.
func (d *treeDir) rescan() error {
	current, err := d.scanFiles(d.listing)
	if err != nil {
		return err
	}
	return d.saveListing(current)
}

// restoreFile writes data to the path of entry, with the mode and mtime of entry.
func (d *treeDir) restoreFile(entry statcache.Entry, data []byte) error {
	fullPath := filepath.Join(d.root, entry.Path)
	if err := os.WriteFile(fullPath, data, entry.Mode.Perm()); err != nil {
		return err
	}
	return os.Chtimes(fullPath, time.Time{}, time.Unix(0, entry.Modified))
}

// removeNamedPipes deletes the special files in changed whose name starts with .git. Git would open such a
// named pipe and block forever.
func (d *treeDir) removeNamedPipes(changed statcache.Listing) error {
	return d.removePaths(changed.Filter(isSpecialGitFile).Paths())
}
