package worktree

import (
	"bytes"
	"strings"

	"cli-bridge/runtime/worktree/internal/patchapply"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// In a tree, the user's uncommitted changes are the last commit. A builder may rewrite those lines on
// purpose. But if it used git to return to an earlier commit, missing lines count as discarded.

const maxReflogBytes = 1 << 20

// hasMovedHead reports whether the tree's reflog shows a reset, a switch, a revert or a rebase.
func (t *changeTracker) hasMovedHead(current statcache.Listing) bool {
	const reflogPath = ".git/logs/HEAD"
	stat, exists := current.Find(reflogPath)
	if !exists || !stat.Mode.IsRegular() || stat.Size > maxReflogBytes {
		return false
	}
	reflog, _ := t.dir.readFile(statcache.Entry{Path: reflogPath, FileStat: stat}) // a lane may have corrupted it
	for line := range strings.Lines(string(reflog)) {
		header, message, _ := strings.Cut(line, "\t") // old ID, new ID and author
		if ids := strings.Fields(header); len(ids) > 2 && ids[0] != ids[1] && !strings.HasPrefix(message, "commit") {
			return true
		}
	}
	return false
}

// losesUncommittedChange reports whether edit changes the executable bit, or removes a line of edit.Old
// that is not in committed.
func losesUncommittedChange(edit patchapply.Edit, committed []byte) bool {
	if edit.Old.IsExecutable != edit.New.IsExecutable {
		return true
	}
	keptLines := map[string]bool{}
	for _, data := range [][]byte{committed, edit.New.Data} {
		for line := range bytes.Lines(data) {
			keptLines[string(bytes.TrimSpace(line))] = true
		}
	}
	for line := range bytes.Lines(edit.Old.Data) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && !keptLines[string(line)] {
			return true
		}
	}
	return false
}
