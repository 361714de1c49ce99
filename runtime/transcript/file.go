// Package transcript stores the messages and tool calls of a run's lanes as they occur, and formats them.
package transcript

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cli-bridge/builtins/effect"
)

// A transcript is three files of JSON lines. The first keeps the start of the run. Once it is
// full, entries go to the last, which replaces the second whenever it is full too.
const (
	headFileName    = "transcript.jsonl"
	oldTailFileName = "transcript.1.jsonl"
	tailFileName    = "transcript.2.jsonl"

	maxHeadBytes = 16 << 20
	maxTailBytes = 2 << 20
)

// OmissionKind is the Kind of the entry that marks where entries may have been dropped.
const OmissionKind = "omission"

// Entry is a stored message or tool call. Its JSON keys are stored.
type Entry struct {
	// ID is unique in the run. A tool call is written when it starts and again when it ends, with the same ID.
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Label is that of the lane call.
	Label string `json:"label,omitempty"`
	effect.TranscriptEntry
}

// Writer appends to the transcript of one run. It creates no file before the first entry, and is safe
// for concurrent use. It ignores write errors, because a transcript is not worth stopping a run for.
type Writer struct {
	dir                        string
	maxHeadBytes, maxTailBytes int64

	mu        sync.Mutex
	lastID    int64
	file      *os.File
	freeBytes int64 // in file
}

// NewWriter returns a writer for the transcript in dir, which may contain that of earlier executions. The caller must Close it.
func NewWriter(dir string) *Writer {
	// IDs start at the current time, so that they are greater than those of earlier executions.
	return &Writer{dir: dir, maxHeadBytes: maxHeadBytes, maxTailBytes: maxTailBytes, lastID: time.Now().UnixMicro()}
}

// write appends entry. If entry.ID is 0, it assigns one.
func (w *Writer) write(entry *Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if entry.ID == 0 {
		w.lastID++
		entry.ID = w.lastID
	}
	if w.freeBytes <= 0 && w.openNextFile() != nil {
		return
	}
	line, _ := json.Marshal(entry) // it contains only strings and finite numbers
	_, _ = w.file.Write(append(line, '\n'))
	w.freeBytes -= int64(len(line)) + 1
}

// openNextFile opens the file that has room for more entries.
func (w *Writer) openNextFile() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	if err := w.openFile(headFileName, w.maxHeadBytes); err != nil || w.freeBytes > 0 {
		return err
	}
	if err := w.openFile(tailFileName, w.maxTailBytes); err != nil || w.freeBytes > 0 {
		return err
	}
	w.closeFile() // Windows cannot rename an open file
	if err := os.Rename(filepath.Join(w.dir, tailFileName), filepath.Join(w.dir, oldTailFileName)); err != nil {
		return err
	}
	return w.openFile(tailFileName, w.maxTailBytes)
}

func (w *Writer) openFile(name string, maxBytes int64) (err error) {
	w.closeFile()
	if w.file, err = os.OpenFile(filepath.Join(w.dir, name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err != nil {
		return err
	}
	info, err := w.file.Stat()
	if err != nil {
		return err
	}
	w.freeBytes = maxBytes - info.Size()
	if info.Size() > 0 && w.freeBytes > 0 {
		_, err = w.file.WriteString("\n") // a killed execution may have left an incomplete line
	}
	return err
}

func (w *Writer) closeFile() {
	if w.file != nil {
		w.file.Close()
	}
	w.file, w.freeBytes = nil, 0
}

// Close closes the current file.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeFile()
}

// Read returns the transcript in dir, in the order in which its entries started. It may be called while
// the run is writing. If isLive is false, a tool call without an end has the status effect.ToolUnfinished.
func Read(dir string, isLive bool) ([]Entry, error) {
	var entries []Entry
	indexByID := map[int64]int{}
	addEntry := func(entry Entry) {
		if !isLive && entry.Status == effect.ToolRunning {
			entry.Status = effect.ToolUnfinished
		}
		if index, exists := indexByID[entry.ID]; exists {
			entries[index] = entry
			return
		}
		indexByID[entry.ID] = len(entries)
		entries = append(entries, entry)
	}
	for _, name := range []string{headFileName, oldTailFileName, tailFileName} {
		file, err := os.Open(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if name == oldTailFileName {
			entries = append(entries, Entry{TranscriptEntry: effect.TranscriptEntry{Kind: OmissionKind}})
		}
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, maxTailBytes)
		for lines.Scan() {
			var entry Entry
			if json.Unmarshal(lines.Bytes(), &entry) == nil { // skips an incomplete line
				addEntry(entry)
			}
		}
		if err := lines.Err(); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// ReadModTime returns when the transcript in dir was last written, or the zero time.
func ReadModTime(dir string) time.Time {
	for _, name := range []string{tailFileName, headFileName} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}
