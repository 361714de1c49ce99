package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cli-bridge/lanes/fsutil"
)

// TestMain isolates the tests from the developer's git configuration.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "worktree-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	config := "[user]\nname = User\nemail = user@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n" +
		"[protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n[gc]\nauto = 0\n"
	if err := os.WriteFile(filepath.Join(dir, "gitconfig"), []byte(config), 0o600); err != nil {
		panic(err)
	}
	os.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "gitconfig"))
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("XDG_CONFIG_HOME", dir)
	m.Run()
}

// testReporter is the subset of *testing.T that *rapid.T also implements.
type testReporter interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

var (
	testContext   = context.Background()
	largeLimits   = Limits{Files: 1 << 20, Bytes: 1 << 30}
	pooledOptions = Options{PoolTrees: 4, CopyIgnored: true}
)

// fixture is a checkout and a state directory, both in tempDir.
type fixture struct {
	t                       testReporter
	tempDir, root, stateDir string
	dir                     string // the run's directory
}

// newFixture runs the shell script in an empty directory, which becomes the checkout.
func newFixture(t testReporter, script string) *fixture {
	t.Helper()
	tempDir, err := os.MkdirTemp("", "worktree-")
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, fsutil.RemoveAll(tempDir)) })
	tempDir, err = filepath.EvalSymlinks(tempDir)
	requireNoError(t, err)
	f := &fixture{t: t, tempDir: tempDir, root: filepath.Join(tempDir, "project"), stateDir: filepath.Join(tempDir, "state")}
	f.dir = f.root
	requireNoError(t, os.Mkdir(f.root, 0o777))
	f.runShell(f.root, script)
	return f
}

func requireNoError(t testReporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// assertEqual compares actual and expected by their fmt.Sprint form.
func assertEqual(t testReporter, label string, actual, expected any) {
	t.Helper()
	if fmt.Sprint(actual) != fmt.Sprint(expected) {
		t.Fatalf("%s:\n  actual %+v\nexpected %+v", label, actual, expected)
	}
}

func assertErrorContains(t testReporter, err error, message string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), message) {
		t.Fatalf("error = %v, expected one that contains %q", err, message)
	}
}

// shellPrelude defines write_file FILE TEXT, and commit_all [MESSAGE].
const shellPrelude = `set -e
write_file() { case $1 in */*) [ -d "${1%/*}" ] || mkdir -p "${1%/*}";; esac; printf "$2" > "$1"; }
commit_all() { [ -e .git ] || git init -q; git add -A; git commit -qm "${1:-save}"; }
`

func (f *fixture) runShell(dir, script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-c", shellPrelude+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TEMP_DIR="+f.tempDir, "PWD="+dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s\n%v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// newShadow returns a new Shadow on each call, as a separate process would have.
func (f *fixture) newShadow() *Shadow {
	f.t.Helper()
	checkout, err := Locate(testContext, f.dir)
	requireNoError(f.t, err)
	return NewShadow(checkout, f.stateDir, largeLimits)
}

func (f *fixture) createSnapshot() Snapshot {
	f.t.Helper()
	snapshot, err := f.newShadow().Snapshot(testContext)
	requireNoError(f.t, err)
	return snapshot
}

func (f *fixture) listChangedSince(snapshot Snapshot) []string {
	f.t.Helper()
	paths, err := f.newShadow().git().listChangedPaths(testContext, snapshot.Tree, f.createSnapshot().Tree)
	requireNoError(f.t, err)
	return paths
}

func (f *fixture) acquireTree(snapshot Snapshot) *Tree {
	f.t.Helper()
	tree, err := f.newShadow().AcquireTree(testContext, snapshot, pooledOptions)
	requireNoError(f.t, err)
	f.t.Cleanup(func() { requireNoError(f.t, tree.Close()) })
	return tree
}

func (f *fixture) newTree() *Tree {
	f.t.Helper()
	return f.acquireTree(f.createSnapshot())
}

// runLane runs script in tree as a lane would, and returns the tree's patch.
func (f *fixture) runLane(tree *Tree, script string) string {
	f.t.Helper()
	f.runShell(tree.Dir(), script)
	requireNoError(f.t, tree.UpdateState(testContext))
	return f.readDiff(tree)
}

func (f *fixture) readDiff(tree *Tree, paths ...string) string {
	f.t.Helper()
	var patch strings.Builder
	requireNoError(f.t, tree.Diff(testContext, paths, &patch))
	return patch.String()
}

func (f *fixture) newApplyOptions(zone ...string) ApplyOptions {
	return ApplyOptions{Zone: zone, BackupDir: filepath.Join(f.stateDir, "backups", rand.Text())}
}

func (f *fixture) applyPatch(patch string, zone ...string) ApplyResult {
	f.t.Helper()
	result, err := f.newShadow().Apply(testContext, patch, f.newApplyOptions(zone...))
	requireNoError(f.t, err)
	return result
}

func (f *fixture) applyWithOptions(patch string, options ApplyOptions) ApplyResult {
	f.t.Helper()
	options.BackupDir = f.newApplyOptions().BackupDir
	result, err := f.newShadow().Apply(testContext, patch, options)
	requireNoError(f.t, err)
	return result
}

// listPatchedFiles returns the new path of each file in patch.
func listPatchedFiles(patch string) (names []string) {
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "diff --git ") {
			names = append(names, strings.TrimSpace(line[strings.LastIndex(line, " b/")+len(" b/"):]))
		}
	}
	return names
}

// dirContents maps each path below a directory to its mode and content.
type dirContents map[string]string

func readDirContents(t testReporter, root string) dirContents {
	t.Helper()
	p := dirContents{}
	requireNoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var data []byte
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		p[strings.TrimPrefix(path[len(root):], "/")] = info.Mode().String() + " " + string(data) + target
		return err
	}))
	return p
}

func (p dirContents) withoutPrefix(prefix string) dirContents {
	p = maps.Clone(p)
	maps.DeleteFunc(p, func(path, _ string) bool { return strings.HasPrefix(path, prefix) })
	return p
}

func (p dirContents) listDifferences(expected dirContents) (lines []string) {
	both := maps.Clone(p)
	maps.Copy(both, expected)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if p[path] != expected[path] {
			lines = append(lines, fmt.Sprintf("%s: actual %.300q, expected %.300q", path, p[path], expected[path]))
		}
	}
	return lines
}

func assertSameContents(t testReporter, actual, expected dirContents) {
	t.Helper()
	if lines := actual.listDifferences(expected); len(lines) > 0 {
		t.Fatalf("the files differ:\n%s", strings.Join(lines, "\n"))
	}
}
