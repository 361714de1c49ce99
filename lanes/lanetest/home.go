package lanetest

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// exitTimeout is how long a process may take to end before it is killed.
const exitTimeout = 5 * time.Second

// T is the part of testing.TB that Home and Model use, so that a benchmark program can use them too.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A Home is a fresh user account in which real programs can run. It is removed
// when the test ends.
type Home struct {
	Dir  string // HOME
	Work string // an empty directory outside HOME, where commands start

	t   T
	bin string
	env map[string]string
}

// NewHome makes a home whose PATH has the system directories, node, git and rg. It
// fails the test unless the process is [Isolated].
func NewHome(t T) *Home {
	t.Helper()
	if !Isolated() {
		t.Fatalf("lanetest: NewHome was called outside Isolate, where a real program could reach the network")
	}
	// The names of t.TempDir are too long for a socket's path.
	root, err := os.MkdirTemp("", "lanetest")
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, os.RemoveAll(root)) })
	createDir := func(name string) string {
		path := filepath.Join(root, name)
		requireNoError(t, os.Mkdir(path, 0o700))
		return path
	}
	h := &Home{Dir: createDir("home"), Work: createDir("work"), t: t, bin: createDir("bin")}
	h.env = map[string]string{
		"HOME": h.Dir,
		// Codex makes no helper programs when its home lies under TMPDIR.
		"TMPDIR": createDir("tmp"),
		"LANG":   "C.UTF-8",
		"PATH":   h.bin + ":/usr/bin:/bin",
	}
	for _, name := range []string{"node", "git", "rg"} {
		// Only some programs require these, so a machine may lack them.
		if _, err := exec.LookPath(name); err == nil {
			h.Link(name)
		}
	}
	return h
}

// Env returns the complete environment for a process in this home.
func (h *Home) Env() []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(h.env)) {
		env = append(env, name+"="+h.env[name])
	}
	return env
}

// Add installs a CLI, configured to talk to model with a dummy key.
func (h *Home) Add(program string, model *Model) {
	h.t.Helper()
	newConfig, ok := programs[program]
	if !ok {
		h.t.Fatalf("lanetest: cannot add %q: expected one of %v", program, slices.Sorted(maps.Keys(programs)))
	}
	h.Link(program)
	config := newConfig(model.URL)
	for path, content := range config.files {
		h.Write(path, content)
	}
	maps.Copy(h.env, config.env)
}

// Getenv returns a variable of the home.
func (h *Home) Getenv(name string) string { return h.env[name] }

// Setenv sets a variable for the commands that are prepared from now on.
func (h *Home) Setenv(name, value string) { h.env[name] = value }

// Link puts a program from the test process's PATH on the home's PATH, without
// configuring it. Linking it again does nothing.
func (h *Home) Link(program string) {
	h.t.Helper()
	target, err := exec.LookPath(program)
	requireNoError(h.t, err)
	if err := os.Symlink(target, filepath.Join(h.bin, program)); !os.IsExist(err) {
		requireNoError(h.t, err)
	}
}

// Write creates or replaces a file under HOME, making its directories.
func (h *Home) Write(relativePath, content string) {
	h.t.Helper()
	path := filepath.Join(h.Dir, relativePath)
	requireNoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(h.t, os.WriteFile(path, []byte(content), 0o600))
}

// Append adds to an existing file under HOME, such as tables to .codex/config.toml.
func (h *Home) Append(relativePath, content string) {
	h.t.Helper()
	before, err := os.ReadFile(filepath.Join(h.Dir, relativePath))
	requireNoError(h.t, err)
	h.Write(relativePath, string(before)+content)
}

// Command prepares a program from the home's PATH, or one named by its path, to
// run in Work with Env. The test must wait for it: one that is still running at
// the end is terminated, but may write to the home while that is being removed.
func (h *Home) Command(name string, args ...string) *exec.Cmd {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), h.lookPath(name), args...)
	cmd.Dir, cmd.Env = h.Work, h.Env()
	// SIGKILL would leave the CLIs' own children behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = exitTimeout
	return cmd
}

func (h *Home) lookPath(name string) string {
	h.t.Helper()
	if strings.Contains(name, "/") {
		return name
	}
	for _, dir := range filepath.SplitList(h.env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	h.t.Fatalf("lanetest: %s is not on the home's PATH; Add or Link it first", name)
	return ""
}
