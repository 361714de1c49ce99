// Package htmlreport writes a run as one HTML file, with no scripts and no
// external resources.
package htmlreport

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/store"
)

//go:embed page.html
var pageTemplate string

// A browser must be able to open the page, so longer texts are truncated, with a notice.
const (
	maxTextBytes  = 64 << 10
	maxPatchBytes = 1 << 20
)

// page is the data of page.html.
type page struct {
	Details   *history.Details
	Elapsed   time.Duration
	CallCount int
	Rows      []timelineRow
	Votes     [][]store.Ballot
	Diffs     []highlightedPatch
}

type highlightedPatch struct {
	Patch store.Patch
	Spans []span
}

// span is a sequence of adjacent patch lines that have the same CSS class.
type span struct{ Class, Text string }

// Write writes the HTML page of a run to out, with secrets redacted.
func Write(out io.Writer, details *history.Details) error {
	var rows []timelineRow
	if err := details.Run.VisitSteps(func(step history.Step) { rows = appendRow(rows, step) }); err != nil {
		return err
	}
	return renderPage(out, details, rows)
}

func renderPage(out io.Writer, details *history.Details, rows []timelineRow) error {
	layOutRows(rows)
	p := page{Details: details, Elapsed: details.Run.Elapsed.Round(100 * time.Millisecond), Rows: rows, Votes: groupByVote(details.Ballots)}
	for _, usage := range details.LaneUsage {
		p.CallCount += usage.Calls
	}
	for _, patch := range details.Patches {
		text, err := os.ReadFile(patch.Path)
		if err != nil {
			text = []byte(err.Error())
		}
		p.Diffs = append(p.Diffs, highlightedPatch{patch, highlightPatch(sanitizeText(string(text), maxPatchBytes))})
	}
	functions := template.FuncMap{"abbreviateHome": abbreviateHome, "sanitize": func(text string) string { return sanitizeText(text, maxTextBytes) }}
	return template.Must(template.New("page").Funcs(functions).Parse(pageTemplate)).Execute(out, p)
}

// groupByVote splits ballots, which must be ordered by vote, into one slice for each vote.
func groupByVote(ballots []store.Ballot) (votes [][]store.Ballot) {
	for i, ballot := range ballots {
		if i == 0 || ballot.Vote != ballots[i-1].Vote {
			votes = append(votes, nil)
		}
		votes[len(votes)-1] = append(votes[len(votes)-1], ballot)
	}
	return votes
}

// abbreviateHome replaces the home directory in path with ~, so that a shared page does not reveal the user name.
func abbreviateHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if relativePath, err := filepath.Rel(home, path); err == nil && filepath.IsLocal(relativePath) {
			return filepath.Join("~", relativePath)
		}
	}
	return path
}

// sanitizeText returns text with secrets redacted, truncated to maxBytes.
func sanitizeText(text string, maxBytes int) string {
	// Redact before the final truncation, because redaction would not match a truncated secret.
	sanitized := output.Sanitize(output.Head(text, maxBytes+4096))
	if len(text) <= maxBytes {
		return sanitized
	}
	return fmt.Sprintf("%s\n[Truncated: the complete text is %d bytes.]", output.Head(sanitized, maxBytes), len(text))
}

// highlightPatch splits patch into spans of the classes file, hunk, added and removed. Context lines have no class.
func highlightPatch(patch string) (spans []span) {
	inHunk, start, end := false, 0, 0
	for line := range strings.Lines(patch) {
		var class string
		switch {
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "hunk", true
		case strings.HasPrefix(line, "diff --git ") || !inHunk:
			class, inHunk = "file", false
		case line[0] == '+':
			class = "added"
		case line[0] == '-':
			class = "removed"
		}
		if len(spans) == 0 || spans[len(spans)-1].Class != class {
			spans, start = append(spans, span{Class: class}), end
		}
		end += len(line)
		spans[len(spans)-1].Text = patch[start:end]
	}
	return spans
}
