package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
)

// newManCommand returns the command man. It generates roff directly, because cobra's
// generator imports a Markdown library that would slow every start.
func (a *app) newManCommand() *cobra.Command {
	return &cobra.Command{Use: "man DIRECTORY", Short: "Write a man page for each built-in command.", RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return job.Usagef("man: got %d arguments, expected one directory, such as ~/.local/share/man/man1", len(args))
		}
		if err := a.addBuiltInTools(cmd.Root()); err != nil {
			return err
		}
		if err := os.MkdirAll(args[0], 0o777); err != nil {
			return err
		}
		return writeManPages(cmd.Root(), args[0])
	}}
}

// addBuiltInTools adds to root a command for each built-in tool. It replaces
// the placeholder subcommands of runs with ones that have their flags.
func (a *app) addBuiltInTools(root *cobra.Command) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	runs, _, err := root.Find([]string{"runs"})
	if err != nil {
		return err
	}
	for _, tool := range w.Catalog.Tools() {
		parent, usageName := root, tool.Name
		subcommands := runs.Commands()
		if i := slices.IndexFunc(subcommands, func(subcommand *cobra.Command) bool { return toolByRunsSubcommand[subcommand.Name()] == tool.Name }); i >= 0 {
			parent, usageName = runs, subcommands[i].Name()
			runs.RemoveCommand(subcommands[i])
		} else if tool.Origin != catalog.BuiltIn || isRunsSubcommand(tool.Name) {
			continue
		}
		cmd, err := a.newToolCommand(tool, usageName)
		if err != nil {
			return err
		}
		parent.AddCommand(cmd)
	}
	return nil
}

func writeManPages(cmd *cobra.Command, dir string) error {
	for _, sub := range listSubcommands(cmd) {
		if err := writeManPages(sub, dir); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, getManPageName(cmd)+".1"), []byte(renderManPage(cmd)), 0o666)
}

func listSubcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

func getManPageName(cmd *cobra.Command) string {
	return strings.ReplaceAll(cmd.CommandPath(), " ", "-")
}

func renderManPage(cmd *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %q 1 \"\" %q\n", strings.ToUpper(getManPageName(cmd)), "cli-bridge "+getVersion())
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n", getManPageName(cmd), escapeRoff(cmd.Short), escapeRoff(cmd.UseLine()))
	if cmd.Long != "" {
		fmt.Fprintf(&page, ".SH DESCRIPTION\n%s\n", escapeRoff(cmd.Long))
	}
	if cmd.Example != "" {
		fmt.Fprintf(&page, ".SH EXAMPLES\n.nf\n%s\n.fi\n", escapeRoff(cmd.Example))
	}
	cmd.InitDefaultHelpFlag()
	page.WriteString(".SH OPTIONS\n")
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		value, usage := pflag.UnquoteUsage(flag)
		fmt.Fprintf(&page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escapeRoff(names), escapeRoff(value), escapeRoff(usage))
	})
	for i, sub := range listSubcommands(cmd) {
		if i == 0 {
			page.WriteString(".SH COMMANDS\n")
		}
		fmt.Fprintf(&page, ".TP\n.BR %s (1)\n%s\n", escapeRoff(getManPageName(sub)), escapeRoff(sub.Short))
	}
	if cmd.HasParent() {
		fmt.Fprintf(&page, ".SH SEE ALSO\n.BR %s (1)\n", escapeRoff(getManPageName(cmd.Parent())))
	}
	return page.String()
}

// escapeRoff escapes text, so that hyphens and quotes stay ASCII and no line is parsed as a roff request.
func escapeRoff(text string) string {
	lines := strings.Split(strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`).Replace(strings.TrimRight(text, "\n")), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, ".") {
			lines[i] = `\&` + line
		}
	}
	return strings.Join(lines, "\n")
}
