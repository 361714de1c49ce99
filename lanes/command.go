package lanes

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
)

// DepthVariable is the environment variable with the number of bridges among a process's ancestors.
const DepthVariable = "CLI_BRIDGE_DEPTH"

// nonInheritedVariables are not passed to a child process. Git's would point it at the user's
// repository, as when the bridge runs in a hook. The others make a CLI treat itself as nested in the MCP host.
var nonInheritedVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_CONFIG",
	"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PROJECT_DIR",
	"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID", "OLDPWD",
}

// ExecEnv is the directory, environment, sandbox and output limit of a lane or a command.
type ExecEnv struct {
	Dir      string
	TempDir  string
	Env      []string // nil for this process's environment
	Depth    int      // the number of bridges among this process's ancestors
	Sandbox  supervisor.SandboxPolicy
	Overflow output.Overflow
	// WritableDirs are the directories that a build may change, for a lane that has its own sandbox.
	WritableDirs []string
}

// Command returns the command that runs the program at path in e. args starts with the program's name.
func (e ExecEnv) Command(path string, args []string) supervisor.Command {
	cmd := supervisor.Command{Path: path, Args: args, Dir: e.Dir, Sandbox: e.EffectiveSandbox()}
	cmd.Env = environ.Set(environ.Unset(e.copyEnv(), nonInheritedVariables...), "PWD", e.Dir)
	cmd.Env = environ.Set(cmd.Env, DepthVariable, strconv.Itoa(e.Depth+1))
	cmd.Env = environ.Set(cmd.Env, "TMPDIR", e.TempDir)
	return cmd
}

func (e ExecEnv) copyEnv() []string {
	if e.Env == nil {
		return os.Environ()
	}
	return (&exec.Cmd{Env: e.Env}).Environ() // keeps the last value of each name
}

// SearchPath returns the PATH of a program that runs in e.
func (e ExecEnv) SearchPath() string { return environ.Get(e.copyEnv(), "PATH") }

// EffectiveSandbox returns Sandbox with TempDir among its writable paths.
func (e ExecEnv) EffectiveSandbox() supervisor.SandboxPolicy {
	policy := e.Sandbox
	if policy.Writable != nil {
		policy.Writable = append(slices.Clip(policy.Writable), e.TempDir)
	}
	return policy
}

// NewCommand returns the lane's program with its environment and sandbox, but no arguments.
// values fills the placeholders in Env, and may be nil. It creates the lane's StateDirs.
func (l *Lane) NewCommand(execEnv ExecEnv, values map[string]string) supervisor.Command {
	cmd := execEnv.Command(l.Path(), []string{l.Path()})
	// Undo the redirection of these variables into a worktree, which lacks the lane's login.
	for _, entry := range l.StateDirs {
		if name, _ := cutVariable(entry); os.Getenv(name) != "" {
			cmd.Env = environ.Set(cmd.Env, name, os.Getenv(name))
		}
	}
	cmd.Env = environ.Set(cmd.Env, "PATH", l.extendSearchPath(environ.Get(cmd.Env, "PATH")))
	cmd.Env, _ = l.removeForeignCredentials(cmd.Env, values["model"])
	if metered := l.listWithheldMeteredEnv(); metered != nil {
		// Without its key, a gateway would receive the subscription's token.
		cmd.Env = environ.Unset(cmd.Env, append(metered, l.GatewayEnv...)...)
	}
	cmd.Env = environ.Unset(cmd.Env, l.UnsetEnv...)
	for name, template := range l.Env {
		// If the call names no model, for example, the user's own value of the variable applies.
		lacksValue := func(placeholder string) bool {
			return values[placeholder] == "" && HasPlaceholder([]string{template}, placeholder)
		}
		if !slices.ContainsFunc(optionalPlaceholders, lacksValue) {
			cmd.Env = environ.Set(cmd.Env, name, Expand(template, values))
		}
	}
	for _, dir := range l.resolveStatePaths(l.StateDirs) {
		_ = os.MkdirAll(dir, 0o700) // the sandbox would deny this; the program reports a missing directory
	}
	cmd.Sandbox = l.SandboxPolicy(execEnv)
	return cmd
}

// SandboxPolicy returns the sandbox of the lane's program in execEnv.
func (l *Lane) SandboxPolicy(execEnv ExecEnv) supervisor.SandboxPolicy {
	policy := execEnv.EffectiveSandbox()
	if l.OwnSandbox || policy.Writable == nil {
		return supervisor.SandboxPolicy{}
	}
	policy.Writable = slices.Concat(policy.Writable, l.resolveStatePaths(l.StateDirs), l.resolveStatePaths(l.StateFiles))
	return policy
}

// cutVariable splits "${NAME}/rest". For an entry of another form, name is "".
func cutVariable(entry string) (name, rest string) {
	if reference, found := strings.CutPrefix(entry, "${"); found {
		name, rest, _ = strings.Cut(reference, "}")
		return name, rest
	}
	return "", entry
}

// resolveStatePaths returns the absolute path of each entry that is absolute, starts with
// a variable that the lane or the user sets, or is relative to the home directory.
func (l *Lane) resolveStatePaths(entries []string) (paths []string) {
	for _, entry := range entries {
		name, rest := cutVariable(entry)
		if name == "" && filepath.IsAbs(entry) {
			paths = append(paths, entry)
			continue
		}
		name = cmp.Or(name, "HOME")
		if dir := cmp.Or(Expand(l.Env[name], nil), os.Getenv(name)); filepath.IsAbs(dir) {
			paths = append(paths, filepath.Join(dir, strings.TrimPrefix(rest, "~/")))
		}
	}
	return paths
}
