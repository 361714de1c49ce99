// Package sandbox decides which paths a lane or a worktree command may write to, and explains a denial. The
// supervisor enforces the policy.
package sandbox

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/lanes/supervisor"
)

// Policy lists the protected and writable paths of one run.
type Policy struct {
	// Protected lists the checkouts and the files of cli-bridge itself. No default path makes them writable.
	Protected []string
	// Writable lists the paths that are allowed in addition to the temporary directories and the toolchain
	// caches.
	Writable []string
}

// NewSandboxPolicy returns the policy for the supervisor: p with the default writable paths added, and with
// the home directory protected.
func (p Policy) NewSandboxPolicy() supervisor.SandboxPolicy {
	protected := fsutil.RealPaths(p.Protected)
	defaults := slices.Concat(listTemporaryDirs(), []string{"/dev", "/proc"})
	for _, cache := range listCaches() {
		defaults = append(defaults, cache.path)
	}
	home := fsutil.RealPath(getHomeDir())
	defaults = slices.DeleteFunc(defaults, func(path string) bool {
		resolved, err := filepath.EvalSymlinks(path)
		return err != nil || !filepath.IsAbs(resolved) || resolved == home || fsutil.AnyContains(protected, resolved)
	})
	return supervisor.SandboxPolicy{Writable: append(defaults, p.Writable...), Protected: append(protected, home)}
}

// CreateCaches creates the cache directories of the toolchains that are installed or that projectDir uses,
// except in a protected path. It ignores failures, which the toolchain reports later.
func (p Policy) CreateCaches(projectDir string) {
	protected := fsutil.RealPaths(p.Protected)
	isUsed := map[string]bool{"-": false}
	for _, cache := range listCaches() {
		if _, err := os.Lstat(cache.path); err == nil {
			continue
		}
		if _, isKnown := isUsed[cache.names]; !isKnown {
			isUsed[cache.names] = slices.ContainsFunc(strings.Split(cache.names, ","), func(name string) bool {
				_, programErr := exec.LookPath(name)
				_, fileErr := os.Lstat(filepath.Join(projectDir, name))
				return programErr == nil || fileErr == nil
			})
		}
		if isUsed[cache.names] && !fsutil.AnyContains(protected, fsutil.RealPath(cache.path)) {
			_ = os.MkdirAll(cache.path, 0o755)
		}
	}
}

func getHomeDir() string {
	home, _ := os.UserHomeDir() // if it is unknown, listCaches skips the ~ paths
	return home
}

func listTemporaryDirs() []string {
	return []string{os.TempDir(), "/tmp", "/var/tmp", os.Getenv("XDG_RUNTIME_DIR")}
}

//go:embed caches.txt
var cacheTable string

// cacheEntry is one line of caches.txt. names lists, with commas, the programs and project files that
// indicate its use.
type cacheEntry struct{ names, path string }

// listCaches returns the entries of cacheTable, with ~ and variables expanded.
func listCaches() (caches []cacheEntry) {
	for line := range strings.Lines(cacheTable) {
		fields := strings.Fields(line)
		if len(fields) != 2 || fields[0] == "#" {
			continue
		}
		prefix, rest, _ := strings.Cut(fields[1], "/")
		dir := getHomeDir()
		if name, isVariable := strings.CutPrefix(prefix, "$"); isVariable {
			dir, _, _ = strings.Cut(getToolchainSetting(name), string(os.PathListSeparator)) // GOPATH is a list
		}
		if filepath.IsAbs(dir) {
			caches = append(caches, cacheEntry{fields[0], filepath.Join(dir, rest)})
		}
	}
	return caches
}

// getToolchainSetting returns the environment variable name, or else the value that go env -w stored for
// it.
func getToolchainSetting(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	_, value, _ := strings.Cut(readGoSettings(), "\n"+name+"=")
	value, _, _ = strings.Cut(value, "\n")
	return value
}

var readGoSettings = sync.OnceValue(func() string {
	configDir, _ := os.UserConfigDir()
	settings, _ := os.ReadFile(filepath.Join(configDir, "go", "env")) // most users have none
	return "\n" + string(settings)
})
