package fsutil

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRealPath_ResolvesExistingPrefix(t *testing.T) {
	target, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	for _, suffix := range []string{"", "/missing", "/missing/child/"} {
		if actual, expected := RealPath(link+suffix), filepath.Join(target, suffix); actual != expected {
			t.Errorf("RealPath(link + %q) = %s, expected %s", suffix, actual, expected)
		}
	}
}

func TestContains_ComparesWholeComponents(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		expected  bool
	}{{"/a", "/a", true}, {"/a", "/a/b", true}, {"/", "/a", true}, {"/a", "/ab", false}, {"/a/b", "/a", false}} {
		dir, path := filepath.FromSlash(c.dir), filepath.FromSlash(c.path)
		if Contains(dir, path) != c.expected || AnyContains([]string{"other", dir}, path) != c.expected {
			t.Errorf("Contains or AnyContains of %q and %q is not %t", dir, path, c.expected)
		}
	}
}
