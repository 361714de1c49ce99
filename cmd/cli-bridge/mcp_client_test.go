package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// formatAskArgs returns the JSON arguments of an ask_<lane> call.
func formatAskArgs(task string) string { return `{"task": ` + toJSON(task) + `}` }

// rawClient is an MCP client that can send lines that the SDK's client would reject.
type rawClient struct {
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

func (env *testEnv) connectRaw() *rawClient {
	server := env.newCommand("serve")
	stdin, err := server.StdinPipe()
	requireNoError(env, err)
	stdout, err := server.StdoutPipe()
	requireNoError(env, err)
	requireNoError(env, server.Start())
	env.Cleanup(func() {
		stdin.Close()
		requireNoError(env, server.Wait())
	})
	raw := &rawClient{stdin, bufio.NewReader(stdout)}
	// Some hosts first probe for a newer protocol.
	raw.roundTrip(`{"jsonrpc":"2.0","id":0,"method":"server/discover","params":{}}`)
	assertMatches(env, raw.roundTrip(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",`+
		`"capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`), `"serverInfo"`)
	raw.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return raw
}

func (r *rawClient) send(line string) { fmt.Fprintln(r.stdin, line) }

// roundTrip sends line and returns the next line of the server's stdout.
func (r *rawClient) roundTrip(line string) string {
	r.send(line)
	answer, _ := r.stdout.ReadString('\n')
	return answer
}

// mcpClient is a session of the SDK's client with a "cli-bridge serve" subprocess.
type mcpClient struct {
	env *testEnv
	*mcp.ClientSession
	server *exec.Cmd
}

// connectClient starts a server, and connects as the host called name with the given root directories.
func (env *testEnv) connectClient(name string, options *mcp.ClientOptions, roots ...string) *mcpClient {
	sdkClient := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, options)
	for _, root := range roots {
		sdkClient.AddRoots(&mcp.Root{URI: "file://" + root})
	}
	server := env.newCommand("serve")
	server.Stderr = os.Stderr
	session, err := sdkClient.Connect(env.Context(), &mcp.CommandTransport{Command: server}, nil)
	requireNoError(env, err)
	env.Cleanup(func() { session.Close() })
	return &mcpClient{env, session, server}
}

func (client *mcpClient) listTools() map[string]*mcp.Tool {
	tools := map[string]*mcp.Tool{}
	for tool, err := range client.Tools(client.env.Context(), nil) {
		requireNoError(client.env, err)
		tools[tool.Name] = tool
	}
	return tools
}

// callTool returns the text of the tool's result, prefixed with "ERROR " if IsError is set.
// args is a JSON object. A protocol error fails the test.
func (client *mcpClient) callTool(tool, args string) string {
	client.env.Helper()
	text, err := client.tryCallTool(client.env.Context(), tool, args)
	requireNoError(client.env, err)
	return text
}

// tryCallTool is like callTool, but returns a protocol error or the cancellation of ctx.
func (client *mcpClient) tryCallTool(ctx context.Context, tool, args string) (string, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}
	params.SetProgressToken("progress")
	result, err := client.CallTool(ctx, params)
	if err != nil {
		return "", err
	}
	if len(result.Content) != 1 || result.StructuredContent != nil {
		client.env.Errorf("expected one text block, got %+v", result)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		text = "ERROR " + text
	}
	return text, nil
}

// newElicitationOptions returns client options that answer every elicitation with action,
// and send its message to questions.
func newElicitationOptions(action string, questions chan<- string) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		questions <- request.Params.Message
		return &mcp.ElicitResult{Action: action, Content: map[string]any{"yes": true}}, nil
	}}
}

// formatToolNames returns the sorted names of the listed tools, with a space before and after each.
func (client *mcpClient) formatToolNames() string {
	return " " + strings.Join(slices.Sorted(maps.Keys(client.listTools())), " ") + " "
}
