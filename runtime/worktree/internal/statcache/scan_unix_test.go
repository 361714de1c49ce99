//go:build unix

package statcache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestDir returns a directory with the files a and dir/b, and a symlink to dir. The directories
// have an old mtime, so that a new entry changes it even within one timestamp tick.
func newTestDir(t *testing.T) string {
	root := t.TempDir()
	dir, oldTime := filepath.Join(root, "dir"), time.Unix(1000, 0)
	requireNoError(t, errors.Join(
		os.Mkdir(dir, 0o700), os.WriteFile(root+"/a", []byte("a"), 0o600), os.WriteFile(dir+"/b", []byte("bb"), 0o600),
		os.Symlink("dir", root+"/link"), os.Chtimes(dir, oldTime, oldTime), os.Chtimes(root, oldTime, oldTime),
	))
	return root
}

func runScan(t *testing.T, scan Scan) Listing {
	t.Helper()
	scan.StartPaths = []string{""}
	listing, err := scan.Run()
	requireNoError(t, err)
	return listing
}

func TestStat_OmitsMissingPathsAndDoesNotFollowSymlinks(t *testing.T) {
	listing, err := Stat(newTestDir(t), []string{"a", "a/b", "dir/b", "link", "link/b", "missing"})
	requireNoError(t, err)
	assertPaths(t, "Stat", listing, "a", "dir/b", "link")
	if stat, _ := listing.Find("dir/b"); stat.Size != 2 || stat.Mode != 0o600 {
		t.Errorf("dir/b has size %d and mode %v, expected 2 and 0600", stat.Size, stat.Mode)
	}
}

func TestScan_DetectsChangesSincePrevious(t *testing.T) {
	root := newTestDir(t)
	previous := runScan(t, Scan{Root: root})
	assertPaths(t, "first scan", previous, "", "a", "dir", "dir/b", "link")
	requireNoError(t, errors.Join(
		os.WriteFile(root+"/a", []byte("longer"), 0o600), os.Remove(root+"/dir/b"), os.MkdirAll(root+"/dir/new/nested", 0o700),
	))

	changed, removed := Compare(previous, runScan(t, Scan{Root: root, Previous: previous}))
	assertPaths(t, "changed", changed, "a", "dir", "dir/new", "dir/new/nested")
	assertPaths(t, "removed", removed, "dir/b")

	changed, removed = Compare(previous, runScan(t, Scan{Root: root, Previous: previous, SkipUnchangedDirs: true}))
	assertPaths(t, "changed with SkipUnchangedDirs", changed, "dir", "dir/new", "dir/new/nested")
	assertPaths(t, "removed with SkipUnchangedDirs", removed, "dir/b")
}

func TestScan_FixPermissionsRestoresOwnerAccess(t *testing.T) {
	root := newTestDir(t)
	requireNoError(t, errors.Join(os.Chmod(root+"/dir/b", 0), os.Chmod(root+"/dir", 0)))
	assertPaths(t, "scan", runScan(t, Scan{Root: root, FixPermissions: true}), "", "a", "dir", "dir/b", "link")
	info, err := os.Stat(root + "/dir/b")
	requireNoError(t, err)
	if info.Mode() != 0o400 {
		t.Errorf("dir/b has mode %v, expected 0400", info.Mode())
	}
}

func TestWatcher_ReportsWritesButNotReads(t *testing.T) {
	root := newTestDir(t)
	watcher := Watch(root, runScan(t, Scan{Root: root}))
	if watcher == nil {
		t.Skip("inotify is not available")
	}
	defer watcher.Close()
	_, err := os.ReadFile(root + "/dir/b")
	requireNoError(t, err)
	if !watcher.IsUnchanged() {
		t.Error("IsUnchanged = false after a read")
	}
	requireNoError(t, os.WriteFile(root+"/dir/b", nil, 0o600))
	if watcher.IsUnchanged() {
		t.Error("IsUnchanged = true after a write")
	}
}
