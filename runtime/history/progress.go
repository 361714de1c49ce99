package history

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/transcript"
	"cli-bridge/runtime/worktree"
)

const (
	recentLineCount = 6
	maxChangedFiles = 50
	// changesTimeout limits the scan of a large worktree, so that a status call stays quick.
	changesTimeout = 3 * time.Second
)

// ReadTranscript returns the messages and tool calls of the run's lanes so far.
func (r Run) ReadTranscript() ([]transcript.Entry, error) {
	return transcript.Read(r.store.RunDir(r.ID), r.Status == job.Running)
}

// LoadProgress returns what a running run has done most recently. It omits whatever cannot be read.
func (r Run) LoadProgress(ctx context.Context, stateDir string) *job.Progress {
	progress := &job.Progress{RecentActions: r.ReadLastLogLines(recentLineCount)}
	lastEventTime := transcript.ReadModTime(r.store.RunDir(r.ID))
	if info, err := os.Stat(r.store.LogPath(r.ID)); err == nil && info.ModTime().After(lastEventTime) {
		lastEventTime = info.ModTime()
	}
	if !lastEventTime.IsZero() {
		progress.IdleSeconds = max(0, time.Since(lastEventTime).Round(100*time.Millisecond).Seconds())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changesTimeout)
	defer cancel()
	paths, _ := worktree.ListLeasedChanges(ctx, stateDir, r.isLeaseOwner)
	progress.ChangedFileCount, progress.ChangedFiles = len(paths), append([]string{}, paths[:min(len(paths), maxChangedFiles)]...)
	return progress
}

// WriteLiveDiffs writes the current diff of each worktree that the run has built in and still
// has open. It returns the number of those worktrees.
func (r Run) WriteLiveDiffs(ctx context.Context, stateDir string, w io.Writer) (treeCount int, err error) {
	return worktree.WriteLeasedDiffs(ctx, stateDir, r.isLeaseOwner, w)
}

func (r Run) isLeaseOwner(encodedOwner []byte) bool {
	var owner struct{ RunID string } // a subset of trees.LeaseOwner
	return effect.Unmarshal(encodedOwner, &owner) == nil && owner.RunID == r.ID
}

// ReadLastLogLines returns at most count complete lines from the end of the run's event log.
func (r Run) ReadLastLogLines(count int) []string {
	info, err := os.Stat(r.store.LogPath(r.ID))
	if err != nil {
		return nil
	}
	return r.readLinesBefore(info.Size(), count)
}

// readLinesBefore returns at most count complete lines that precede endOffset in the run's event log.
func (r Run) readLinesBefore(endOffset int64, count int) []string {
	const maxBytes = 8 << 10
	offset := max(0, endOffset-maxBytes)
	text, _, _ := r.ReadLog(offset, int(endOffset-offset))
	lines := strings.Split(text, "\n")
	lines = lines[:len(lines)-1] // after the last newline
	if offset > 0 && len(lines) > 0 {
		lines = lines[1:] // its start is before offset
	}
	return lines[max(0, len(lines)-count):]
}
