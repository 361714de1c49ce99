package transcript

import (
	"fmt"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
)

// FormatAction returns a tool call as one line, such as "$ go test ./..." or "Edit main.go".
func FormatAction(entry effect.TranscriptEntry) string {
	line := entry.Tool + " " + entry.Argument + " " + entry.Path
	if entry.Command != "" {
		line = "$ " + entry.Command
	}
	line = output.TruncateLine(strings.Join(strings.Fields(line), " "), 200)
	if entry.Status == effect.ToolFailed {
		line += " (failed)"
	}
	return line
}

// FormatEntry returns entry as complete lines. Each line of a lane's text has a prefix, so that it cannot pass for one of ours.
func FormatEntry(entry effect.TranscriptEntry) string {
	switch entry.Kind {
	case effect.TranscriptMessage:
		return prefixLines("> ", entry.Text)
	case OmissionKind:
		return "[The transcript reached its size limit. Entries may be missing here.]\n"
	}
	status := entry.Status
	if status != effect.ToolRunning {
		status += fmt.Sprintf(", %.1f s", entry.Seconds)
	}
	entry.Status = ""
	return fmt.Sprintf("[%s] %s\n%s", status, FormatAction(entry), prefixLines("  | ", entry.Output))
}

// Format returns entries as text, with a heading wherever the lane or the call's label changes.
func Format(entries []Entry) string {
	var text strings.Builder
	var previous Entry
	for _, entry := range entries {
		if entry.Kind != OmissionKind && (entry.Lane != previous.Lane || entry.Label != previous.Label) {
			fmt.Fprintf(&text, "\n== %s %s: %s\n", entry.Time.Local().Format("15:04:05"), entry.Lane, output.TruncateLine(entry.Label, 80))
		}
		text.WriteString(FormatEntry(entry.TranscriptEntry))
		previous = entry
	}
	return strings.TrimPrefix(text.String(), "\n")
}

func prefixLines(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.Trim(text, "\n")) {
		out.WriteString(prefix + output.EscapeNonPrintable(strings.TrimRight(line, "\r\n")) + "\n")
	}
	return out.String()
}
