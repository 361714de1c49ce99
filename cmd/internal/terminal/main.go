// Package terminal is the command line: a command for each tool in the
// catalog, and the fixed commands, such as list, check and serve.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
	"cli-bridge/presets"
	"cli-bridge/runtime"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/tools"
	"cli-bridge/runtime/workspace"
)

// app is one invocation of the command line.
type app struct {
	ctx      context.Context // cancelled by SIGINT, SIGTERM or SIGHUP
	engine   *runtime.Engine
	cwd      string
	asJSON   bool
	isQuiet  bool
	exitCode int

	cachedWorkspace *workspace.Workspace // of cwd; see openWorkspace
}

// Main runs the program, and returns its exit code.
func Main(args []string) int {
	if isSubprocess, err := runtime.RunSubprocessMain(args, presets.Files, tools.All()); isSubprocess {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return exitFailed
		}
		return exitDone
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal terminates this process, and the supervisors stop its children
	// Otherwise a write to a closed stdout or stderr pipe would terminate the process during a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{ctx: ctx}
	var err error
	if a.engine, err = runtime.NewEngine(presets.Files, tools.All()); err != nil {
		a.printReport(job.NewFailedReport(err))
		return a.exitCode
	}
	defer a.engine.Close()
	if err := a.execute(args); err != nil {
		a.printReport(job.NewFailedReport(asFlagError(err)))
	}
	return a.exitCode
}

func (a *app) execute(args []string) error {
	root := &cobra.Command{
		Use:   "cli-bridge",
		Short: "Run workflows across the AI coding CLIs that you have.",
		Example: "  cli-bridge ask gpt \"What does this repository do?\"\n" +
			"  git diff | cli-bridge jury \"Fix the race in the cache\" --diff -\n" +
			"  cli-bridge run my_workflow.star --help",
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       getVersion(),
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddGroup(&cobra.Group{ID: toolGroup, Title: "Tools:"})
	root.AddCommand(a.newRunCommand(), a.newRunsCommand(), a.newListCommand(), a.newServeCommand(), a.newInstallCommand(), a.newTrustCommand(), newVersionCommand())
	root.AddCommand(a.newCheckCommand(), a.newTestCommand(), a.newFmtCommand(), a.newShowCommand(), a.newDraftCommand(), newStubCommand(), a.newManCommand())
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()

	args, err := a.addTools(root, args)
	if err != nil {
		return err
	}
	root.SetArgs(args)
	return root.Execute()
}

// addTools adds to root the tool commands that args may refer to, and returns args with
// the command name first. Only help and the completion of a command name parse every script.
func (a *app) addTools(root *cobra.Command, args []string) ([]string, error) {
	a.parseGlobalFlags(args)
	name, rest := cutFirstPositional(args)
	isFixed := slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == name })
	switch {
	case name == "" && slices.Contains(args, "--version"):
		return args, nil
	case strings.HasPrefix(name, cobra.ShellCompRequestCmd) && len(rest) > 1:
		completedArgs, err := a.addTools(root, rest[:len(rest)-1])
		return slices.Concat([]string{name}, completedArgs, rest[len(rest)-1:]), err
	case name == "" || name == "help" || strings.HasPrefix(name, cobra.ShellCompRequestCmd):
		return args, a.addAllTools(root)
	case name == "run":
		target, flags := cutFirstPositional(rest)
		if target == "" {
			return append([]string{name}, rest...), nil
		}
		return a.addTool(root, "run "+target, target, flags)
	case name == "runs":
		if subcommand, flags := cutFirstPositional(rest); toolByRunsSubcommand[subcommand] != "" {
			return a.addTool(root, "runs "+subcommand, toolByRunsSubcommand[subcommand], flags)
		}
		return append([]string{name}, rest...), nil
	case isFixed:
		return append([]string{name}, rest...), nil
	}
	args, err := a.addTool(root, name, name, rest)
	if unknown, ok := errors.AsType[*catalog.NotFoundError](err); ok {
		for _, fixed := range root.Commands() {
			unknown.Known = append(unknown.Known, fixed.Name())
		}
	}
	return args, err
}

// addTool replaces the commands of root with that of target, a tool name or a script path, and returns the arguments for root.
func (a *app) addTool(root *cobra.Command, usageName, target string, flags []string) ([]string, error) {
	tool, err := a.findTool(target)
	if err != nil {
		return nil, err
	}
	cmd, err := a.newToolCommand(tool, usageName)
	if err != nil {
		return nil, err
	}
	root.ResetCommands()
	root.AddCommand(cmd)
	return append([]string{cmd.Name()}, joinFlagValues(cmd.Flags(), flags)...), nil
}

func (a *app) addAllTools(root *cobra.Command) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	for _, tool := range w.Catalog.Tools() {
		if cmd, err := a.newToolCommand(tool, tool.Name); err == nil { // "list" reports the scripts that fail to parse
			cmd.Aliases = []string{strings.ReplaceAll(tool.Name, "_", "-")}
			cmd.Hidden = isRunsSubcommand(tool.Name)
			root.AddCommand(cmd)
		}
	}
	return nil
}

// parseGlobalFlags parses --cwd and the output flags before the command is known,
// because they select the catalog and the format of an error.
func (a *app) parseGlobalFlags(args []string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	flags.StringVar(&a.cwd, "cwd", "", "")
	a.addOutputFlags(flags)
	_ = flags.Parse(joinFlagValues(flags, args)) // the command's own parse reports errors
}

// cutFirstPositional returns the first argument that is neither a flag nor the value of a run option, and args without it.
func cutFirstPositional(args []string) (string, []string) {
	takesValue := func(flag string) bool {
		return slices.ContainsFunc(workspace.RunOptions, func(p signature.Param) bool {
			return p.Kind != signature.Bool && strings.HasPrefix(flag, "--") && toFlagName(p.Name) == toFlagName(flag[2:])
		})
	}
	for i := 0; i < len(args); i++ {
		if takesValue(args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i], slices.Delete(slices.Clone(args), i, i+1)
		}
	}
	return "", args
}

// openWorkspace returns the workspace of a.cwd, and caches it.
func (a *app) openWorkspace() (w *workspace.Workspace, err error) {
	if a.cachedWorkspace == nil {
		a.cachedWorkspace, err = a.engine.Open(a.cwd, "")
	}
	return a.cachedWorkspace, err
}

// explainFlagError converts a flag error to a usage error. For an unknown flag, it suggests the most similar one.
func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return job.UsageError{Err: err}
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	hint := suggest.FormatHint("--"+cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names)
	return job.Usagef("%.100s%s", err, cmp.Or(hint, "; --help lists the flags, and arguments after -- are not parsed as flags"))
}

// asFlagError converts a signature.ArgError to a usage error that names the flag. It returns other errors unchanged.
func asFlagError(err error) error {
	if argErr, ok := errors.AsType[*signature.ArgError](err); ok {
		return job.Usagef("--%s %s", toFlagName(argErr.Name), argErr.Problem)
	}
	return err
}
