// Package command builds the sandboxed environments of a run's subprocesses, and runs commands in them.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/lanes/uptime"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/sandbox"
)

// exitCodeNotFound is the exit code of a program that cannot be started, as in a shell.
const exitCodeNotFound = 127

// Command is one command to run.
type Command struct {
	Line    effect.CommandLine
	Env     lanes.ExecEnv
	Timeout time.Duration
	// Variables, each NAME=value, override those of Env.
	Variables []string
	// Title replaces the command line in progress events, if it is not "".
	Title string
}

// Runner runs commands under a supervisor, and reports them as events. It is safe for concurrent use.
type Runner struct {
	Supervisors *supervisor.Pool
	Events      *event.Log
}

// Run runs command to its end. A non-zero exit code, a missing program and a timeout are
// reported in the result. It returns an error if ctx ends or the supervisor fails.
func (r Runner) Run(ctx context.Context, command Command) (*effect.CommandResult, error) {
	activity := r.Events.StartActivity(cmp.Or(command.Title, Format(command.Line)), "")
	timeoutCtx, cancel := uptime.WithTimeout(ctx, command.Timeout, context.DeadlineExceeded)
	defer cancel()
	stdout, combined := &output.Spool{Overflow: command.Env.Overflow}, &output.Spool{Overflow: command.Env.Overflow}
	combined.Tap = activity.AppendOutput

	exitCode, err := r.runProcess(timeoutCtx, command, supervisor.Streams{Stdout: io.MultiWriter(stdout, combined), Stderr: combined})
	result := &effect.CommandResult{Code: exitCode, Stdout: stdout.Finish(), Truncated: stdout.HasOverflowed(), Output: output.StripEscapes(combined.Finish())}
	switch {
	case err == nil:
	case errors.As(err, new(*exec.Error)) || errors.As(err, new(*supervisor.StartError)):
		result.Code, result.Output = exitCodeNotFound, err.Error()+"\n"
	case ctx.Err() == nil && timeoutCtx.Err() != nil:
		result.TimeOut(command.Timeout)
	default:
		r.Events.EndActivity(activity, event.ActivityFailed, "stopped")
		return nil, err
	}
	r.reportExit(activity, result)
	return result, nil
}

func (r Runner) runProcess(ctx context.Context, command Command, streams supervisor.Streams) (exitCode int, err error) {
	argv := toArgv(command.Line)
	process := command.Env.Command("", argv)
	process.Env = (&exec.Cmd{Env: append(process.Env, command.Variables...)}).Environ() // keeps the last value of each name
	if process.Path, err = findProgram(argv[0], command.Env.Dir, command.Env.SearchPath()); err != nil {
		return 0, err
	}
	return r.Supervisors.Run(ctx, process, streams)
}

// reportExit ends activity with the exit code and, after a failure, the last line of output.
func (r Runner) reportExit(activity *event.Activity, result *effect.CommandResult) {
	text := fmt.Sprintf("exited with %d in %s", result.Code, activity.FormatElapsed())
	if result.Code == 0 {
		r.Events.EndActivity(activity, event.ActivitySucceeded, text)
		return
	}
	if trimmed := strings.TrimSpace(result.Output); trimmed != "" {
		text += ": " + trimmed[strings.LastIndexByte(trimmed, '\n')+1:]
	}
	r.Events.EndActivity(activity, event.ActivityFailed, text)
}

// ReportDenial searches processOutput, from a process in dir, for an access that policy denied. It logs
// and returns an explanation, which the program's own message lacks. It returns "" if there is no denial.
func ReportDenial(events *event.Log, policy supervisor.SandboxPolicy, dir, processOutput string) string {
	denial := sandbox.FindDenial(policy, dir, processOutput)
	if denial == nil {
		return ""
	}
	events.Print(denial.FormatHint())
	return denial.FormatHint()
}

// Format returns line for display. No argument can hide text or appear as two.
func Format(line effect.CommandLine) string {
	if line.Argv == nil && !output.HasNonPrintable(line.Shell) {
		return line.Shell
	}
	return output.FormatCommand(toArgv(line))
}

// FormatList returns the commands as indented lines, each with a shell prompt.
func FormatList(lines []effect.CommandLine) string {
	formatted := make([]string, len(lines))
	for i, line := range lines {
		formatted[i] = "  $ " + Format(line)
	}
	return strings.Join(formatted, "\n")
}

func toArgv(line effect.CommandLine) []string {
	if line.Argv == nil {
		return []string{findShell(), "-c", line.Shell}
	}
	return slices.Clone(line.Argv)
}

// findProgram resolves name as a shell would in dir, with searchPath as its PATH.
func findProgram(name, dir, searchPath string) (string, error) {
	if filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	if filepath.Base(name) != name {
		return exec.LookPath(filepath.Join(dir, name))
	}
	for _, searchDir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(searchDir) {
			continue // as in exec.LookPath: a repository could supply the program
		}
		if path, err := exec.LookPath(filepath.Join(searchDir, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
