package server

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/workspace"
)

//go:embed listing.json
var listingJSON []byte

// listing is the content of listing.json: the tools and parameters that tools/list shows. A host pays tokens for
// each listed tool in every request, and some accept only about forty tools. workflow calls the unlisted ones.
type listing struct {
	// Always is listed unless disabled. It contains job_result, because any call may return a run ID.
	Always  []string `json:"always"`
	Default []string `json:"default"`
	Lean    []string `json:"lean"`
	// HiddenOptions and HiddenParams are accepted by ask_<lane> and the presets in Default, but omitted from their schemas.
	HiddenOptions []string `json:"hidden_options"`
	HiddenParams  []string `json:"hidden_params"`
	// HiddenParamsByTool are accepted by a built-in tool, but rarely needed. workflow's describe shows them.
	HiddenParamsByTool map[string][]string `json:"hidden_params_by_tool"`
}

var loadListing = sync.OnceValue(func() (l listing) {
	if err := json.Unmarshal(listingJSON, &l); err != nil {
		panic("listing.json: " + err.Error())
	}
	return l
})

// isListed reports whether the settings of w include t in tools/list.
func isListed(w *workspace.Workspace, t exposedTool) bool {
	settings, lists := w.Config, loadListing()
	isAskTool := t.tool.Name == "ask"
	switch {
	case !settings.AllowsTool(t.name):
		return false
	case slices.Contains(lists.Always, t.name):
		return true
	case len(settings.EnabledTools) > 0:
		return slices.Contains(settings.EnabledTools, t.name)
	case slices.Contains(settings.Tools, t.name) || slices.Contains(settings.Tools, "all"):
		return true
	case settings.Lean && len(settings.DisabledTools) == 0:
		return isAskTool || slices.Contains(lists.Lean, t.name)
	case !slices.Contains(settings.Tools, "default"):
		return false
	case strings.HasPrefix(t.name, "gh_") && t.tool.Origin == catalog.BuiltIn:
		return slices.Contains(lists.Default, t.name) && w.HasProgram("gh")
	}
	return isAskTool || t.tool.Origin != catalog.BuiltIn || slices.Contains(lists.Default, t.name)
}

// buildInputSchema returns the schema of params without the hidden ones. Run options
// have no description, because the server's instructions describe them once for all tools.
func (t exposedTool) buildInputSchema(params []signature.Param) *signature.Schema {
	schema, lists := signature.SchemaOf(params), loadListing()
	isDefaultPreset := t.tool.Origin == catalog.BuiltIn && t.tool.Path != "" && (t.lane != nil || slices.Contains(lists.Default, t.name))
	maps.DeleteFunc(schema.Properties, func(name string, _ *signature.Schema) bool {
		return isDefaultPreset && slices.Contains(lists.HiddenParams, name) ||
			t.tool.Origin == catalog.BuiltIn && slices.Contains(lists.HiddenParamsByTool[t.tool.Name], name)
	})
	for _, property := range schema.Properties { // a model assumes both of these
		if property.Minimum != nil && *property.Minimum == 0 && isDefaultPreset {
			property.Minimum = nil
		}
		if string(property.Default) == "false" && isDefaultPreset {
			property.Default = nil
		}
	}
	for _, option := range workspace.RunOptions {
		switch property := schema.Properties[option.Name]; {
		case property == nil || property.Description != option.Help: // absent, or the script's own parameter
		case isDefaultPreset && slices.Contains(lists.HiddenOptions, option.Name), option.Name == "cwd" && schema.Properties["job_id"] != nil:
			delete(schema.Properties, option.Name)
		default:
			*property = signature.Schema{Type: property.Type}
		}
	}
	return schema
}
