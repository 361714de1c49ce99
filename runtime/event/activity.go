package event

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"cli-bridge/lanes/output"
)

const (
	maxLineBytes = 400
	// MaxLineLength is the length at which LatestLine truncates.
	MaxLineLength     = maxLineBytes / 2
	recentActionCount = 3
)

// Activity is a running lane call or command. It is safe for concurrent use.
type Activity struct {
	Subject string
	Label   string // "" for a command
	Started time.Time

	mu sync.Mutex
	// line is the prefix of the latest output line, because redaction recognizes a secret by its prefix.
	line           []byte
	isLineComplete bool
	recentActions  []string
}

func (a *Activity) addAction(action string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recentActions = append(a.recentActions[max(0, len(a.recentActions)+1-recentActionCount):], action)
}

// RecentActions returns the last few tool calls of the activity, oldest first, each as one line for display.
func (a *Activity) RecentActions() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.recentActions)
}

// AppendOutput updates the latest line from the next chunk of the activity's output.
func (a *Activity) AppendOutput(chunk []byte) {
	text := bytes.TrimRight(chunk, "\r\n")
	a.mu.Lock()
	defer a.mu.Unlock()
	start := bytes.LastIndexAny(text, "\r\n") + 1
	if start > 0 || a.isLineComplete && len(text) > 0 {
		a.line = a.line[:0]
	}
	end := min(len(text), start+maxLineBytes-len(a.line))
	a.line = append(a.line, text[start:end]...)
	a.isLineComplete = len(text) < len(chunk)
}

// LatestLine returns the last line of output, redacted and truncated for display.
func (a *Activity) LatestLine() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return output.TruncateLine(string(a.line), MaxLineLength)
}

// FormatElapsed returns the time since the activity started, such as "1.5 s".
func (a *Activity) FormatElapsed() string {
	return fmt.Sprintf("%.1f s", time.Since(a.Started).Seconds())
}
