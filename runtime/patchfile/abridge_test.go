package patchfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadAbridged_OmitsLargestFiles(t *testing.T) {
	const small = "diff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-diff --git x\n+y\n"
	const header = "diff --git a/log b/log\nnew file mode 100644\nindex 0..3\n"
	whole := small + header + "--- /dev/null\n+++ b/log\n@@ -0,0 +1 @@\n+" + strings.Repeat("diff --git ", 20_000) + "\n" + small
	path := filepath.Join(t.TempDir(), "patch")
	if err := os.WriteFile(path, []byte(whole), 0o600); err != nil {
		t.Fatal(err)
	}
	for maxBytes, expected := range map[int]string{len(whole): whole, len(whole) - 1: small + header + omissionMarker + small, 10: ""} {
		text, isAbridged, err := ReadAbridged(path, maxBytes, maxBytes)
		if text != expected || (err != nil) != (expected == "") || err == nil && isAbridged == (text == whole) {
			t.Errorf("with maxBytes %d: %.300q, isAbridged %t, error %v", maxBytes, text, isAbridged, err)
		}
	}
}
