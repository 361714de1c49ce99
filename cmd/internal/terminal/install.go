package terminal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"cli-bridge/cmd/internal/install"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/job"
)

type installOptions struct {
	dryRun, undo bool
	file         string
	env          []string
}

func (a *app) newInstallCommand() *cobra.Command {
	var o installOptions
	cmd := &cobra.Command{
		Use:   "install [HOST]",
		Short: "Register the MCP server with a host, for all projects. Without HOST, list the hosts.",
		Long: "Register the MCP server with a host, for all projects. The command is idempotent.\n\n" +
			"The hosts are claude, claude-desktop, codex, gemini, opencode, cursor, vscode and zed.",
		Example: "  cli-bridge install claude\n  cli-bridge install zed --dry-run\n  cli-bridge install codex --undo",
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		hosts, err := install.Hosts()
		switch {
		case err != nil:
			return err
		case len(args) == 0 && !o.dryRun && !o.undo && o.file == "" && o.env == nil:
			return a.listHosts(hosts)
		case len(args) != 1:
			return job.Usagef("install: got %d arguments, expected one host; cli-bridge install lists the hosts", len(args))
		}
		host, err := install.Find(hosts, args[0])
		if err != nil {
			return job.UsageError{Err: err}
		}
		return a.installInHost(host, o)
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "Only show what would be done")
	flags.BoolVar(&o.undo, "undo", false, "Remove the server from the host")
	flags.StringVar(&o.file, "file", "", "Edit this config file, instead of the default file or running the host's own command")
	flags.StringArrayVar(&o.env, "env", nil, "Set an environment variable for the server, as `NAME=VALUE`")
	flags.BoolVar(&a.asJSON, "json", a.asJSON, "Print JSON")
	return cmd
}

func (a *app) installInHost(host install.Host, o installOptions) error {
	if o.file != "" {
		path, err := filepath.Abs(o.file)
		if err != nil {
			return err
		}
		host = host.WithConfigFile(path)
	}
	plan, err := o.buildPlan(host)
	if err != nil {
		return err
	}
	if !o.dryRun {
		if err := plan.Apply(a.ctx); err != nil {
			return err
		}
	}
	if a.asJSON {
		return json.NewEncoder(os.Stdout).Encode(struct {
			*install.Plan
			DryRun bool `json:"dry_run"`
		}{plan, o.dryRun})
	}
	fmt.Println(output.Sanitize(o.formatPlan(host, plan)))
	return nil
}

// buildPlan returns the change that installs the server in host, or removes it with --undo.
func (o installOptions) buildPlan(host install.Host) (*install.Plan, error) {
	if o.undo {
		return host.PlanUninstall()
	}
	server, err := install.NewServer()
	if err != nil {
		return nil, err
	}
	for _, variable := range o.env {
		name, value, ok := strings.Cut(variable, "=")
		if !ok || name == "" || name[0] == '-' {
			return nil, job.UsageError{Err: errors.New("--env must be NAME=VALUE")}
		}
		server.Env[name] = value
	}
	if names := server.ListOmittedSettings(); names != nil {
		fmt.Fprintf(os.Stderr, "The host may not pass %s to the server. Put such settings in config.json, or set them with --env.\n", strings.Join(names, ", "))
	}
	return host.PlanInstall(server)
}

// formatPlan describes the change that plan made, or would make with --dry-run.
func (o installOptions) formatPlan(host install.Host, plan *install.Plan) string {
	method := "in " + plan.File
	if plan.Command != nil {
		method = "with its own command"
	}
	switch {
	case plan.Action == install.Keep && o.undo:
		return fmt.Sprintf("%s does not have cli-bridge %s. Nothing was changed.", host.Name, method)
	case plan.Action == install.Keep:
		return fmt.Sprintf("%s already has cli-bridge, %s. Nothing was changed.", host.Name, method)
	case o.dryRun && plan.Command != nil:
		return "This would run:\n" + output.FormatCommand(plan.Command)
	case o.dryRun && o.undo:
		return fmt.Sprintf("This would remove the entry cli-bridge %s.", method)
	case o.dryRun:
		entry, _ := json.MarshalIndent(plan.Entry, "", "  ") // it contains only strings
		return fmt.Sprintf("This would %s the entry cli-bridge %s:\n%s", plan.Action, method, entry)
	case o.undo:
		return fmt.Sprintf("Removed cli-bridge from %s, %s.", host.Name, method)
	case plan.Action == install.Update:
		return fmt.Sprintf("Updated cli-bridge for %s, %s.\n%s", host.Name, method, plan.Advice)
	}
	return fmt.Sprintf("Added cli-bridge to %s, %s.\n%s", host.Name, method, plan.Advice)
}

func (a *app) listHosts(hosts []install.Host) error {
	type row struct {
		Host      string `json:"host"`
		Name      string `json:"name"`
		Installed bool   `json:"installed"`
		Error     string `json:"error,omitempty"`
	}
	var rows []row
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, host := range hosts {
		r, status := row{Host: host.Key, Name: host.Name}, "not installed"
		var err error
		if r.Installed, err = host.IsInstalled(); err != nil {
			r.Error, status = err.Error(), output.TruncateLine(err.Error(), 300)
		} else if r.Installed {
			status = "installed"
		}
		rows = append(rows, r)
		if !a.asJSON {
			fmt.Fprintf(table, "%s\t%s\t%s\n", r.Host, r.Name, status)
		}
	}
	if a.asJSON {
		return json.NewEncoder(os.Stdout).Encode(rows)
	}
	return table.Flush()
}
