package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/lanes"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/workspace"
)

// callTool runs the tool name, and waits for it up to the setting wait_s. A run that takes longer continues in the background.
func (s *server) callTool(ctx context.Context, name string, call *mcp.CallToolRequest) *mcp.CallToolResult {
	request, err := parseToolRequest(name, call.Params.Arguments)
	formatter := resultFormatter{engine: s.engine, settings: s.listedWorkspace.Config, asJSON: request.args.getString("output_format") == "json"}
	if err != nil {
		return formatter.buildResult(job.NewFailedReport(err))
	}
	w, exposed, err := s.resolveRequest(ctx, request, call.Session)
	if err != nil {
		return formatter.buildResult(job.NewFailedReport(err))
	}
	formatter.settings = w.Config
	if request.describeOnly {
		return formatter.buildResult(exposed.describeTool())
	}
	if w.Project.IsTrustExpired() {
		formatter.callNotices = append(formatter.callNotices, "Tell the user: "+w.Project.FormatTrustWarning())
	}
	args, ignored, err := exposed.bindArguments(request.args)
	if ignored != nil {
		formatter.callNotices = append(formatter.callNotices, "These unknown arguments were ignored: "+strings.Join(ignored, ", "))
	}
	if err != nil {
		return formatter.buildResult(job.NewFailedReport(err))
	}

	progress := startProgress(ctx, call)
	defer progress.stop()
	// The run must outlive the request, whose context ends when this function returns.
	runCtx, cancelRun := context.WithCancelCause(s.ctx)
	started, err := s.engine.Start(runCtx, w, exposed.tool, args, job.Callbacks{Observe: progress.observe, Ask: newAskFunc(call.Session)})
	if err != nil {
		cancelRun(nil)
		return formatter.buildResult(job.NewFailedReport(err))
	}
	waitCtx, cancelWait := context.WithTimeout(ctx, w.Config.Wait.Duration())
	defer cancelWait()
	report := started.Wait(waitCtx)
	switch {
	case s.ctx.Err() != nil || report.Status != job.Running:
		cancelRun(nil)
	case ctx.Err() != nil: // the host cancelled the request
		cancelRun(job.ErrCancelled)
	default:
		go func() {
			started.Wait(runCtx)
			cancelRun(nil)
		}()
	}
	if report.Status == job.Running && ctx.Err() == nil {
		report.Progress = s.engine.LoadProgress(ctx, report.RunID)
	}
	return formatter.buildResult(report)
}

// resolveRequest returns the workspace and the tool of request. It opens the
// workspace again for each call, so that edits to scripts and settings take effect.
func (s *server) resolveRequest(ctx context.Context, request toolRequest, session *mcp.ServerSession) (*workspace.Workspace, exposedTool, error) {
	dir := textfile.ResolvePath("", request.args.getString("cwd"))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.getDefaultDir(ctx, session), dir)
	}
	w, err := s.engine.Open(dir, getClientName(session))
	if err != nil {
		return nil, exposedTool{}, err
	}
	if request.scriptSource != "" {
		tool, err := w.Catalog.Inline(request.scriptSource)
		return w, exposedTool{name: "the script", tool: tool}, err
	}
	exposed, err := findExposedTool(w, request.toolName)
	if errors.As(err, new(*catalog.NotFoundError)) { // a tool of the server's project may be called with another cwd
		if serverWorkspace, openErr := s.engine.Open(s.dir, ""); openErr == nil && serverWorkspace.Dir != w.Dir {
			exposed, err = findExposedTool(serverWorkspace, request.toolName)
		}
	}
	return w, exposed, err
}

// findExposedTool returns the tool inputName of w, listed or not. It returns an error if a host may not call it.
func findExposedTool(w *workspace.Workspace, inputName string) (exposedTool, error) {
	name := catalog.ToolName(inputName)
	// Searching PATH for the program of every lane would slow each call.
	namedLanes := slices.DeleteFunc(slices.Clone(w.Lanes), func(lane *lanes.Lane) bool {
		return name != workspace.AskToolName(lane) && name != workspace.ModelsToolName(lane)
	})
	exposed, exists := listExposedTools(w, namedLanes)[name]
	if exists {
		name = exposed.tool.Name
	}
	switch _, err := w.Catalog.Find(name); {
	case err != nil && !errors.As(err, new(*catalog.NotFoundError)): // an untrusted project defines a tool of this name
		return exposed, err
	case !exists && name == "ask":
		return exposed, errors.New("ask is not an MCP tool; call ask_<lane>, such as ask_gpt")
	case !exists:
		return exposed, &catalog.NotFoundError{Name: inputName, Known: slices.Collect(maps.Keys(listExposedTools(w, w.Lanes))), ListCommand: "workflow with no argument"}
	}
	if sig, err := exposed.tool.Signature(); err == nil && !sig.Tool {
		return exposed, fmt.Errorf("%s is available only on the command line, not as an MCP tool; ask the user to run it", exposed.name)
	}
	if !w.Config.AllowsTool(exposed.name) {
		return exposed, fmt.Errorf("tool %s is disabled by the setting disabled_tools", exposed.name)
	}
	return exposed, nil
}
