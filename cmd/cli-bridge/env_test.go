package main

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// stateDir and databasePath are relative to testEnv.dir.
const (
	stateDir     = "home/.local/state/cli-bridge"
	databasePath = stateDir + "/state.db"
)

// testEnv is an isolated home directory and project with stub lanes, as created by
// createEnvironment. Its methods take paths relative to dir, and fail the test on an error.
type testEnv struct {
	testing.TB
	dir  string
	vars []string
}

// newTestEnv returns a testEnv whose processes also get extraVars, each in the form NAME=VALUE.
func newTestEnv(t testing.TB, extraVars ...string) *testEnv {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	requireNoError(t, err)
	vars, err := createEnvironment(dir)
	requireNoError(t, err)
	return &testEnv{t, dir, append(vars, extraVars...)}
}

func (env *testEnv) resolvePath(name string) string { return filepath.Join(env.dir, name) }

func (env *testEnv) writeFile(name, text string) {
	requireNoError(env, os.MkdirAll(filepath.Dir(env.resolvePath(name)), 0o777))
	requireNoError(env, os.WriteFile(env.resolvePath(name), []byte(text), 0o666))
}

func (env *testEnv) writeWorkflow(name, source string) {
	env.writeFile("home/.config/cli-bridge/workflows/"+name+".star", source)
}

func (env *testEnv) readFile(name string) string {
	data, err := os.ReadFile(env.resolvePath(name))
	requireNoError(env, err)
	return string(data)
}

// waitForFile blocks until the file exists, and returns its content.
func (env *testEnv) waitForFile(name string) string {
	requireNoError(env, waitForPath(env.resolvePath(name)))
	return env.readFile(name)
}

// newCommand returns a cli-bridge command that runs in the project directory.
func (env *testEnv) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(env.resolvePath("bin/cli-bridge"), args...)
	cmd.Dir, cmd.Env = env.resolvePath("repo"), env.vars
	return cmd
}

// newShellCommand returns a command that runs line with sh in the project directory.
func (env *testEnv) newShellCommand(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = env.resolvePath("repo"), env.vars
	return cmd
}

// runCommand runs cli-bridge, requires exit code expectedCode, and returns its stdout and stderr.
func (env *testEnv) runCommand(expectedCode int, args ...string) string {
	env.Helper()
	cmd := env.newCommand(args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != expectedCode {
		env.Fatalf("%v: %v, expected exit code %d:\n%s", args, cmd.ProcessState, expectedCode, output)
	}
	return string(output)
}

// createEnvironment creates a home directory, a project directory and the directories of the
// stub lanes under dir. It returns the variables that select them. No real lane CLI is on the PATH.
func createEnvironment(dir string) ([]string, error) {
	for _, name := range []string{"repo", "home", "log", "signals", "bin"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o777); err != nil {
			return nil, err
		}
	}
	for _, program := range []string{
		"cli-bridge", "git", "sh", "cat", "sleep", "mv", "cp", "rm", "ln", "ls", "mkdir", "chmod", "grep", "head", "tail", "tr",
		"wc", "date", "env", "true", "false", "yes", "touch", "setsid", "printf", "echo", "test", "kill", "sed", "cmp", "git-lfs",
	} {
		path, err := exec.LookPath(program)
		if err != nil {
			continue
		}
		if err := os.Symlink(path, filepath.Join(dir, "bin", program)); err != nil {
			return nil, err
		}
	}
	fixtures := filepath.Join(repoRoot, "testdata", "fixtures")
	return []string{
		"ROOT=" + repoRoot,
		"PATH=" + filepath.Join(dir, "bin"),
		"HOME=" + filepath.Join(dir, "home"),
		"STATE=" + filepath.Join(dir, "home", ".local", "state", "cli-bridge"),
		"LOG=" + filepath.Join(dir, "log"),
		"SIGNALS=" + filepath.Join(dir, "signals"),
		"STUB=" + filepath.Join(fixtures, "stub.sh"),
		"CLI_BRIDGE_LANES_FILE=" + filepath.Join(fixtures, "lanes.json"),
		"CLI_BRIDGE_EXTRA_PATH=" + filepath.Join(dir, "bin"),
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GORACE=atexit_sleep_ms=0",
	}, nil
}

// runShell runs line with sh in the project directory, requires exit code 0, and returns its stdout and stderr.
func (env *testEnv) runShell(line string) string {
	env.Helper()
	output, err := env.newShellCommand(line).CombinedOutput()
	if err != nil {
		env.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func openDatabase(path string) (*sql.DB, error) {
	return sql.Open("sqlite", path+"?_pragma=busy_timeout(30000)")
}

// openStore opens state.db, and closes it at the end of the test.
func (env *testEnv) openStore() *sql.DB {
	db, err := openDatabase(env.resolvePath(databasePath))
	requireNoError(env, err)
	env.Cleanup(func() { db.Close() })
	return db
}
