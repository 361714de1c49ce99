package terminal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/mattn/go-isatty"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
)

// The exit codes.
const (
	exitDone         = 0
	exitFailed       = 1
	exitUsage        = 2
	exitRejected     = 3
	exitInconclusive = 4
	exitPaused       = 5
	exitInterrupted  = 130
)

func getExitCode(report job.Report) int {
	switch {
	case report.IsUsageError:
		return exitUsage
	case report.Status == job.Failed:
		return exitFailed
	case report.Status == job.Paused:
		return exitPaused
	case report.Status != job.Done && report.Status != job.Running:
		return exitInterrupted
	case report.Outcome == "rejected":
		return exitRejected
	case report.Outcome == "inconclusive":
		return exitInconclusive
	}
	return exitDone
}

func (a *app) printEvent(e event.Event) {
	if !a.isQuiet && e.Kind != event.ParallelProgressed {
		fmt.Fprintln(os.Stderr, e)
	}
}

// isRawOutput reports whether report is raw text for a pipe or a file, and so must be printed unchanged.
func (a *app) isRawOutput(report job.Report) bool {
	return report.Raw && !a.asJSON && !isatty.IsTerminal(os.Stdout.Fd())
}

// filterInjections applies the setting guard to report. For piped raw text, "strict" only
// warns, because a patch with a replaced line would still apply.
func (a *app) filterInjections(report job.Report, guard string) job.Report {
	if guard == "strict" && a.isRawOutput(report) {
		guard = "warn"
	}
	return report.FilterInjections(guard, a.asJSON)
}

// printReport prints a report, and sets the exit code. JSON and piped raw text
// are printed unchanged. Other text is sanitized.
func (a *app) printReport(report job.Report) {
	a.exitCode = getExitCode(report)
	if report.Status == job.Running && a.ctx.Err() != nil {
		a.exitCode = exitInterrupted // a signal interrupted the wait, and exit code 0 would mean approved
	}
	text := report.JSON()
	switch {
	case a.isRawOutput(report):
		text = report.Text
		for _, notice := range report.Notices() {
			fmt.Fprintln(os.Stderr, notice)
		}
		if a.isQuiet && a.exitCode != exitDone {
			report.Error = fmt.Sprintf("%s; to see why: cli-bridge runs tail %s", report.Outcome, report.RunID)
		}
	case !a.asJSON:
		text = output.Sanitize(strings.Join(append(report.Notices(), report.Text), "\n\n"))
		if report.Status == job.Running {
			text = report.RunID
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n") && !a.isRawOutput(report) {
		text += "\n"
	}
	if err := a.printResult(report, text); err != nil {
		report.Error = err.Error()
	}
	if report.Error != "" {
		fmt.Fprintln(os.Stderr, "cli-bridge:", output.Sanitize(report.Error))
	}
	fmt.Fprint(os.Stderr, output.EscapeNonPrintable(formatNextStep(report)))
}

// printResult writes a report's text to stdout. A patch for another program is checked first,
// and counts as delivered afterwards. An error also sets the exit code.
func (a *app) printResult(report job.Report, text string) (err error) {
	var delivery *patches.Delivery
	if a.isRawOutput(report) && patches.IsPatchReport(report) {
		if delivery, err = a.findDelivery(report); err != nil {
			a.exitCode = exitFailed
			return err
		}
	}
	if delivery != nil {
		text = delivery.Patch.Text
		if err := delivery.Check(a.ctx, hasFileType(os.Stdout, fs.ModeNamedPipe|fs.ModeSocket)); err != nil {
			a.exitCode = exitInconclusive
			return err
		}
	}
	switch _, err := os.Stdout.WriteString(text); {
	case err == nil && delivery != nil && !hasFileType(os.Stdout, fs.ModeCharDevice): // such as /dev/null
		_ = delivery.MarkDelivered() // on failure, the patch is only retained longer
	case err != nil && text != "" && !errors.Is(err, syscall.EPIPE):
		a.exitCode = exitFailed
		return fmt.Errorf("cannot print the result: %w", err)
	}
	return nil
}

func (a *app) findDelivery(report job.Report) (*patches.Delivery, error) {
	s, err := a.engine.Store()
	if err != nil {
		return nil, err
	}
	return patches.FindDelivery(a.cachedWorkspace, s, report)
}

func hasFileType(file *os.File, types fs.FileMode) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&types != 0
}

// formatNextStep returns the saved patches and open questions of an unfinished run, and the command that continues it.
func formatNextStep(report job.Report) string {
	var text strings.Builder
	text.WriteString(report.FormatPatches())
	for _, question := range report.Questions {
		fmt.Fprintf(&text, "\n%s\n", question.Text)
	}
	switch {
	case report.Status == job.Running:
		return fmt.Sprintf("The run continues in the background. To follow it: cli-bridge runs tail %s\n", report.RunID)
	case report.Questions != nil:
		fmt.Fprintf(&text, "\nTo answer yes and continue (add --no to deny): cli-bridge runs approve %s\n", report.RunID)
	case report.IsResumable():
		fmt.Fprintf(&text, "To continue: cli-bridge runs resume %s", report.RunID)
		for option, value := range report.ResumeWith {
			text.WriteString(strings.TrimSuffix(" --"+toFlagName(option)+" "+value, " true"))
		}
		text.WriteString("\n")
	}
	return text.String()
}
