package transcript

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/transcript"
)

// The limits of an entry's texts, in bytes.
const (
	maxMessageBytes = 8 << 10
	maxCommandBytes = 2 << 10
	maxOutputBytes  = 1 << 10
	maxNameBytes    = 500
	// redactionMargin is how much text beyond a limit is redacted with the rest, so that a secret which crosses the limit is recognized.
	redactionMargin = 4 << 10
)

// MaxReplyEntries is how many of a call's latest entries its reply contains.
const MaxReplyEntries = 500

// Recorder converts the events of one attempt of a lane call to entries. It is safe for concurrent use.
type Recorder struct {
	writer *Writer
	call   Call

	mu      sync.Mutex
	entries []*Entry // the latest MaxReplyEntries
	// runningTools are the tool calls that have not ended, oldest first.
	runningTools []runningTool
	isFinished   bool
}

type runningTool struct {
	toolID string
	entry  *Entry
}

// Call describes the lane call of a Recorder.
type Call struct {
	Lane, Label string
	Dir         string // paths inside it are stored as relative paths
	// OnAction is called with a tool call when its command or path is known, and again if it fails.
	OnAction func(effect.TranscriptEntry)
}

// NewRecorder returns a recorder that appends to w.
func (w *Writer) NewRecorder(call Call) *Recorder { return &Recorder{writer: w, call: call} }

// Add records event. It has no effect after Finish.
func (r *Recorder) Add(event transcript.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.isFinished:
	case event.Kind == transcript.Message:
		r.addMessage(event.Text)
	default:
		r.addToolEvent(event)
	}
}

func (r *Recorder) addMessage(text string) {
	if text = excerpt(text, maxMessageBytes); text != "" {
		entry := r.newEntry(effect.TranscriptMessage)
		entry.Text = text
		r.writer.write(entry)
	}
}

func (r *Recorder) addToolEvent(event transcript.Event) {
	index := slices.IndexFunc(r.runningTools, func(tool runningTool) bool { return tool.toolID == event.ToolID })
	if index < 0 {
		if len(r.runningTools) == MaxReplyEntries { // this CLI does not report the ends of its tool calls
			r.endTool(0, effect.ToolUnfinished)
		}
		index = len(r.runningTools)
		r.runningTools = append(r.runningTools, runningTool{event.ToolID, r.newEntry(effect.TranscriptTool)})
	}
	entry := r.runningTools[index].entry
	previous := entry.TranscriptEntry
	entry.Tool = cmp.Or(excerpt(event.Tool, maxNameBytes), entry.Tool)
	entry.Command = cmp.Or(excerpt(event.Command, maxCommandBytes), entry.Command)
	entry.Path = cmp.Or(excerpt(r.makeRelative(event.Path), maxNameBytes), entry.Path)
	entry.Argument = cmp.Or(excerpt(event.Argument, maxNameBytes), entry.Argument)
	entry.Status = effect.ToolRunning
	hasChanged := entry.TranscriptEntry != previous
	if hasChanged && !event.HasFailed {
		r.call.OnAction(entry.TranscriptEntry)
	}
	if event.Kind == transcript.ToolStart {
		if hasChanged {
			r.writer.write(entry)
		}
		return
	}
	entry.Output = excerpt(event.Text, maxOutputBytes)
	if !event.HasFailed {
		r.endTool(index, effect.ToolSucceeded)
		return
	}
	r.endTool(index, effect.ToolFailed)
	r.call.OnAction(entry.TranscriptEntry)
}

// endTool writes the final entry of runningTools[index], and removes it from that list.
func (r *Recorder) endTool(index int, status string) {
	entry := r.runningTools[index].entry
	entry.Status, entry.Seconds = status, time.Since(entry.Time).Round(time.Millisecond).Seconds()
	r.writer.write(entry)
	r.runningTools = slices.Delete(r.runningTools, index, index+1)
}

func (r *Recorder) newEntry(kind string) *Entry {
	entry := &Entry{Time: time.Now(), Label: r.call.Label, TranscriptEntry: effect.TranscriptEntry{Kind: kind, Lane: r.call.Lane}}
	r.entries = append(r.entries[max(0, len(r.entries)+1-MaxReplyEntries):], entry)
	return entry
}

func (r *Recorder) makeRelative(path string) string {
	if relative, err := filepath.Rel(r.call.Dir, path); err == nil && filepath.IsAbs(path) && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}

// Finish ends the running tool calls, and returns the latest entries. It adds answer as
// a message unless the last entry is one, because some lanes report no events.
func (r *Recorder) Finish(answer string) []effect.TranscriptEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isFinished = true
	for len(r.runningTools) > 0 {
		r.endTool(0, effect.ToolUnfinished)
	}
	if len(r.entries) == 0 || r.entries[len(r.entries)-1].Kind != effect.TranscriptMessage {
		r.addMessage(answer)
	}
	entries := make([]effect.TranscriptEntry, len(r.entries))
	for i, entry := range r.entries {
		entries[i] = entry.TranscriptEntry
	}
	return entries
}

// excerpt returns text redacted and without control characters. If it exceeds maxBytes, its middle is replaced by a marker.
func excerpt(text string, maxBytes int) string {
	const marker = "\n[…]\n"
	half := maxBytes / 2
	if len(text) > maxBytes+2*redactionMargin {
		head, tail := output.Sanitize(output.Head(text, half+redactionMargin)), output.Sanitize(output.Tail(text, half+redactionMargin))
		return output.Head(head, half) + marker + output.Tail(tail, half)
	}
	text = output.Sanitize(text)
	if len(text) > maxBytes {
		return output.Head(text, half) + marker + output.Tail(text, half)
	}
	return text
}
