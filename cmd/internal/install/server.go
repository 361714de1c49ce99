package install

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/config"
	"cli-bridge/runtime/textfile"
)

// ServerName is the name under which the server is registered with every host.
const ServerName = "cli-bridge"

// Server is the executable and environment with which a host starts the server.
type Server struct {
	Program string
	Env     map[string]string
}

// pathEnvNames are the variables that locate the files of the bridge and its lanes. None is a secret.
var pathEnvNames = []string{
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "CLI_BRIDGE_CONFIG_FILE", "CLI_BRIDGE_LANES_FILE",
	"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "GH_CONFIG_DIR",
}

// NewServer describes the running executable with its current directories and PATH, because some hosts
// clear the environment, and a desktop application's differs from the shell's.
func NewServer() (Server, error) {
	dirs, err := config.FindDirs()
	if err != nil {
		return Server{}, err
	}
	var path []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	s := Server{Env: map[string]string{"PATH": strings.Join(path, string(filepath.ListSeparator)), "CLI_BRIDGE_STATE_DIR": dirs.State}}
	workingDir, _ := os.Getwd()
	for _, name := range pathEnvNames {
		if value := os.Getenv(name); filepath.IsAbs(value) || value != "" && !strings.HasPrefix(name, "XDG_") { // the XDG specification ignores relative paths
			s.Env[name] = textfile.ResolvePath(workingDir, value)
		}
	}
	s.Program, err = findStableExecutablePath()
	return s, err
}

// findStableExecutablePath returns the path of this executable. It prefers a link on PATH, which a
// package manager keeps across upgrades.
func findStableExecutablePath() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	link, _ := exec.LookPath(ServerName)
	linked, linkErr := os.Stat(link)
	if running, err := os.Stat(path); err == nil && linkErr == nil && filepath.IsAbs(link) && os.SameFile(running, linked) {
		return link, nil
	}
	if strings.Contains(path, string(filepath.Separator)+"go-build") {
		return "", errors.New("cannot register a temporary executable built by go run; run go install ./cmd/cli-bridge, and use the installed executable")
	}
	return path, nil
}

// ListOmittedSettings returns the sorted setting variables that are in the environment but not in
// s.Env.
func (s Server) ListOmittedSettings() (names []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if _, written := s.Env[name]; !written && value != "" && (strings.HasPrefix(name, "CLI_BRIDGE_") || strings.HasPrefix(name, "MOONBRIDGE_")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s Server) argv() []string { return []string{s.Program, "serve"} }

func (s Server) env() object {
	env := object{}
	for name, value := range s.Env {
		env[name] = value
	}
	return env
}

// envFlags returns an --env flag for each variable, for a host's own command.
func (s Server) envFlags() (args []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		args = append(args, "--env", name+"="+s.Env[name])
	}
	return args
}
