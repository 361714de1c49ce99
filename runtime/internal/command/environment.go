package command

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/runtime/sandbox"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/treeenv"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// NestingDepth returns the number of cli-bridge processes among the ancestors of this process.
var NestingDepth = sync.OnceValue(func() int {
	inherited, _ := strconv.Atoi(os.Getenv(lanes.DepthVariable))
	return max(inherited, supervisor.CountAncestorSupervisors())
})

// EnvFactory creates the execution environments of one run. It is safe for concurrent use.
type EnvFactory struct {
	workspace     *workspace.Workspace
	scratchDir    string
	outputDir     string
	tempDir       func() (string, error)
	protectedDirs func() []string
}

// NewEnvFactory returns a factory whose temporary files are deleted when lock is released. Output
// that exceeds max_output_bytes is saved in outputDir. protectedDirs returns the directories
// that the sandbox protects in addition to the workspace's checkout.
func NewEnvFactory(w *workspace.Workspace, lock *store.RunLock, outputDir string, protectedDirs func() []string) *EnvFactory {
	return &EnvFactory{workspace: w, scratchDir: lock.ScratchDir, outputDir: outputDir, tempDir: sync.OnceValues(lock.MakeTempDir), protectedDirs: protectedDirs}
}

// newPolicy returns a policy that protects the run's checkouts, the checkout of dir, and cli-bridge's own files.
func (f *EnvFactory) newPolicy(dir string) sandbox.Policy {
	w := f.workspace
	protected := slices.Concat(worktree.ProtectedDirs(w.Dir), f.protectedDirs(), []string{w.Dirs.State, w.Dirs.Config})
	// These files may be in any directory, and they name programs that the next run would start.
	for _, path := range []string{w.Dirs.UserFile(), string(w.Config.LanesFile)} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // excludes /dev/null
			protected = append(protected, path)
		}
	}
	if dir != w.Dir {
		protected = append(protected, worktree.ProtectedDirs(dir)...)
	}
	return sandbox.Policy{Protected: protected, Writable: w.Config.SandboxWritable}
}

// NewUnsandboxed returns an environment in dir without a sandbox.
func (f *EnvFactory) NewUnsandboxed(dir string) (lanes.ExecEnv, error) {
	tempDir, err := f.tempDir()
	overflow := output.Overflow{Limit: f.workspace.Config.MaxOutputBytes, Dir: f.outputDir}
	return lanes.ExecEnv{Dir: dir, TempDir: tempDir, Depth: NestingDepth(), Overflow: overflow}, err
}

// NewReadOnly returns an environment in dir for a lane that must not modify dir.
func (f *EnvFactory) NewReadOnly(dir string) (lanes.ExecEnv, error) {
	env, err := f.NewUnsandboxed(dir)
	if f.workspace.Config.Sandbox {
		env.Sandbox = f.newPolicy(dir).NewSandboxPolicy()
	}
	return env, err
}

// NewForAllowedCommand returns an environment in the workspace for a command of the allow-list. It may write
// outside the protected directories, because no model selects it and it refreshes its own logins and caches.
func (f *EnvFactory) NewForAllowedCommand() (lanes.ExecEnv, error) {
	env, err := f.NewUnsandboxed(f.workspace.Dir)
	if f.workspace.Config.Sandbox {
		env.Sandbox = supervisor.SandboxPolicy{Writable: []string{"/"}, Protected: f.newPolicy(env.Dir).Protected}
	}
	return env, err
}

// NewForTree returns an environment in treeDir for a program that may modify the worktree and the directories of treeEnv.
func (f *EnvFactory) NewForTree(treeDir string, treeEnv *treeenv.Environment) (lanes.ExecEnv, error) {
	env, err := f.NewUnsandboxed(treeDir)
	policy := f.newPolicy(f.workspace.Dir)
	policy.CreateCaches(treeDir)
	rules := policy.NewSandboxPolicy()
	rules.Writable = slices.Concat(rules.Writable, treeEnv.WritableDirs)
	rules.Protected = slices.Concat(rules.Protected, treeEnv.PythonPrefixes)
	env.Env, env.WritableDirs = treeEnv.Environ(), rules.ListWritableDirs()
	if f.workspace.Config.Sandbox {
		env.Sandbox = rules
	}
	return env, err
}

// MakeScratchDir creates a directory whose name starts with prefix. It is deleted when the run ends.
func (f *EnvFactory) MakeScratchDir(prefix string) (string, error) {
	if err := os.MkdirAll(f.scratchDir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(f.scratchDir, prefix+"-")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// NewProbeEnv returns an environment for querying a CLI's version, login or models. Its directory
// is empty, so that no project's settings affect the CLI. remove deletes that directory.
func NewProbeEnv(maxOutputBytes int) (env lanes.ExecEnv, remove func(), err error) {
	dir, err := os.MkdirTemp("", "cli-bridge-")
	env = lanes.ExecEnv{Dir: dir, TempDir: dir, Depth: NestingDepth(), Overflow: output.Overflow{Limit: maxOutputBytes, Dir: dir}}
	return env, func() { _ = os.RemoveAll(dir) }, err
}
