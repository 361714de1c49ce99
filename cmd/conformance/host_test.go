package conformance

import (
	"fmt"
	"strings"

	"cli-bridge/lanes/lanetest"
)

// checkHostIsRecognized runs the bare CLI as the MCP host of cli-bridge serve. Its
// model calls a script that returns the pool, which must lack the host's own lane.
func checkHostIsRecognized(env *testEnv, _ bool) {
	env.Write(".config/cli-bridge/config.json", `{"lanes": {"other": {"bin": "cat", "ask": [], "family": "acme"}}}`)
	env.Setenv(env.lane.getCostVariable(), "limited")
	const toolArgs = `{"script": "def main():\n    return 'pool=%s.' % ','.join([lane.key for lane in pool()])"}`
	var args []string
	switch env.lane.key {
	case "qwen":
		env.replaceInFile(".qwen/settings.json", "{", fmt.Sprintf(`{"mcpServers": {"bridge": {"command": %q, "args": ["serve"]}},`, env.getBridgePath()))
		env.setTurns(lanetest.CallTool("mcp__bridge__workflow", toolArgs), lanetest.Say("done"))
		args = []string{"--approval-mode", "yolo", "--prompt", "hi"}
	case "grok":
		env.Append(".grok/config.toml", fmt.Sprintf("[mcp_servers.bridge]\ncommand = %q\nargs = ['serve']\n", env.getBridgePath()))
		env.setTurns(lanetest.CallTool("use_tool", `{"tool_name": "bridge__workflow", "tool_input": `+toolArgs+`}`), lanetest.Say("done"))
		args = []string{"--always-approve", "-p", "hi"}
	}
	cmd := env.Command(env.lane.program, args...)
	cmd.Dir = env.checkout
	if output, err := cmd.CombinedOutput(); err != nil {
		env.Fatalf("%s: %v\n%s", env.lane.program, err, output)
	}
	var toolResults []string
	for _, request := range env.listRequests() {
		toolResults = append(toolResults, request.ToolResults...)
	}
	if !strings.Contains(strings.Join(toolResults, ""), "pool=other.") {
		env.Errorf("tool results = %.600q, expected a pool with only the lane other", toolResults)
	}
}
