package server

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/builtins/signature"
	"cli-bridge/presets"
	"cli-bridge/runtime/job"
)

// toolByResource maps the name of a resource to the tool whose result is its content.
var toolByResource = map[string]string{"config": "setup", "lane-stats": "lane_stats", "usage-summary": "usage_report"}

func (s *server) addResources(srv *mcp.Server) {
	addResource := func(name string, read func(context.Context, *mcp.ServerSession) (string, error)) {
		resource := &mcp.Resource{URI: "cli-bridge://" + name, Name: name, MIMEType: "application/json"}
		srv.AddResource(resource, func(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			text, err := read(ctx, request.Session)
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: resource.URI, MIMEType: resource.MIMEType, Text: text}}}, err
		})
	}
	for name, tool := range toolByResource {
		addResource(name, func(ctx context.Context, session *mcp.ServerSession) (string, error) {
			return s.runForResult(ctx, session, tool)
		})
	}
	addResource("workflow-schemas/review-diff", func(context.Context, *mcp.ServerSession) (string, error) {
		schema, err := presets.Files.ReadFile("lib/review/result.schema.json")
		return string(schema), err
	})
}

// runForResult runs tool without arguments, and returns its result as JSON.
func (s *server) runForResult(ctx context.Context, session *mcp.ServerSession, tool string) (string, error) {
	w, exposed, err := s.resolveRequest(ctx, toolRequest{toolName: tool}, session)
	if err != nil {
		return "", err
	}
	started, err := s.engine.Start(ctx, w, exposed.tool, signature.Args{}, job.Callbacks{})
	if err != nil {
		return "", err
	}
	report := started.Wait(ctx)
	if report.Status != job.Done {
		return "", errors.New(report.Error)
	}
	return report.Result, nil
}
