// Package server exposes the catalog's tools to an MCP host, over stdio.
// docs/reference/mcp.md lists the host behaviour that each workaround is for.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/runtime"
	"cli-bridge/runtime/workspace"
)

const instructions = `cli-bridge lets you consult the other AI coding CLIs on this machine (lanes), have them vote on your work, or delegate a task to them in a private worktree. The tool workflow calls many more tools than are listed (debate, best_of, security_review and others), and runs scripts of your own.

A slow call returns a run id and continues in the background: job_result waits for it.

Options that the tools share, shown in their schemas or not:
- cwd: the project directory, if it is not your first root
- output_format: "json" for one JSON object
- async: return the run id immediately
- resume_id: continue that run, without repeating completed lane calls
- dry_run: only estimate the calls
- max_calls, max_credits, deadline_s: limits at which the run pauses
- include_paid: also use metered lanes; pass it only if the user asks
- wait_for_limits: wait until a lane's rate limit resets`

// From 2026-07-28 on, a server cannot ask for roots during a call, and a host
// that probes for that version would then fail to initialize.
var protocolVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// freeMemoryDelay is the idle time after which the server returns unused memory to
// the operating system. The Go runtime would retain that of a large call for minutes.
const freeMemoryDelay = 3 * time.Second

// listRootsTimeout limits the wait for a host's response to roots/list.
const listRootsTimeout = 5 * time.Second

// server is the state of one MCP session.
type server struct {
	ctx    context.Context // the parent context of every run
	engine *runtime.Engine
	dir    string // the directory of calls that have neither a cwd nor a root

	// addTools sets these, at the first request that needs the tools.
	addToolsOnce     sync.Once
	addToolsErr      error
	listedWorkspace  *workspace.Workspace
	isWorkflowListed bool
}

// Serve serves MCP on stdin and stdout until the host closes stdin or ctx ends. It then cancels its runs.
func Serve(ctx context.Context, engine *runtime.Engine, dir, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := newMCPServer(ctx, engine, dir, version).Run(ctx, newTransport(ctx, os.Stdin, os.Stdout, cancel))
	if errors.Is(err, context.Canceled) || ctx.Err() != nil {
		return nil //nolint:nilerr // a disconnect or a signal is the normal end
	}
	return err
}

// newMCPServer returns a server for one session. Its runs are cancelled when ctx ends.
func newMCPServer(ctx context.Context, engine *runtime.Engine, dir, version string) *mcp.Server {
	engine.IsServer = true
	s := &server{ctx: ctx, engine: engine, dir: cmp.Or(dir, os.Getenv("CLAUDE_PROJECT_DIR"))}
	srv := mcp.NewServer(&mcp.Implementation{Name: "cli-bridge", Version: version}, &mcp.ServerOptions{
		Instructions:              instructions,
		Capabilities:              &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
		SupportedProtocolVersions: protocolVersions,
	})
	addPrompts(srv)
	s.addResources(srv)
	srv.AddReceivingMiddleware(freeMemoryWhenIdle, recoverPanics, s.newToolMiddleware(srv))
	return srv
}

// freeMemoryWhenIdle is a middleware that releases memory freeMemoryDelay after the last request.
func freeMemoryWhenIdle(next mcp.MethodHandler) mcp.MethodHandler {
	timer := time.AfterFunc(freeMemoryDelay, func() {
		debug.FreeOSMemory()
		debug.FreeOSMemory() // a sync.Pool retains its buffers through one collection
	})
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		defer timer.Reset(freeMemoryDelay)
		return next(ctx, method, request)
	}
}

// recoverPanics is a middleware that converts a panic to an error, because the SDK would let it terminate the process.
func recoverPanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("internal error, which is a bug in cli-bridge: the request handler panicked: %v", cause)
			}
		}()
		return next(ctx, method, request)
	}
}

// newToolMiddleware returns a middleware that adds the tools to srv on first use, because the list depends
// on the client's name. If workflow is listed, it also dispatches calls to unlisted tools by their own names.
func (s *server) newToolMiddleware(srv *mcp.Server) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" || method == "tools/call" {
				s.addToolsOnce.Do(func() { s.addToolsErr = s.addTools(srv, request.GetSession().(*mcp.ServerSession)) })
				if s.addToolsErr != nil {
					return nil, s.addToolsErr
				}
			}
			if call, ok := request.(*mcp.CallToolRequest); ok && s.isWorkflowListed {
				return s.callTool(ctx, call.Params.Name, call), nil
			}
			return next(ctx, method, request)
		}
	}
}

func getClientName(session *mcp.ServerSession) string {
	if params := session.InitializeParams(); params != nil && params.ClientInfo != nil {
		return params.ClientInfo.Name
	}
	return ""
}

// getDefaultDir returns the host's first file root, or s.dir if it has none.
func (s *server) getDefaultDir(ctx context.Context, session *mcp.ServerSession) string {
	if params := session.InitializeParams(); params == nil || params.Capabilities == nil || params.Capabilities.RootsV2 == nil {
		return s.dir
	}
	ctx, cancel := context.WithTimeout(ctx, listRootsTimeout)
	defer cancel()
	roots, err := session.ListRoots(ctx, nil)
	if err != nil {
		return s.dir
	}
	for _, root := range roots.Roots {
		if uri, err := url.Parse(root.URI); err == nil && uri.Scheme == "file" {
			return toLocalPath(uri)
		}
	}
	return s.dir
}

// toLocalPath returns the path of a file URI, without the slash that precedes a Windows drive letter.
func toLocalPath(uri *url.URL) string {
	if path := strings.TrimPrefix(uri.Path, "/"); filepath.VolumeName(path) != "" {
		return path
	}
	return uri.Path
}
