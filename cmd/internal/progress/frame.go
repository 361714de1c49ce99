package progress

import (
	"fmt"
	"strings"
	"time"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/event"
)

// palette is true if output is coloured.
type palette bool

// ANSI SGR codes.
const bold, dim, red, green, cyan = "1", "2", "31", "32", "36"

// apply returns text in the SGR code style, or unchanged if p is false.
func (p palette) apply(style, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// renderFrame returns at most height lines: finished activities, running ones, and the summary. Running activities take priority over finished ones.
func (v *View) renderFrame(height int) (lines []string) {
	if len(v.running)+len(v.finished) == 0 || height < 1 {
		return nil
	}
	maxRows := height - 1
	running := v.running[:min(len(v.running), maxRows)]
	maxFinishedRows := maxRows - len(running)
	for _, finished := range v.finished[max(0, len(v.finished)-maxFinishedRows):] {
		activity := finished.endEvent.Activity
		icon, detail := v.palette.apply(green, "✓"), activity.LatestLine()
		if finished.endEvent.Kind == event.ActivityFailed {
			icon, detail = v.palette.apply(red, "✗"), output.TruncateLine(finished.endEvent.Text, 200)
		}
		lines = append(lines, v.formatRow(icon, activity, finished.duration, detail))
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	// The rows that are left show the latest actions of each running activity, the current one last.
	maxActionRows := (maxRows - len(lines) - len(running)) / max(1, len(running))
	for _, activity := range running {
		elapsed := time.Since(activity.Started)
		icon := v.palette.apply(cyan, string(spinner[int(elapsed/frameInterval)%len(spinner)]))
		actions, detail := activity.RecentActions(), activity.LatestLine()
		if maxActionRows == 0 && len(actions) > 0 {
			detail = actions[len(actions)-1]
		}
		lines = append(lines, v.formatRow(icon, activity, elapsed, detail))
		for i := max(0, len(actions)-maxActionRows); i < len(actions); i++ {
			line := "    " + actions[i]
			if i < len(actions)-1 {
				line = v.palette.apply(dim, line)
			}
			lines = append(lines, line)
		}
	}
	return append(lines, v.formatSummary())
}

func (v *View) formatRow(icon string, activity *event.Activity, elapsed time.Duration, detail string) string {
	subject, label := activity.Subject, activity.Label
	if label == "" { // the subject of a command is its command line
		subject, label = "command", subject
	}
	return fmt.Sprintf("%s %s %-32s %6s  %s", icon, v.palette.apply(bold, fmt.Sprintf("%-16s", output.TruncateLine(subject, 15))),
		output.TruncateLine(label, 31), formatDuration(elapsed), v.palette.apply(dim, detail))
}

// formatSummary returns the last line of a frame: the progress of parallel, the phase, the activity counts and the budget.
func (v *View) formatSummary() string {
	var parts []string
	appendIf := func(condition bool, format string, args ...any) {
		if condition {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	const barWidth = 20
	filledWidth := barWidth * v.parallel.Done / max(1, v.parallel.Total)
	appendIf(v.parallel.Total > 0, "%s%s %d/%d", v.palette.apply(green, strings.Repeat("█", filledWidth)), v.palette.apply(dim, strings.Repeat("░", barWidth-filledWidth)), v.parallel.Done, v.parallel.Total)
	appendIf(v.phase != "", "%s", output.TruncateLine(v.phase, 30))
	appendIf(len(v.running) > 0, "%d running", len(v.running))
	appendIf(v.failureCount > 0, "%s", v.palette.apply(red, fmt.Sprint(v.failureCount, " failed")))
	if v.getBudgetUsage != nil {
		usage := v.getBudgetUsage()
		appendIf(true, "%d of %d calls", usage.Calls, usage.MaxCalls)
		appendIf(usage.HasMaxCredits, "%.4g of %v credits", usage.Credits, usage.MaxCredits)
		appendIf(!usage.HasMaxCredits && usage.Credits > 0, "%.4g credits", usage.Credits)
		appendIf(true, "%s", formatDuration(time.Duration(usage.Seconds*float64(time.Second))))
	}
	return strings.Join(parts, " · ")
}

func formatDuration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
