package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/workspace"
)

// exposedTool is a catalog tool under the name by which a host calls it.
type exposedTool struct {
	name      string
	tool      *catalog.Tool
	lane      *lanes.Lane    // set for ask_<lane> and list_<lane>_models
	fixedArgs signature.Args // the host cannot set these
	// requiresModel is true if lane is the host itself, and hide_host allows only its other models.
	requiresModel bool
}

// listExposedTools returns, by name, the catalog's tools and the per-lane tools of registry.
// It parses no script. A catalog tool takes precedence over a per-lane tool of the same name.
func listExposedTools(w *workspace.Workspace, registry lanes.Registry) map[string]exposedTool {
	byName := map[string]exposedTool{}
	for _, tool := range w.Catalog.Tools() {
		byName[tool.Name] = exposedTool{name: tool.Name, tool: tool}
	}
	addLaneTool := func(lane *lanes.Lane, name, catalogName string) {
		if _, exists := byName[name]; exists || !w.IsAvailable(lane) || !w.Config.AllowsTool(catalogName) {
			return
		}
		byName[name] = exposedTool{
			name: name, tool: byName[catalogName].tool, lane: lane, fixedArgs: signature.Args{"lane": {Strings: []string{lane.Key}}},
			requiresModel: catalogName == "ask" && lane == w.Host && w.Config.HideHost,
		}
	}
	for _, lane := range registry {
		addLaneTool(lane, workspace.AskToolName(lane), "ask")
		if lane.CanListModels() {
			addLaneTool(lane, workspace.ModelsToolName(lane), "list_models")
		}
	}
	delete(byName, "ask")
	return byName
}

// buildSignature returns the signature of t for a host: with the run options, and without fixed or CLI-only parameters.
func (t exposedTool) buildSignature() (*signature.Signature, error) {
	declared, err := t.tool.Signature()
	if err != nil {
		return nil, err
	}
	sig := *declared
	sig.Params = slices.DeleteFunc(slices.Concat(declared.Params, workspace.ListExtraOptions(t.tool, declared)), func(p signature.Param) bool {
		_, isFixed := t.fixedArgs[p.Name]
		return isFixed || p.CLIOnly
	})
	if t.lane != nil && t.tool.Name == "ask" {
		sig.Doc = strings.TrimSpace(fmt.Sprintf("Ask %s (%s). It changes no file. %s", t.lane.Name(), t.lane.Cost, t.lane.Note))
	}
	if model := sig.Param("model"); t.requiresModel && model != nil {
		model.Default, model.Min, model.Help = nil, new(1.0), "Required: this lane is the MCP host, so name a different model"
	}
	return &sig, nil
}

// addTools registers with srv the tools that the settings list for the client of session.
func (s *server) addTools(srv *mcp.Server, session *mcp.ServerSession) (err error) {
	if s.listedWorkspace, err = s.engine.Open(s.dir, getClientName(session)); err != nil {
		return err
	}
	for _, t := range listExposedTools(s.listedWorkspace, s.listedWorkspace.Lanes) {
		if !isListed(s.listedWorkspace, t) {
			continue
		}
		sig, err := t.buildSignature()
		if err != nil {
			sig = &signature.Signature{Doc: "This script fails to load. Call it to get the error.", Writes: true, Tool: true}
		}
		if !sig.Tool {
			continue
		}
		s.isWorkflowListed = s.isWorkflowListed || t.name == "workflow"
		srv.AddTool(&mcp.Tool{
			Name:        t.name,
			Description: sig.Doc,
			InputSchema: t.buildInputSchema(sig.Params),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !sig.Writes}, // DestructiveHint defaults to true
		}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return s.callTool(ctx, t.name, request), nil
		})
	}
	return nil
}
