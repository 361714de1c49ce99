package catalog

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFindProject_SkipsSymlinkedHome(t *testing.T) {
	home, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	for _, dir := range []string{".git", ".cli-bridge", "notes", "app/.git", "app/.cli-bridge", "app/src"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(home, link); err != nil {
		t.Skip(err)
	}
	t.Setenv("HOME", link)
	t.Setenv("USERPROFILE", link)
	notes, app, src := filepath.Join(home, "notes"), filepath.Join(home, "app"), filepath.Join(home, "app", "src")

	if project, root := FindProject(nil, notes, t.TempDir()), FindRepositoryRoot(notes); project != nil || root != notes {
		t.Errorf("outside a repository: project = %v and root = %s, expected none and %s", project, root, notes)
	}
	if project, root := FindProject(nil, src, t.TempDir()), FindRepositoryRoot(src); project == nil || filepath.Dir(project.Dir) != app || root != app {
		t.Errorf("in a repository: project = %v and root = %s, expected both at %s", project, root, app)
	}
	if project := FindProject(nil, src, filepath.Join(link, "app", ".cli-bridge")); project != nil {
		t.Errorf("FindProject returned the state directory %s", project.Dir)
	}
}
