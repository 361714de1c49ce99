package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// toolArgs is the JSON object of a tool call's arguments.
type toolArgs map[string]any

// A storyDriver is an interface through which a user reaches the tools. Tools and arguments have their MCP names.
type storyDriver interface {
	// callTool returns the output of tool, prefixed with "ERROR " if it failed.
	callTool(tool string, args toolArgs) string
	// callToolWithApproval is like callTool for a tool that asks one question. It calls onQuestion, and then approves.
	callToolWithApproval(tool string, args toolArgs, onQuestion func(question string)) string
}

// commandLineDriver runs one cli-bridge command for each call.
type commandLineDriver struct{ env *realEnv }

var runsSubcommandByTool = map[string]string{
	"jobs_list": "list", "job_status": "show", "job_result": "result", "job_diff": "diff", "job_transcript": "transcript", "build_steer": "steer",
	"job_cancel": "cancel", "job_continue": "continue", "job_apply": "apply", "job_undo": "undo", "job_pr": "pr",
}

// buildCommandArgs returns the command line that is equivalent to a call of tool.
func buildCommandArgs(tool string, args toolArgs) []string {
	argv := []string{tool}
	if subcommand, exists := runsSubcommandByTool[tool]; exists {
		argv = []string{"runs", subcommand}
	}
	positionalNames := []string{"job_id", "task", "instruction"}
	for _, name := range positionalNames {
		if value, exists := args[name]; exists {
			argv = append(argv, fmt.Sprint(value))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if name == "async" {
			argv = append(argv, "--detach")
		} else if !slices.Contains(positionalNames, name) {
			argv = append(argv, fmt.Sprintf("--%s=%v", strings.ReplaceAll(name, "_", "-"), args[name]))
		}
	}
	return argv
}

func (d commandLineDriver) callTool(tool string, args toolArgs) string {
	output, err := d.env.newCommand("cli-bridge", buildCommandArgs(tool, args)...).CombinedOutput()
	if err != nil {
		return fmt.Sprintf("ERROR %v\n%s", err, output)
	}
	return string(output)
}

func (d commandLineDriver) callToolWithApproval(tool string, args toolArgs, onQuestion func(string)) string {
	const pausedExitCode = 5
	output := d.env.runCommand(pausedExitCode, "cli-bridge", buildCommandArgs(tool, args)...)
	onQuestion(output)
	return d.env.runCommand(0, "cli-bridge", "runs", "approve", requireMatch(d.env, output, `runs approve (`+runIDPattern+`)`))
}

// mcpDriver is a host that has no shell. It calls a tool that the server does not list through the tool workflow.
type mcpDriver struct {
	client      *mcpClient
	listedTools map[string]*mcp.Tool
	// questionHandlers contains the handler of the next elicitation, if one is expected.
	questionHandlers chan func(string)
}

func newMCPDriver(env *realEnv) *mcpDriver {
	d := &mcpDriver{questionHandlers: make(chan func(string), 1)}
	server := env.newCommand("cli-bridge", "serve")
	server.Stderr = os.Stderr
	server.Cancel = nil // closing the session ends the server
	sdkClient := mcp.NewClient(&mcp.Implementation{Name: "story", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: d.answerElicitation})
	session, err := sdkClient.Connect(env.Context(), &mcp.CommandTransport{Command: server}, nil)
	requireNoError(env, err)
	env.Cleanup(func() { session.Close() })
	d.client = &mcpClient{&testEnv{TB: env.T}, session, server}
	d.listedTools = d.client.listTools()
	return d
}

func (d *mcpDriver) answerElicitation(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	select {
	case onQuestion := <-d.questionHandlers:
		onQuestion(request.Params.Message)
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"yes": true}}, nil
	default:
		d.client.env.Errorf("unexpected elicitation: %s", request.Params.Message)
		return &mcp.ElicitResult{Action: "decline"}, nil
	}
}

func (d *mcpDriver) callTool(tool string, args toolArgs) string {
	if d.listedTools[tool] == nil {
		return d.client.callTool("workflow", toJSON(toolArgs{"preset": tool, "args": args}))
	}
	return d.client.callTool(tool, toJSON(args))
}

func (d *mcpDriver) callToolWithApproval(tool string, args toolArgs, onQuestion func(string)) string {
	d.questionHandlers <- onQuestion
	output := d.callTool(tool, args)
	if len(d.questionHandlers) > 0 {
		d.client.env.Errorf("%s returned without an elicitation:\n%s", tool, output)
	}
	return output
}
