package tools

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

//go:embed guide.md
var guide string

// newWorkflow returns the tool that prints the guide and the catalog. The MCP
// server intercepts a call that has preset or script, and starts that tool instead.
func newWorkflow() *tool {
	return newTool("Run any tool by name (preset), listed or not, or a Starlark script of your own across the lanes. "+
		"With no argument: the catalog, and how to write a script.", printGuide,
		newOptionalParam("preset", signature.String, "A tool's name"),
		newOptionalParam("script", signature.String, "A script's source"),
		newOptionalParam("args", signature.Dict, "Its arguments; also accepted at the top level"),
		newOptionalParam("describe", signature.Bool, "Only show the preset's arguments"),
	).markWrites()
}

func printGuide(_ context.Context, call runtime.ToolCall) (job.Report, error) {
	if call.Args.Text("preset") != "" || call.Args.Text("script") != "" {
		return job.Report{}, job.Usagef("preset and script are for MCP hosts; in a terminal, use cli-bridge run NAME, or cli-bridge run FILE.star")
	}
	text := guide + formatCatalog(call.Workspace)
	return job.NewReport(text, text)
}

// formatCatalog lists the available lanes, and each tool that a host may call, with its required parameters.
func formatCatalog(w *workspace.Workspace) string {
	var laneKeys, builtInEntries, userEntries []string
	for _, lane := range w.Lanes {
		if w.IsAvailable(lane) {
			laneKeys = append(laneKeys, lane.Key)
		}
	}
	for _, tool := range w.Catalog.Tools() {
		sig, err := tool.Signature()
		if err != nil || !sig.Tool || !w.Config.AllowsTool(tool.Name) || tool.Name == "workflow" || tool.Name == "ask" {
			continue
		}
		var requiredNames []string
		for _, param := range sig.Params {
			if param.Required() {
				requiredNames = append(requiredNames, param.Name)
			}
		}
		entry := fmt.Sprintf("%s(%s)", tool.Name, strings.Join(requiredNames, ", "))
		if tool.Origin == catalog.BuiltIn {
			builtInEntries = append(builtInEntries, entry)
		} else {
			userEntries = append(userEntries, fmt.Sprintf("\n- %s: %s", entry, sig.Summary()))
		}
	}
	return fmt.Sprintf("\n# Catalog\n\nLanes: %s.\n\nRun a tool with `preset`, or add `describe` for all its arguments: %s\n%s",
		strings.Join(laneKeys, ", "), strings.Join(builtInEntries, ", "), strings.Join(userEntries, ""))
}
