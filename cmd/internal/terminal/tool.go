package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
	"cli-bridge/cmd/internal/progress"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

const toolGroup = "tools"

// toolByAlias maps the short command names to their tools.
var toolByAlias = map[string]string{
	"stats": "lane_stats", "usage": "usage_report", "budget": "usage_budget", "jobs": "jobs_list", "set_cost": "set_lane_cost",
}

// newRunCommand returns the command run, which executes only if the target is missing.
// Otherwise addTools replaces it with the target's command.
func (a *app) newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE.star|NAME [--PARAM VALUE ...]",
		Short: "Run a script, by its file or its name.",
		Long: "Run a script, by its file or its name. The parameters of its main are flags: add --help to see them.\n" +
			"Positional arguments fill the required parameters in order, and a value of - is read from stdin.",
		ValidArgsFunction: a.completeScripts,
		RunE: func(*cobra.Command, []string) error {
			return job.Usagef("run: missing script; pass FILE.star, or a name from cli-bridge list")
		},
	}
	addParamFlags(cmd.Flags(), workspace.RunOptions, signature.Args{})
	a.addOutputFlags(cmd.Flags())
	return cmd
}

// findTool returns the tool that target names: a catalog name, an alias, or the path of a script.
func (a *app) findTool(target string) (*catalog.Tool, error) {
	w, err := a.openWorkspace()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(target, signature.Presets) || filepath.Ext(target) != ".star" && !strings.ContainsRune(target, filepath.Separator) {
		tool, err := w.Catalog.Find(target)
		if fullName := toolByAlias[catalog.ToolName(target)]; fullName != "" && errors.As(err, new(*catalog.NotFoundError)) {
			tool, err = w.Catalog.Find(fullName)
		}
		if err != nil {
			return nil, job.UsageError{Err: err}
		}
		return tool, nil
	}
	path, err := filepath.Abs(target)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		candidates, _ := filepath.Glob(filepath.Join(filepath.Dir(target), "*.star"))
		if tool, err := w.Catalog.Find(filepath.Base(target)); err == nil {
			candidates = append(candidates, tool.Name)
			target = strings.TrimSuffix(target, ".star")
		}
		return nil, job.Usagef("script file %s does not exist%s", path, suggest.FormatHint(target, candidates))
	}
	return w.Catalog.File(path), nil
}

// newToolCommand derives a command from a tool's signature. usageName is the tool's
// name in the usage line, as the user entered it.
func (a *app) newToolCommand(tool *catalog.Tool, usageName string) (*cobra.Command, error) {
	sig, err := tool.Signature()
	if err != nil {
		return nil, err
	}
	args := signature.Args{}
	cmd := &cobra.Command{
		Use:     usageName + formatPlaceholders(sig),
		Short:   sig.Summary(),
		Long:    sig.Doc,
		GroupID: toolGroup,
		RunE: func(_ *cobra.Command, positionals []string) error {
			if err := cmp.Or(bindPositionals(sig, args, positionals), readStdinInto(args, a.cachedWorkspace.Config.MaxReadBytes)); err != nil {
				return err
			}
			return a.callTool(tool, sig, args)
		},
	}
	flags := cmd.Flags()
	params := slices.Concat(sig.Params, workspace.ListExtraOptions(tool, sig))
	addParamFlags(flags, params, args)
	a.addCompletions(cmd, params, args)
	a.addOutputFlags(flags)
	return cmd, nil
}

// formatPlaceholders returns the names of the required parameters, in upper case, for a usage line.
func formatPlaceholders(sig *signature.Signature) string {
	var text strings.Builder
	for _, p := range sig.Params {
		if p.Required() {
			text.WriteString(" " + strings.ToUpper(p.Name))
		}
	}
	return text.String()
}

// callTool runs tool, and prints its report.
func (a *app) callTool(tool *catalog.Tool, sig *signature.Signature, args signature.Args) error {
	// parseGlobalFlags may have taken another flag's value for --cwd or --mock, so reopen the workspace if they differ.
	if cwd := args.Text("cwd"); cwd != a.cwd || a.engine.Mock != a.cachedWorkspace.Config.Mock {
		a.cwd, a.cachedWorkspace = cwd, nil
	}
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	a.asJSON = a.asJSON || args.Text("output_format") == "json"
	if p := sig.Param("output_format"); a.asJSON && p != nil && args.Text(p.Name) == "" && p.Accepts("json") {
		args[p.Name] = signature.Arg{Strings: []string{"json"}}
	}
	a.printTrustNotice(w)
	report, err := a.runWithProgress(w, tool, args)
	if err != nil {
		return err
	}
	a.printReport(a.filterInjections(report, w.Config.Guard.Value))
	return nil
}

// runWithProgress starts tool and waits for its report. It shows the live view if stderr is interactive.
func (a *app) runWithProgress(w *workspace.Workspace, tool *catalog.Tool, args signature.Args) (job.Report, error) {
	callbacks := job.Callbacks{Observe: a.printEvent, Ask: askOnTerminal}
	if !a.isQuiet && progress.IsInteractive(os.Stderr) {
		view := progress.Start(os.Stderr)
		defer view.Close()
		callbacks = job.Callbacks{Observe: view.Observe, Ask: view.WrapPrompt(askOnTerminal)}
	}
	started, err := a.engine.Start(a.ctx, w, tool, args, callbacks)
	if err != nil {
		return job.Report{}, err
	}
	return started.Wait(context.Background()), nil
}

func (a *app) printTrustNotice(w *workspace.Workspace) {
	if notice := w.Project.FormatTrustWarning(); notice != "" && !a.isQuiet {
		fmt.Fprintln(os.Stderr, output.Sanitize(notice))
	}
}
