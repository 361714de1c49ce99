package main

import "slices"

// bridge is an MCP server that calls the CLIs.
type bridge struct {
	name    string
	role    role
	command []string
	env     []string
	// tools maps each supported lane to its tool. promptKey is that tool's prompt argument.
	tools     map[string]string
	promptKey string
}

var askTools = map[string]string{
	"stub": "ask_stub", "claude": "ask_claude", "gpt": "ask_gpt", "gemini": "ask_gemini", "qwen": "ask_qwen", "opencode": "ask_opencode",
}

var (
	cliBridge     = bridge{name: "cli-bridge", role: roleSelf, command: []string{"cli-bridge", "serve"}, tools: askTools, promptKey: "task"}
	cliBridgeCold = bridge{name: "cli-bridge, `warm` off", role: roleInformational, command: cliBridge.command, env: []string{"CLI_BRIDGE_WARM=off"}, tools: askTools, promptKey: "task"}
)

// .ci/lanes pins their versions.
var peers = []bridge{
	{
		name: "codex-mcp-server", role: rolePeer, command: []string{"codex-mcp-server"},
		tools: map[string]string{"stub": "codex", "gpt": "codex"}, promptKey: "prompt",
	},
	{
		name: "claude-code-mcp", role: rolePeer, command: []string{"claude-code-mcp"},
		env:   []string{"IS_SANDBOX=1"}, // otherwise claude rejects its flags when run as root
		tools: map[string]string{"stub": "claude_code", "claude": "claude_code"}, promptKey: "prompt",
	},
	{name: "cli-bridge-mcp", role: rolePeer, command: []string{"cli-bridge-mcp"}, tools: askTools, promptKey: "task"},
	{
		name: "moonbridge", role: rolePeer, command: []string{"moonbridge"},
		tools: map[string]string{"stub": "spawn_agent", "gpt": "spawn_agent"}, promptKey: "prompt",
	},
}

func listBridges() []bridge { return slices.Concat([]bridge{cliBridge}, peers) }

// realLane is a real CLI, with the fastest arguments for one prompt on stdin.
type realLane struct {
	key, program  string
	args, env     []string
	targetSpeedup float64 // of a warm call over the CLI alone
}

var opencode = realLane{"opencode", "opencode", []string{"run", "--pure", "--title", "bench"}, nil, 8}

var realLanes = []realLane{
	{"claude", "claude", []string{"-p", "--safe-mode", "--no-session-persistence"}, nil, 2},
	{"gpt", "codex", []string{"exec", "--ephemeral", "-"}, nil, 2},
	{"gemini", "gemini", []string{"--skip-trust"}, []string{"GEMINI_CLI_NO_RELAUNCH=true"}, 8},
	{"qwen", "qwen", []string{"--safe-mode"}, nil, 8},
	opencode,
}
