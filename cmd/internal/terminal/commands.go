package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"cli-bridge/builtins/signature"
	"cli-bridge/cmd/internal/server"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

// newWorkspaceCommand returns a command that takes no positional arguments, and calls run with the workspace of --cwd.
func (a *app) newWorkspaceCommand(name, short string, run func(*workspace.Workspace) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return job.Usagef("%s takes no argument, but got %q", name, args[0])
		}
		w, err := a.openWorkspace()
		if err != nil {
			return err
		}
		return run(w)
	}}
	a.addCwdFlag(cmd.Flags())
	return cmd
}

// listedTool is one item in the output of the command list.
type listedTool struct {
	Name        string            `json:"name"`
	Origin      catalog.Origin    `json:"origin"`
	Path        string            `json:"path,omitempty"`
	Description string            `json:"description"`
	Writes      bool              `json:"writes"`
	Parameters  *signature.Schema `json:"parameters,omitempty"`
	Error       string            `json:"error,omitempty"`
}

func (a *app) newListCommand() *cobra.Command {
	cmd := a.newWorkspaceCommand("list", "List the tools.", func(w *workspace.Workspace) error {
		a.printTrustNotice(w)
		var rows []listedTool
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, tool := range w.Catalog.Tools() {
			row := listedTool{Name: tool.Name, Origin: tool.Origin, Path: tool.Path}
			var summary string
			if sig, err := tool.Signature(); err != nil {
				row.Error, summary = err.Error(), "BROKEN: "+err.Error()
			} else {
				row.Description, row.Writes, row.Parameters, summary = sig.Doc, sig.Writes, signature.SchemaOf(sig.Params), sig.Summary()
			}
			rows = append(rows, row)
			if !a.asJSON {
				fmt.Fprintf(table, "%s\t%s\t%s\n", row.Name, row.Origin, output.TruncateLine(summary, 300))
			}
		}
		if a.asJSON {
			return json.NewEncoder(os.Stdout).Encode(rows)
		}
		return table.Flush()
	})
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "Print a JSON list, with each tool's parameters")
	return cmd
}

func (a *app) newServeCommand() *cobra.Command {
	cmd := a.newWorkspaceCommand("serve", "Serve the tools over MCP, on stdin and stdout.", func(w *workspace.Workspace) error {
		if err := cmp.Or(w.CheckStrict(), w.CheckToolNames()); err != nil {
			return err
		}
		return server.Serve(a.ctx, a.engine, a.cwd, getVersion())
	})
	cmd.Flags().BoolVar(&a.engine.Mock, "mock", false, "Replace every lane with a mock that responds immediately")
	return cmd
}

func (a *app) newTrustCommand() *cobra.Command {
	var revoke bool
	cmd := a.newWorkspaceCommand("trust", "Trust the current version of this project's scripts and config.", func(w *workspace.Workspace) error {
		if w.Project == nil {
			return job.Usagef("trust: %s is not in a project that has a .cli-bridge directory", w.Dir)
		}
		if revoke {
			return w.Project.RevokeTrust()
		}
		paths, err := w.Project.Trust()
		if err != nil {
			return err
		}
		fmt.Println("Trusted until any of these changes:")
		for _, path := range paths {
			fmt.Println(" ", output.Sanitize(path))
		}
		return nil
	})
	cmd.Long = cmd.Short + "\n\nThey are in its .cli-bridge directory, and can run any program with your permissions, so review them first.\n" +
		"Trust expires when they, or any file that they load, change. The restrictions of the\n" +
		"trusted config stay in effect until you trust the project again or revoke the trust."
	cmd.Flags().BoolVar(&revoke, "revoke", false, "Revoke the trust")
	return cmd
}
