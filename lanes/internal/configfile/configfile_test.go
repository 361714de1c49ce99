package configfile_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/internal/configfile"
)

func TestFindInProject_StopsBelowHome(t *testing.T) {
	dir := calltest.NewCall(t, "").Dir
	calltest.WriteFile(t, os.Getenv("HOME"), "app.txt", "")
	if actual := configfile.FindInProject(filepath.Join(dir, "sub"), "app.*"); !slices.Equal(actual, []string{filepath.Join(dir, "app.txt")}) {
		t.Errorf("FindInProject = %q, expected only the project's app.txt", actual)
	}
}

func TestReadJSON_MergesFileWithComments(t *testing.T) {
	settings := struct{ A, B int }{A: 1}
	for _, path := range []string{calltest.WriteFile(t, t.TempDir(), "settings", `{"b": 2,} // comment`), filepath.Join(t.TempDir(), "missing")} {
		if err := configfile.ReadJSON(path, &settings); err != nil || settings.A != 1 || settings.B != 2 {
			t.Errorf("after %s: settings = %+v, %v; expected 1 and 2", path, settings, err)
		}
	}
}
