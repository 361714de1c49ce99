package instructions

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cli-bridge/runtime/worktree"
)

// fixture is a git repository in home/project.
type fixture struct {
	*testing.T
	home, root string
}

type fileMap = map[string]string

// newFixture returns a repository in which files are committed.
func newFixture(t *testing.T, files fileMap) fixture {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	f := fixture{t, home, filepath.Join(home, "project")}
	f.writeFiles(fileMap{"app.txt": "app\n"})
	f.writeFiles(files)
	f.runGit("init", "-q")
	f.runGit("add", "-A")
	f.runGit("commit", "-qm", "first")
	return f
}

// writeFiles replaces files, by path from the root. The content "-> TARGET" makes a symlink, and "DELETE" only deletes.
func (f fixture) writeFiles(files fileMap) {
	f.Helper()
	for name, content := range files {
		path := filepath.Join(f.root, name)
		_ = os.RemoveAll(path)
		if content == "DELETE" {
			continue
		}
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if target, isSymlink := strings.CutPrefix(content, "-> "); err == nil && isSymlink {
			err = os.Symlink(strings.ReplaceAll(target, "$HOME", f.home), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(strings.ReplaceAll(content, "$HOME", f.home)), 0o666)
		}
		if err != nil {
			f.Fatal(err)
		}
	}
}

func (f fixture) runGit(args ...string) string {
	f.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = f.root
	output, err := cmd.Output()
	if err != nil {
		f.Fatalf("git %v: %v", args, err)
	}
	return string(output)
}

func (f fixture) newRequest() Request {
	return Request{Checkout: worktree.RepositoryReader{Root: f.root}, Root: f.root, Dir: ".", Source: Disk(f.root), MaxBytes: 64 << 10}
}

func (f fixture) newReviewRequest(patch string) Request {
	request := f.newRequest()
	request.Source, request.ChangedFiles = RevertPatch(f.Context(), request.Source, patch, ".", request.Checkout)
	request.IsReview = true
	return request
}

var markerPattern = regexp.MustCompile(`\[(\w+)\]`)

// assertMarkers checks the [markers] in the prefix for request, in order, and returns the prefix.
func (f fixture) assertMarkers(request Request, expected string) string {
	f.Helper()
	prefix := BuildPrefix(f.Context(), request)
	var markers []string
	for _, match := range markerPattern.FindAllStringSubmatch(prefix, -1) {
		markers = append(markers, match[1])
	}
	if actual := strings.Join(markers, " "); actual != expected {
		f.Errorf("markers = %q, expected %q, in:\n%s", actual, expected, prefix)
	}
	return prefix
}

func (f fixture) assertContains(text, expected string) {
	f.Helper()
	if !strings.Contains(text, expected) {
		f.Errorf("expected %q in:\n%s", expected, text)
	}
}
