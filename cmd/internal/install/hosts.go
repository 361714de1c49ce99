package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"cli-bridge/builtins/suggest"
	"cli-bridge/runtime/jsonedit"
)

// Host is an MCP client with which the server can be registered.
type Host struct {
	Key, Name string
	// Files are the candidate paths of its settings, in order of preference.
	Files []string

	aliases []string
	format  format
	entry   func(Server) object
	// addCommand and removeCommand are the host's own commands, or nil.
	addCommand    func(Server) []string
	removeCommand []string
	// corruptsFile reports whether those commands would corrupt a settings file that contains text.
	corruptsFile func(text string, s Server) bool
	advice       string
}

// object is a part of a host's settings, as JSON or TOML decodes it.
type object = map[string]any

// Hosts returns every supported host, with its file paths resolved from the environment.
func Hosts() ([]Host, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	resolveDir := func(variable string, fallback ...string) string {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(home, filepath.Join(fallback...))
	}
	joinPaths := func(dir string, names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
		return paths
	}
	xdgConfigDir := resolveDir("XDG_CONFIG_HOME", ".config")
	appConfigDir, _ := os.UserConfigDir()
	appConfigDir = cmp.Or(appConfigDir, xdgConfigDir)
	zedDir := map[string]string{"darwin": filepath.Join(home, ".config", "zed"), "windows": filepath.Join(appConfigDir, "Zed")}[runtime.GOOS]

	return []Host{{
		Key: "claude", Name: "Claude Code", aliases: []string{"claude-code"},
		Files: joinPaths(resolveDir("CLAUDE_CONFIG_DIR"), ".claude.json"), format: jsonFormat("mcpServers"), entry: newTypedEntry,
		addCommand: func(s Server) []string {
			return slices.Concat([]string{"claude", "mcp", "add", "--scope", "user", ServerName}, s.envFlags(), []string{"--"}, s.argv())
		},
		removeCommand: []string{"claude", "mcp", "remove", "--scope", "user", ServerName},
		corruptsFile:  func(text string, _ Server) bool { return text != "" && !json.Valid([]byte(text)) },
		advice:        "Start a new session; /mcp shows the server.",
	}, {
		Key: "claude-desktop", Name: "Claude Desktop",
		Files: joinPaths(appConfigDir, "Claude/claude_desktop_config.json"), format: jsonFormat("mcpServers"), entry: newPlainEntry,
		advice: "Restart Claude Desktop.",
	}, {
		Key: "codex", Name: "Codex", aliases: []string{"gpt"},
		Files: joinPaths(resolveDir("CODEX_HOME", ".codex"), "config.toml"), format: tomlFormat("mcp_servers"), entry: newPlainEntry,
		addCommand: func(s Server) []string {
			return slices.Concat([]string{"codex", "mcp", "add", ServerName}, s.envFlags(), []string{"--"}, s.argv())
		},
		removeCommand: []string{"codex", "mcp", "remove", ServerName},
		advice:        "Start a new session; /mcp shows the server.",
	}, {
		Key: "gemini", Name: "Gemini CLI", aliases: []string{"gemini-cli"},
		Files: joinPaths(resolveDir("GEMINI_CLI_HOME"), ".gemini/settings.json"), format: jsonFormat("mcpServers"), entry: newPlainEntry,
		addCommand: func(s Server) []string {
			return slices.Concat([]string{"gemini", "mcp", "add", "--scope", "user", ServerName}, s.argv(), s.envFlags())
		},
		removeCommand: []string{"gemini", "mcp", "remove", "--scope", "user", ServerName},
		// These commands expand each $VARIABLE of other servers, which may be a secret, and truncate a value
		// at "=".
		corruptsFile: func(text string, s Server) bool {
			return strings.Contains(text, "$") || strings.Contains(strings.Join(slices.Collect(maps.Values(s.Env)), ""), "=")
		},
		advice: "Start a new session in a directory that Gemini trusts; /mcp shows the server.",
	}, {
		Key: "opencode", Name: "opencode",
		Files: joinPaths(filepath.Join(xdgConfigDir, "opencode"), "opencode.json", "opencode.jsonc", "config.json"), format: jsonFormat("mcp"),
		entry: func(s Server) object { return object{"type": "local", "command": s.argv(), "environment": s.env()} },
		addCommand: func(s Server) []string {
			return slices.Concat([]string{"opencode", "mcp", "add", ServerName}, s.envFlags(), []string{"--"}, s.argv())
		},
		advice: "Restart opencode; opencode mcp list shows the server.",
	}, {
		Key: "cursor", Name: "Cursor",
		Files: joinPaths(home, ".cursor/mcp.json"), format: jsonFormat("mcpServers"), entry: newPlainEntry,
		advice: "Restart Cursor.",
	}, {
		Key: "vscode", Name: "VS Code", aliases: []string{"code", "vs-code"},
		Files: joinPaths(appConfigDir, "Code/User/mcp.json"), format: jsonFormat("servers"), entry: newTypedEntry,
		addCommand: func(s Server) []string {
			entry := newTypedEntry(s)
			entry["name"] = ServerName
			return []string{"code", "--add-mcp", jsonedit.Encode(entry, "", "")}
		},
		advice: `Start the server from the command "MCP: List Servers".`,
	}, {
		Key: "zed", Name: "Zed",
		Files: joinPaths(cmp.Or(zedDir, filepath.Join(xdgConfigDir, "zed")), "settings.json"), format: jsonFormat("context_servers"), entry: newPlainEntry,
		advice: "The Agent Panel's settings show the server.",
	}}, nil
}

func newPlainEntry(s Server) object {
	return object{"command": s.Program, "args": s.argv()[1:], "env": s.env()}
}

func newTypedEntry(s Server) object {
	entry := newPlainEntry(s)
	entry["type"] = "stdio"
	return entry
}

// Find returns the host whose key or alias matches input, ignoring case and separators.
func Find(hosts []Host, input string) (Host, error) {
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(input))
	var keys []string
	for _, host := range hosts {
		keys = append(keys, host.Key)
		if host.Key == name || slices.Contains(host.aliases, name) {
			return host, nil
		}
	}
	return Host{}, fmt.Errorf("unknown host %q%s; expected one of %s", input, suggest.FormatHint(name, keys), strings.Join(keys, ", "))
}
