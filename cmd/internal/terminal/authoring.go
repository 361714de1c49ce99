package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"cli-bridge/builtins/reference"
	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

// fileResult is the result of check or fmt for one file.
type fileResult struct {
	Path    string `json:"path"`
	Error   string `json:"error,omitempty"`
	Changed bool   `json:"changed,omitempty"`
}

// newFilesCommand returns a command that calls visit for each script file. It exits with exitFailed if any call returns an error.
func (a *app) newFilesCommand(name, short string, visit func(*workspace.Workspace, *catalog.Tool) (changed bool, err error)) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " [FILE|DIRECTORY|NAME ...]", Short: short, ValidArgsFunction: a.completeScripts,
		Long: short + "\nThe default is every script in your workflow directory and the project's.",
	}
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		w, err := a.openWorkspace()
		if err != nil {
			return err
		}
		files, err := w.ListScripts(paths)
		if err != nil {
			return err
		}
		var results []fileResult
		for _, file := range files {
			changed, err := visit(w, file)
			result := fileResult{Path: file.Path, Changed: changed}
			if err != nil {
				result.Error, a.exitCode = err.Error(), exitFailed
			}
			results = append(results, result)
			if err != nil && !a.asJSON {
				fmt.Fprintln(os.Stderr, output.Sanitize(err.Error()))
			} else if changed && !a.asJSON {
				fmt.Println(file.Path)
			}
		}
		if a.asJSON {
			return json.NewEncoder(os.Stdout).Encode(results)
		}
		if a.exitCode == exitDone && name == "check" {
			fmt.Printf("ok: %d checked\n", len(files))
		}
		return nil
	}
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "Print a JSON list of the files")
	a.addCwdFlag(cmd.Flags())
	return cmd
}

func (a *app) newCheckCommand() *cobra.Command {
	return a.newFilesCommand("check", "Report errors in scripts, without running them.", func(w *workspace.Workspace, file *catalog.Tool) (bool, error) {
		return false, w.Check(file)
	})
}

func (a *app) newFmtCommand() *cobra.Command {
	var checkOnly bool
	cmd := a.newFilesCommand("fmt", "Format scripts, and print the path of each that changes.", func(_ *workspace.Workspace, file *catalog.Tool) (bool, error) {
		formatted, err := file.Format()
		if source, _ := file.Source(); err != nil || formatted == source {
			return false, err
		}
		if checkOnly || strings.HasPrefix(file.Path, signature.Presets) {
			a.exitCode = exitFailed
			return true, nil
		}
		path, err := filepath.EvalSymlinks(file.Path)
		if err != nil {
			return false, err
		}
		return true, maybe.WriteFile(path, []byte(formatted), 0o666)
	})
	cmd.Flags().BoolVar(&checkOnly, "check", false, "Change nothing, and exit 1 if a file would change")
	return cmd
}

func (a *app) newShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show NAME", Short: "Print a tool's source and origin.", ValidArgsFunction: a.completeScripts}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return job.Usagef("show: got %d arguments, expected one tool name; cli-bridge list prints the names", len(args))
		}
		tool, err := a.findTool(args[0])
		if a.cachedWorkspace != nil && err != nil { // the user must be able to read an untrusted script before trusting it
			tool = a.cachedWorkspace.Catalog.FindUntrusted(args[0])
		}
		if tool == nil {
			return err
		}
		origin := string(tool.Origin)
		if err != nil {
			origin += ", not trusted"
		}
		source, err := "# This tool is implemented in Go, and has no script.\n", nil
		if tool.Path != "" {
			source, err = tool.Source()
		}
		text := fmt.Sprintf("# %s (%s)\n%s", cmp.Or(tool.Path, tool.Name), origin, source)
		if isatty.IsTerminal(os.Stdout.Fd()) {
			text = output.EscapeNonPrintable(text)
		}
		fmt.Print(text)
		return err
	}
	a.addCwdFlag(cmd.Flags())
	return cmd
}

func newStubCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stub", Short: "Print the builtins as a Python stub, for an editor.", Example: "  cli-bridge stub > __builtins__.pyi",
		Run: func(*cobra.Command, []string) { fmt.Print(reference.GenerateStub()) },
	}
}
