package workspace

import (
	"slices"

	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/job"
)

// AskToolName returns the name of the MCP tool that asks lane.
func AskToolName(lane *lanes.Lane) string { return "ask_" + catalog.ToolName(lane.Key) }

// ModelsToolName returns the name of the MCP tool that lists the models of lane.
func ModelsToolName(lane *lanes.Lane) string {
	return "list_" + catalog.ToolName(lane.Key) + "_models"
}

// CheckToolNames returns an error if a setting names an unknown tool. A typo in
// disabled_tools would otherwise leave that tool enabled.
func (w *Workspace) CheckToolNames() error {
	known := []string{"all", "default"}
	for _, tool := range w.Catalog.Tools() {
		known = append(known, tool.Name)
	}
	for _, lane := range w.Lanes {
		known = append(known, AskToolName(lane), ModelsToolName(lane))
	}
	namesBySetting := map[string]config.Names{"tools": w.Config.Tools, "enabled_tools": w.Config.EnabledTools, "disabled_tools": w.Config.DisabledTools}
	for setting, names := range namesBySetting {
		for _, name := range names {
			if !slices.Contains(known, name) {
				return job.Usagef("unknown tool in the setting %s: %q%s", setting, name, suggest.FormatHint(name, known))
			}
		}
	}
	return nil
}
