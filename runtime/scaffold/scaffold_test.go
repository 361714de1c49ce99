package scaffold

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func assertContent(t *testing.T, path, expected string) {
	t.Helper()
	if actual, err := os.ReadFile(path); err != nil || string(actual) != expected {
		t.Errorf("%s contains %q, %v; expected %q", path, actual, err, expected)
	}
}

func TestWrite_RewritesLoadsAndTestTarget(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "workflows")
	template := Template{
		Path:   "@presets//jury.star",
		Source: "load('lib/a.star', 'a')\nload('@presets//lib/b.star', 'b')\n",
		Test:   `run("jury"); run_failing("jury"); run("jury2")`,
	}
	paths, err := template.Write(dir, "copy")
	if expected := []string{filepath.Join(dir, "copy.star"), filepath.Join(dir, "copy_test.star")}; err != nil || !slices.Equal(paths, expected) {
		t.Fatalf("Write returned %v, %v; expected %v", paths, err, expected)
	}
	assertContent(t, paths[0], "load(\"@presets//lib/a.star\", 'a')\nload('@presets//lib/b.star', 'b')\n")
	assertContent(t, paths[1], `run("copy"); run_failing("copy"); run("jury2")`)
}

func TestWrite_CopiesInvalidScriptWithoutTest(t *testing.T) {
	paths, err := Template{Path: "broken.star", Source: "def ("}.Write(t.TempDir(), "copy")
	if err != nil || len(paths) != 1 {
		t.Fatalf("Write returned %v, %v; expected one path", paths, err)
	}
	assertContent(t, paths[0], "def (")
}

func TestWrite_RollsBackOnNameConflict(t *testing.T) {
	dir := t.TempDir()
	existing := filepath.Join(dir, "copy_test.star")
	if err := os.WriteFile(existing, []byte("# existing"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := GetStarterTemplate().Write(dir, "copy"); err == nil || err.Error() != NewNameConflictError(existing).Error() {
		t.Errorf("Write returned %v, expected a name conflict", err)
	}
	assertContent(t, existing, "# existing")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("directory entries = %v, expected only the existing file", entries)
	}
}
