package pathmap

import (
	"os"
	"path/filepath"
	"testing"

	"cli-bridge/lanes/fsutil"
)

func TestReplace_MatchesWholeDirectories(t *testing.T) {
	paths := Map{{"/src/app", "/tree"}, {"/src/app/state", "/src/app/state"}, {"/src/app/.venv", "/overlay"}}
	for text, expected := range map[string]string{
		`#!/src/app/bin "/src/app" file:///src/app`: `#!/tree/bin "/tree" file:///tree`,
		`/src/app2 /old/src/app /a-b/src/app`:       `/src/app2 /old/src/app /a-b/src/app`,
		`-I/src/app/include --root=/src/app`:        `-I/tree/include --root=/tree`,
		`/src/app/.venv/bin:/src/app/state/x`:       `/overlay/bin:/src/app/state/x`,
	} {
		if actual := paths.Replace(text); actual != expected {
			t.Errorf("Replace(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestWithAliases_FollowsASymlinkToTheCheckout(t *testing.T) {
	dir := fsutil.RealPath(t.TempDir())
	if err := os.Symlink(dir, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	text := "/usr/bin:" + dir + "/link/app/src"
	if actual := (Map{{dir + "/app", "/tree"}}).WithAliases(text).Replace(text); actual != "/usr/bin:/tree/src" {
		t.Errorf("%q became %q", text, actual)
	}
}
