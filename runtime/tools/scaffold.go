package tools

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/scaffold"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

var (
	nameParam    = newRequiredParam("name", signature.String, "The new tool's name")
	projectParam = newOptionalParam("project", signature.Bool, "Put it in this project's .cli-bridge/workflows")
)

// newScaffold returns the tool "new".
func newScaffold() *tool {
	return newTool("Write a new script and its test into your workflow directory.", func(_ context.Context, call runtime.ToolCall) (job.Report, error) {
		template, err := loadTemplate(call.Workspace.Catalog, call.Args.Text("from"))
		if err != nil {
			return job.Report{}, err
		}
		return writeScript(call, template)
	}, nameParam, newOptionalParam("from", signature.String, "A tool to start from"), projectParam).markCLIOnly()
}

// loadTemplate returns the script toolName and its test. If toolName is "", it returns the starter script.
func loadTemplate(tools *catalog.Catalog, toolName string) (template scaffold.Template, err error) {
	if toolName == "" {
		return scaffold.GetStarterTemplate(), nil
	}
	tool, err := tools.Find(toolName)
	if err != nil {
		return template, job.UsageError{Err: err}
	}
	if tool.Path == "" {
		return template, job.Usagef("cannot copy %s: it is implemented in Go, and has no script", tool.Name)
	}
	template.Path = tool.Path
	if test := tools.FindTestFile(tool); test != nil {
		template.Test, _ = test.Source() // TestOf has already read the file
	}
	template.Source, err = tool.Source()
	return template, err
}

func newRunsSave() *tool {
	return newRunTool("Save a run's script as a workflow of your own.", func(_ context.Context, call runtime.ToolCall, _ *store.Store, run history.Run) (job.Report, error) {
		invocation, err := run.LoadInvocation()
		if err != nil {
			return job.Report{}, err
		}
		program := invocation.Program
		return writeScript(call, scaffold.Template{Path: program.Main, Source: program.Sources[program.Main]})
	}, nameParam, projectParam).markCLIOnly()
}

// writeScript writes template as the tool that the argument name specifies, in the user's or the project's workflow directory.
func writeScript(call runtime.ToolCall, template scaffold.Template) (job.Report, error) {
	w := call.Workspace
	name, err := validateToolName(call.Args.Text("name"))
	if err != nil {
		return job.Report{}, err
	}
	dir := w.UserWorkflowsDir()
	var nextCommands string
	if call.Args.Bool("project") {
		dir, nextCommands = getProjectWorkflowsDir(w), "  cli-bridge trust\n"
	}
	entries, _ := os.ReadDir(dir) // the directory may not exist yet
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".star" && catalog.ToolName(entry.Name()) == name {
			return job.Report{}, scaffold.NewNameConflictError(filepath.Join(dir, entry.Name()))
		}
	}
	paths, err := template.Write(dir, name)
	if err != nil {
		return job.Report{}, err
	}
	if hasTest := len(paths) > 1; hasTest {
		nextCommands += "  cli-bridge test\n"
	}
	text := "Wrote " + strings.Join(paths, " and ")
	if err := w.Check(w.Catalog.File(paths[0])); err != nil { // for example, it calls a file in its original directory
		text += "\n\nThe script fails its check in the new location: " + err.Error()
	}
	return job.NewReport(paths, text+"\n\nNext:\n"+nextCommands+"  cli-bridge run "+name+" --help")
}

// validateToolName returns input as a tool name, or an error if a user's script cannot have that name.
func validateToolName(input string) (string, error) {
	input = strings.TrimSuffix(input, ".star")
	name := catalog.ToolName(input)
	if name == "" || name != strings.ToLower(strings.ReplaceAll(input, "-", "_")) || strings.HasSuffix(name, "_test") {
		return "", job.Usagef("invalid tool name %q; use letters, digits and _, without the suffix _test", input)
	}
	if All()[name] != nil {
		return "", job.Usagef("%s is a built-in tool that a script cannot override; choose another name", name)
	}
	return name, nil
}

func getProjectWorkflowsDir(w *workspace.Workspace) string {
	if w.Project != nil {
		return filepath.Join(w.Project.Dir, "workflows")
	}
	return filepath.Join(catalog.FindRepositoryRoot(w.Dir), ".cli-bridge", "workflows")
}
