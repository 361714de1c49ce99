package store

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"cli-bridge/lanes/fsutil"
)

const (
	tempDirPrefix = "cb-"
	// tempDirLink is the file in a run's scratch directory that contains the path of its temporary
	// directory.
	tempDirLink = "tmpdir"
	// maxTempParentBytes leaves room for the name of a Unix socket, whose path has at most 104 bytes.
	maxTempParentBytes = 32
)

// MakeTempDir creates the TMPDIR of the run's programs. Unlike Scratch, it has a short path. Release
// deletes it, or RemoveOrphanedScratch if the process was killed.
func (l *RunLock) MakeTempDir() (string, error) {
	if err := os.MkdirAll(l.ScratchDir, 0o700); err != nil {
		return "", err
	}
	parent := os.TempDir()
	if len(parent) > maxTempParentBytes && runtime.GOOS != "windows" {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, tempDirPrefix)
	if err != nil { // the system's temporary directory is missing or read-only
		dir, err = os.MkdirTemp(l.ScratchDir, tempDirPrefix)
	}
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(l.ScratchDir, tempDirLink), []byte(dir), 0o600); err != nil {
		_ = os.Remove(dir)
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (l *RunLock) removeTempDir() {
	dir, _ := os.ReadFile(filepath.Join(l.ScratchDir, tempDirLink)) // most runs have none
	if strings.HasPrefix(filepath.Base(string(dir)), tempDirPrefix) {
		_ = fsutil.RemoveAll(string(dir)) // the system empties its temporary directory too
	}
}
