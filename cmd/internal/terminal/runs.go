package terminal

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
	"cli-bridge/cmd/internal/htmlreport"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/tools"
	"cli-bridge/runtime/workspace"
)

// toolByRunsSubcommand maps each subcommand of runs to the tool that implements it.
var toolByRunsSubcommand = map[string]string{
	"list": "jobs_list", "show": "job_status", "result": "job_result", "resume": "job_resume", "cancel": "job_cancel",
	"steer": "build_steer", "approve": "runs_approve", "apply": "runs_apply", "prune": "runs_prune", "save": "runs_save",
	"repair": "runs_repair", "transcript": "job_transcript", "diff": "job_diff", "continue": "job_continue", "undo": "job_undo", "pr": "job_pr",
}

func isRunsSubcommand(tool string) bool {
	return tool == "job_tail" || tool == "job_apply" || slices.Contains(slices.Collect(maps.Values(toolByRunsSubcommand)), tool)
}

// newRunsCommand returns the command runs. Except for tail, watch and report, its subcommands are
// placeholders for the help text: addTools replaces the selected one with its tool's command.
func (a *app) newRunsCommand() *cobra.Command {
	runs := &cobra.Command{Use: "runs", Short: "List, follow, steer, continue, apply and undo runs."}
	runs.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return job.Usagef("runs has no command %q%s", args[0], suggest.FormatHint(args[0], append(slices.Collect(maps.Keys(toolByRunsSubcommand)), "tail", "watch", "report")))
	}
	nativeTools := tools.All()
	for subcommand, tool := range toolByRunsSubcommand {
		runs.AddCommand(&cobra.Command{Use: subcommand, Short: nativeTools[tool].Signature().Summary(), Run: func(*cobra.Command, []string) {}})
	}
	tail := a.newRunsSubcommand("tail", "Print a run's progress until it ends.", func(run history.Run) error { return run.FollowLog(a.ctx, os.Stdout) })
	runs.AddCommand(tail, a.newWatchCommand(), a.newReportCommand())
	return runs
}

// newRunsSubcommand returns a subcommand of runs that calls action with the run whose ID is its only argument.
func (a *app) newRunsSubcommand(subcommand, short string, action func(history.Run) error) *cobra.Command {
	cmd := &cobra.Command{Use: subcommand + " JOB_ID", Short: short, RunE: func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return job.Usagef("runs %s: got %d arguments, expected one run id; cli-bridge runs list prints the ids", subcommand, len(args))
		}
		workDir, err := workspace.ResolveDir(a.cwd)
		if err != nil {
			return job.Usagef("--cwd must be a directory: %w", err)
		}
		run, err := a.engine.FindRun(args[0], workDir)
		if err != nil {
			return err
		}
		return action(run)
	}}
	cmd.Flags().StringVar(&a.cwd, "cwd", a.cwd, "Working directory")
	a.addCompletions(cmd, []signature.Param{{Name: "job_id"}}, nil)
	return cmd
}

// writeHTMLReport writes the page of run to path, and prints the path. "-" selects stdout, and "" the run's own directory.
func (a *app) writeHTMLReport(run history.Run, path string) error {
	details, err := run.LoadDetails()
	if err != nil {
		return err
	}
	if path == "-" {
		return htmlreport.Write(os.Stdout, details)
	}
	var page bytes.Buffer
	if err := htmlreport.Write(&page, details); err != nil {
		return err
	}
	if path == "" {
		path, err = a.engine.SaveOutput(run.ID, "report.html", page.String())
	} else {
		err = os.WriteFile(path, page.Bytes(), 0o600)
	}
	if err != nil {
		return err
	}
	fmt.Println(path)
	return nil
}

func (a *app) newReportCommand() *cobra.Command {
	var path string
	cmd := a.newRunsSubcommand("report", "Write a run as one HTML file, and print its path.", func(run history.Run) error { return a.writeHTMLReport(run, path) })
	cmd.Flags().StringVarP(&path, "output", "o", "", "Output file, or - for stdout (default: in the run's directory)")
	return cmd
}
