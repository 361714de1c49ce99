package adapters

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// codex implements the event stream of codex exec --json.
var codex = &subprocess.Adapter{Prepare: prepareCodex, NewParser: newCodexParser, Server: codexServer}

// prepareCodex disables the repository's configuration and the user's MCP servers.
// Both would run outside the sandbox, and one server may be this bridge.
func prepareCodex(ctx context.Context, launch *subprocess.Launch) error {
	call := launch.Call
	serverNames, err := listCodexMCPServers(ctx, launch)
	if err != nil {
		return err
	}
	launch.ExtraArgs = []string{
		"-c", "projects=" + formatTOMLTable(configfile.ListAncestors(call.Dir), `{trust_level="untrusted"}`),
		"-c", "mcp_servers=" + formatTOMLTable(serverNames, `{enabled=false}`),
	}
	if call.Effort != "" && call.Model == "" {
		config := configfile.ReadTOML[struct{ Model string }](getCodexPath(launch, "config.toml"))
		launch.SetEffort(launch.Lane.TranslateEffort(config.Model, call.Effort))
	}
	if call.Build { // codex's own sandbox replaces the bridge's, and provides /dev and /proc
		roots := slices.DeleteFunc(slices.Clone(call.WritableDirs), func(dir string) bool { return dir == "/dev" || dir == "/proc" })
		launch.ExtraArgs = append(launch.ExtraArgs, "-c", "sandbox_workspace_write.writable_roots="+wire.Encode(append([]string{}, roots...)))
	}
	return nil
}

// formatTOMLTable returns an inline table in which each of keys has value.
func formatTOMLTable(keys []string, value string) string {
	entries := make([]string, len(keys))
	for i, key := range keys {
		entries[i] = wire.Encode(key) + "=" + value
	}
	return "{" + strings.Join(entries, ",") + "}"
}

// codexMCPServerCache maps a program and a version of its config file to the result of listCodexMCPServers.
var codexMCPServerCache sync.Map

// listCodexMCPServers returns the names of the user's MCP servers, which can only be disabled by name.
func listCodexMCPServers(ctx context.Context, launch *subprocess.Launch) ([]string, error) {
	cacheKey := launch.Command.Path + configfile.GetVersion(getCodexPath(launch, "config.toml"))
	if names, ok := codexMCPServerCache.Load(cacheKey); ok {
		return names.([]string), nil
	}
	listing, err := launch.RunInfoCommand(ctx, "mcp", "list", "--json", "--disable", "plugins")
	if err != nil {
		return nil, err
	}
	var servers []struct {
		Name string `json:"name"`
	}
	if err := json.Unmarshal([]byte(listing.Stdout), &servers); err != nil {
		return nil, fmt.Errorf("codex mcp list --json printed invalid JSON: %w", err)
	}
	names := make([]string, len(servers))
	for i, server := range servers {
		names[i] = server.Name
	}
	codexMCPServerCache.Store(cacheKey, names)
	return names, nil
}

func getCodexPath(launch *subprocess.Launch, name string) string {
	return environ.ResolvePath(launch.Command.Env, "CODEX_HOME", ".codex", name)
}

type codexLine struct {
	Type     string    `json:"type"`
	ThreadID string    `json:"thread_id"`
	Message  string    `json:"message"`
	Item     codexItem `json:"item"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage wire.TokenCounts `json:"usage"`
}

func newCodexParser(state *subprocess.CallState) subprocess.Parser {
	subagents := newCodexSubagents(state)
	return subprocess.Parser{
		ParseStdoutLine: func(line []byte) { parseCodexEvent(state, subagents, line) },
		PollLogs:        subagents.pollLogs,
		Finalize:        func() { readCodexSessionLog(state) },
	}
}

func parseCodexEvent(state *subprocess.CallState, subagents *codexSubagents, line []byte) {
	switch e := wire.Decode[codexLine](line); e.Type {
	case "thread.started":
		state.Result.Session.ID = e.ThreadID
	case "item.started":
		state.ReportProgress(e.Item.Command)
		e.Item.reportToolCall(state, false)
		if e.Item.Type != "todo_list" { // which stays open for the whole turn
			state.SuspendIdleTimeout(e.Item.ID)
		}
	case "item.completed":
		state.EndTool(e.Item.ID)
		state.ReportRecovery()
		state.ReportProgress(e.Item.Text)
		subagents.addThreads(e.Item.ReceiverThreadIDs...)
		state.PollLogs() // a subagent's tool calls precede the item that follows them
		e.Item.reportToolCall(state, true)
		if e.Item.Type == "agent_message" {
			state.ReportMessage(e.Item.Text)
			state.Result.Text = e.Item.Text
		}
	case "error":
		state.ReportRetry(state.ClassifyMessage(e.Message))
	case "turn.failed":
		state.Result.Failure = state.ClassifyMessage(e.Error.Message)
	case "turn.completed":
		state.IsComplete = true
		state.SetSessionUsage(lanes.Usage(e.Usage))
	}
}

// readCodexSessionLog sets the result's model, which no event names, from the session's log.
func readCodexSessionLog(state *subprocess.CallState) {
	type turnContext struct {
		Payload struct {
			Model string `json:"model"`
		} `json:"payload"`
	}
	if sessionID := state.Result.Session.ID; sessionID != "" {
		wire.ReadEventLog(findCodexLog(state.Launch, sessionID), "turn_context", func(e turnContext) { state.Result.Model = e.Payload.Model })
	}
}

// findCodexLog returns the path of the log of threadID, or "". Its directory is named for the local date on which the thread began.
func findCodexLog(launch *subprocess.Launch, threadID string) string {
	for _, day := range []time.Time{time.Now(), time.Now().AddDate(0, 0, -1)} {
		dir := filepath.Join(getCodexPath(launch, "sessions"), day.Format("2006/01/02"))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), threadID+".jsonl") {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return ""
}
