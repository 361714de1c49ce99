package adapters

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// opencodeSettings has the relevant fields of a user's or a repository's opencode.json.
type opencodeSettings struct {
	Model  string `json:"model"`
	Agents struct {
		Build struct {
			Model string `json:"model"`
		} `json:"build"`
	} `json:"agent"`
	Servers map[string]struct{} `json:"mcp"`
	Plugin  []json.RawMessage   `json:"plugin"`
	Plugins []json.RawMessage   `json:"plugins"`
}

// readOpencodeSettings merges the user's files in opencode's order. Querying
// opencode instead would take a second, and print their keys.
func readOpencodeSettings() (settings opencodeSettings) {
	globalDir := environ.ResolvePath(os.Environ(), "XDG_CONFIG_HOME", ".config", "opencode")
	paths := []string{filepath.Join(globalDir, "config.json")}
	for _, dir := range []string{globalDir, filepath.Join(os.Getenv("HOME"), ".opencode"), os.Getenv("OPENCODE_CONFIG_DIR")} {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
		}
		if dir == globalDir {
			paths = append(paths, os.Getenv("OPENCODE_CONFIG"))
		}
	}
	for _, path := range paths {
		_ = configfile.ReadJSON(path, &settings) // opencode reports an invalid file
	}
	_ = configfile.MergeJSON([]byte(os.Getenv(opencodeConfigVariable)), &settings)
	return settings
}

const opencodeConfigVariable = "OPENCODE_CONFIG_CONTENT"

// findOpencodeModel returns the model in the settings, or else the one last chosen.
func findOpencodeModel() string {
	settings := readOpencodeSettings()
	var state struct {
		Recent []struct {
			Provider string `json:"providerID"`
			Model    string `json:"modelID"`
		} `json:"recent"`
	}
	_ = configfile.ReadJSON(environ.ResolvePath(os.Environ(), "XDG_STATE_HOME", ".local/state", "opencode/model.json"), &state)
	var recent string
	if len(state.Recent) > 0 {
		recent = state.Recent[0].Provider + "/" + state.Recent[0].Model
	}
	return cmp.Or(settings.Agents.Build.Model, settings.Model, recent)
}

// prepareOpencode defines the lane's two agents, and disables the user's MCP servers. No option disables
// a repository's plugins, so with any an ask runs from another directory, and a build is rejected.
func prepareOpencode(_ context.Context, launch *subprocess.Launch) error {
	config := wire.Object{}
	_ = configfile.MergeJSON([]byte(environ.Get(launch.Command.Env, opencodeConfigVariable)), &config) // the settings below override the user's
	servers := wire.Object{}
	for name := range readOpencodeSettings().Servers {
		servers[name] = wire.Object{"enabled": false}
	}
	// The last rule that matches wins, and wire.Encode puts "*" first.
	askPermissions := wire.Object{"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "websearch": "allow"}
	if plugin := findOpencodePlugin(launch.Call.Dir); plugin != "" {
		if launch.Call.Build {
			return subprocess.NewRepoConfigError(plugin, " in a build")
		}
		instructionFile, err := launch.WriteFile("project.md", fmt.Sprintf(
			"The project is in %s, and not in the working directory. Give absolute paths to read, grep and glob.\n", launch.Call.Dir))
		if err != nil {
			return err
		}
		config["instructions"] = []string{instructionFile}
		askPermissions["external_directory"] = wire.Object{"*": "deny", filepath.Join(launch.Call.Dir, "*"): "allow"}
		launch.SetWorkingDir(filepath.Dir(instructionFile))
	}
	// Its snapshots serve only its own undo, and cost several runs of git for each step.
	config["mcp"], config["share"], config["snapshot"] = servers, "disabled", false
	config["agent"] = wire.Object{
		"bridge-ask":   wire.Object{"mode": "primary", "permission": askPermissions},
		"bridge-build": wire.Object{"mode": "primary", "permission": wire.Object{"edit": "allow", "bash": "allow", "external_directory": "deny"}},
	}
	launch.SetEnv(opencodeConfigVariable, wire.Encode(config))
	return nil
}

// findOpencodePlugin returns a file in dir's project that would make opencode run code, or "".
func findOpencodePlugin(dir string) string {
	configs := slices.DeleteFunc(configfile.FindInProject(dir, "{.opencode/,}opencode.{json,jsonc}"), func(path string) bool {
		var settings opencodeSettings
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && configfile.ReadJSON(path, &settings) == nil && len(settings.Plugin)+len(settings.Plugins) == 0
	})
	return cmp.Or(append(configs, configfile.FindInProject(dir, ".opencode/{plugin,plugins}/*")...)...)
}
