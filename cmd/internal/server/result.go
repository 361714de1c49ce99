package server

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/job"
)

// resultFormatter converts a report to one text block, short enough that no host truncates it.
type resultFormatter struct {
	engine      *runtime.Engine
	settings    *config.Config
	asJSON      bool
	callNotices []string // about the tool call; they follow the report's notices
}

func (f resultFormatter) buildResult(report job.Report) *mcp.CallToolResult {
	format := f.formatText
	if f.asJSON {
		format = f.formatJSON
	} else if report.Raw && json.Valid([]byte(report.Text)) {
		format = f.formatRawJSON
	}
	return &mcp.CallToolResult{
		Content: []mcp.Content{&mcp.TextContent{Text: format(report.FilterInjections(f.settings.Guard.Value, f.asJSON))}},
		IsError: report.Status != job.Done && report.Status != job.Running,
	}
}

// formatText returns report as prose. Text beyond inline_max_chars is truncated, and saved to a file.
func (f resultFormatter) formatText(report job.Report) string {
	var parts []string
	appendIf := func(condition bool, part string) {
		if condition {
			parts = append(parts, part)
		}
	}
	appendIf(report.RunID != "", fmt.Sprintf("[%s] run %s", report.FormatStatus(), report.RunID))
	parts = append(parts, f.listNotices(report)...)
	appendIf(report.Error != "", report.Error)
	next := formatNextStep(report)
	appendIf(next != "", next)
	appendIf(report.Text != "", report.Text)
	text := output.Sanitize(strings.Join(parts, "\n\n"))
	if len(text) <= f.settings.InlineMaxChars {
		return text
	}
	notice := fmt.Sprintf("\n\n[Truncated. All %d bytes are in %s]", len(text), f.saveOutput(report, "result.md", text))
	return output.Head(text, max(0, f.settings.InlineMaxChars-len(notice))) + notice
}

func (f resultFormatter) listNotices(report job.Report) []string {
	return append(report.Notices(), f.callNotices...)
}

// formatNextStep returns the text that follows a report: the paths of partial patches, the questions for the user,
// and the tool call that waits for, resumes, applies or continues the run. It returns "" if none applies.
func formatNextStep(report job.Report) string {
	var text strings.Builder
	for _, path := range report.Patches {
		text.WriteString("The partial patch is saved as " + path + "\n\n")
	}
	for _, question := range report.Questions {
		text.WriteString(question.Text + "\n\n")
	}
	switch {
	case report.Status == job.Running:
		fmt.Fprintf(&text, `The run is still in progress. This is not a verdict or a result. To wait for it, call job_result(job_id="%s").`, report.RunID)
		if report.Progress != nil {
			text.WriteString("\n\n" + report.Progress.String())
		}
	case report.Questions != nil:
		text.WriteString("Only the user can answer this question. Ask them to run, in their own terminal: cli-bridge runs approve " + report.RunID)
	case report.IsResumable():
		fmt.Fprintf(&text, `To continue without repeating completed lane calls, call job_resume(job_id="%s"`, report.RunID)
		for option, value := range report.ResumeWith {
			fmt.Fprintf(&text, ", %s=%s", option, value)
		}
		text.WriteString(").")
	case !report.Raw && !report.Mock && strings.Contains(report.Text, "cli-bridge runs apply "+report.RunID):
		if report.Outcome == "approved" || report.Outcome == "" {
			fmt.Fprintf(&text, `To apply the patch, call job_apply(job_id="%s"). `, report.RunID)
		}
		fmt.Fprintf(&text, `To change it, call job_continue(job_id="%s", instruction=...).`, report.RunID)
	}
	return text.String()
}

// formatJSON returns report as one JSON object. A result that exceeds inline_max_chars is replaced by its path, never truncated.
func (f resultFormatter) formatJSON(report job.Report) string {
	report.Result, report.Error = output.MapJSON(report.Result, output.Redact), output.Sanitize(report.Error)
	if report.IsResumable() && report.Status != job.Done {
		report.Error += "\n" + output.Sanitize(formatNextStep(report))
	}
	document := report.JSON()
	if len(document) <= f.settings.InlineMaxChars {
		return document
	}
	reference, _ := json.Marshal(map[string]string{"too_long_so_saved_in": f.saveOutput(report, "result.json", document)})
	report.Result, report.Error = string(reference), output.Head(report.Error, f.settings.InlineMaxChars/8) // JSON escaping may lengthen the error
	return report.JSON()
}

// saveOutput saves text with the run's files, and returns its path, or a description of the error.
func (f resultFormatter) saveOutput(report job.Report, name, text string) string {
	path, err := f.engine.SaveOutput(report.RunID, name, text)
	if err != nil {
		return fmt.Sprintf("no file (saving failed: %v)", err)
	}
	return path
}
