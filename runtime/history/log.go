package history

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"cli-bridge/runtime/job"
)

// ReadLog returns at most maxBytes of the run's event log from offset, and the offset after them.
// The text ends at a line boundary, unless a single line exceeds maxBytes.
func (r Run) ReadLog(offset int64, maxBytes int) (text string, nextOffset int64, err error) {
	file, err := os.Open(r.store.LogPath(r.ID))
	if errors.Is(err, fs.ErrNotExist) { // the run was killed before it created its log
		return "", offset, nil
	}
	if err != nil {
		return "", offset, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, offset, int64(maxBytes)))
	if lastNewline := bytes.LastIndexByte(data, '\n'); lastNewline >= 0 || len(data) < maxBytes {
		data = data[:lastNewline+1]
	}
	return string(data), offset + int64(len(data)), err
}

// FollowLog copies the run's event log to out as it grows, until the run or ctx ends.
func (r Run) FollowLog(ctx context.Context, out io.Writer) error {
	var offset int64
	for ctx.Err() == nil {
		isLive := r.store.IsRunLocked(r.ID) // checked first, because a run logs its last line before it releases its lock
		text, nextOffset, err := r.ReadLog(offset, 1<<20)
		if err != nil || text == "" && !isLive {
			return err
		}
		offset = nextOffset
		if text == "" {
			time.Sleep(job.PollInterval)
		} else if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
	return nil
}
