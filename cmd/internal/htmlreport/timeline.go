package htmlreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/transcript"
)

// timelineRow is one journaled effect on the timeline.
type timelineRow struct {
	Kind, Subject, Label, State string
	Failed                      bool
	Sections                    []section
	Left, Width                 float64 // of the bar, in percent of the timeline

	start    time.Time
	Duration time.Duration
}

// section is a titled block of text in an expanded row.
type section struct{ Title, Body string }

// appendRow appends the row of step. Only lane calls, worktree commands, approvals and applies have one.
func appendRow(rows []timelineRow, step history.Step) []timelineRow {
	r := timelineRow{start: step.Started, Duration: step.Ended.Sub(step.Started)}
	switch request, result := step.Request, step.Result; {
	case request.Ask != nil:
		r.describeCall("ask", request.Ask.Call, result.Reply)
	case request.Build != nil:
		r.describeCall("build", request.Build.Call, result.Reply)
	case request.TreeExec != nil:
		r.describeCommand(request.TreeExec.CommandLine, *result.Command)
	case request.TreeVerify != nil:
		r.describeCommand(request.TreeVerify.CommandLine, result.Gate.Command)
		r.Subject, r.State = "gate", fmt.Sprintf("%s, %s", result.Gate.Status, r.State)
		r.Sections = append(r.Sections, section{"Cause", result.Gate.Reason}, section{"Restored", strings.Join(request.TreeVerify.Restore, "\n")})
	case request.Approve != nil:
		r.Kind, r.Subject, r.Label, r.State = "user", "user", request.Approve.Question, "no"
		if result.Bool {
			r.State = "yes"
		}
		r.Sections = []section{{"Question", request.Approve.Question}}
	case request.TreeApply != nil && result.Apply != nil:
		r.Kind, r.Subject, r.Label, r.State, r.Failed = "command", "checkout", "apply", "done", !result.Apply.Done
		if r.Failed {
			r.State = "refused"
		}
		r.Sections = []section{{"Files", strings.Join(result.Apply.Files, "\n")}, {"Conflicting or outside the zone", strings.Join(append(result.Apply.Conflicts, result.Apply.Outside...), "\n")}}
	default:
		return rows
	}
	r.Label = output.TruncateLine(r.Label, 80)
	for i := range r.Sections {
		r.Sections[i].Body = sanitizeText(r.Sections[i].Body, maxTextBytes)
	}
	return append(rows, r)
}

func (r *timelineRow) describeCommand(command effect.CommandLine, result effect.CommandResult) {
	line := cmp.Or(command.Shell, strings.Join(command.Argv, " "))
	r.Kind, r.Subject, r.Label, r.State, r.Failed = "command", "worktree", line, fmt.Sprint("exit ", result.Code), result.Code != 0
	r.Sections = []section{{"Command", line}, {"Output", result.Output}}
}

func (r *timelineRow) describeCall(kind string, call effect.Call, reply *effect.Reply) {
	r.Kind, r.Subject, r.Label, r.State = kind, reply.Lane.Key, cmp.Or(call.Label, call.Prompt), "answered"
	var attemptLines []string
	var activeTime time.Duration // excludes the wait for a concurrency slot
	for _, attempt := range reply.Attempts {
		activeTime += time.Duration(attempt.Seconds * float64(time.Second))
		attemptLines = append(attemptLines, fmt.Sprintf("%s: %s, %.1f s", attempt.Lane, cmp.Or(attempt.Kind, "answered"), attempt.Seconds))
	}
	r.start, r.Duration = r.start.Add(max(0, r.Duration-activeTime)), activeTime.Round(time.Millisecond)
	r.Sections = []section{{"Prompt", call.Prompt}, {strings.TrimSuffix("Answer, by "+reply.Lane.Model, ", by "), reply.Text}}
	if slices.ContainsFunc(reply.Transcript, func(entry effect.TranscriptEntry) bool { return entry.Kind == effect.TranscriptTool }) {
		var text strings.Builder
		for _, entry := range reply.Transcript {
			text.WriteString(transcript.FormatEntry(entry))
		}
		r.Sections = slices.Insert(r.Sections, 1, section{"Transcript", text.String()})
	}
	if failure := reply.Failure; failure != nil {
		r.State, r.Failed = failure.Kind, true
		r.Sections = append(r.Sections, section{"Failure", failure.Message}, section{"Output", failure.Output})
	}
	if len(attemptLines) > 1 {
		r.Sections = append(r.Sections, section{"Attempts", strings.Join(attemptLines, "\n")})
	}
}

// layOutRows sorts rows by start time, and sets their Left and Width. An idle
// interval, such as the one before a resume, is shortened to one second.
func layOutRows(rows []timelineRow) {
	slices.SortStableFunc(rows, func(a, b timelineRow) int { return a.start.Compare(b.start) })
	if len(rows) == 0 {
		return
	}
	origin, latestEnd := rows[0].start, rows[0].start
	for i, r := range rows {
		origin = origin.Add(max(0, r.start.Sub(latestEnd)-time.Second))
		rows[i].Left = r.start.Sub(origin).Seconds()
		if end := r.start.Add(r.Duration); end.After(latestEnd) {
			latestEnd = end
		}
	}
	scale := 100 / max(latestEnd.Sub(origin).Seconds(), 0.001)
	for i, r := range rows {
		rows[i].Left, rows[i].Width = r.Left*scale, r.Duration.Seconds()*scale
	}
}
