package job

import (
	"fmt"
	"strings"

	"cli-bridge/lanes/output"
)

// Progress describes the recent activity of a running run.
type Progress struct {
	// RecentActions are the last lines of its event log, oldest first.
	RecentActions []string `json:"recent_actions"`
	// ChangedFiles are the first paths of the ChangedFileCount that its builders have changed.
	ChangedFiles     []string `json:"changed_files"`
	ChangedFileCount int      `json:"changed_file_count"`
	IdleSeconds      float64  `json:"seconds_since_last_event"`
}

func (p *Progress) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Last event: %.0f s ago. Recent actions:", p.IdleSeconds)
	for _, line := range p.RecentActions {
		text.WriteString("\n  " + output.TruncateLine(strings.TrimSpace(line), 300))
	}
	if p.ChangedFileCount > 0 {
		fmt.Fprintf(&text, "\nFiles changed so far (%d): %s", p.ChangedFileCount, output.TruncateLine(strings.Join(p.ChangedFiles, ", "), 1000))
	}
	return text.String()
}
