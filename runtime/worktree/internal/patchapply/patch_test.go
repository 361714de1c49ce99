package patchapply

import (
	"reflect"
	"strings"
	"testing"
)

// Patches against the files of newTestApplier.
const (
	modifyPatch = "diff --git a/a b/a\nindex aa..bb 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n"
	createPatch = "diff --git a/new/c b/new/c\nnew file mode 100644\nindex 00..cc\n--- /dev/null\n+++ b/new/c\n@@ -0,0 +1 @@\n+c\n"
	deletePatch = "diff --git a/dir/b b/dir/b\ndeleted file mode 100644\nindex dd..00\n--- a/dir/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n"
	renamePatch = "diff --git a/a b/z\nsimilarity index 100%\nrename from a\nrename to z\n"
)

func parsePatch(t *testing.T, text string) Patch {
	t.Helper()
	patch, err := Parse(text)
	requireNoError(t, err)
	return patch
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s = %#v, expected %#v", label, actual, expected)
	}
}

func TestParse_RejectsInvalidPatches(t *testing.T) {
	for text, expected := range map[string]string{
		"hello": "no file changes found",
		strings.TrimSuffix(modifyPatch, "+new\n"):           "cannot parse the patch",
		strings.Replace(createPatch, "100644", "160000", 1): "submodule",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Parse(%q): error %v, expected one that contains %q", text, err, expected)
		}
	}
}

func TestPatch_ListsPathsAndBlobs(t *testing.T) {
	patch := parsePatch(t, createPatch+deletePatch+renamePatch)
	assertEqual(t, "Paths", patch.Paths(), []string{"a", "dir/b", "new/c", "z"})
	assertEqual(t, "Blobs", patch.Blobs(), []string{"dd"})
	assertEqual(t, "ListCreated", patch.ListCreated(), []string{"new/c", "z"})
	assertEqual(t, "ListResults", patch.ListResults(), []Result{{"new/c", "cc"}, {"dir/b", "00"}, {"z", ""}})
	assertEqual(t, "Without", patch.ExcludePaths(func(path string) bool { return path == "z" }).Paths(), []string{"dir/b", "new/c"})
}

func TestIsSafePath_RejectsEscapesAndGitDirAliases(t *testing.T) {
	for _, path := range []string{"a", "dir/b", ".gitignore", ".github/x", "a..b"} {
		assertEqual(t, path, IsSafePath(path), true)
	}
	for _, path := range []string{".", "/a", "../a", "a//b", `a\..\b`, ".git/x", "a/.GIT", ".git. /x", ".git:x/y", "git~1/x", ".g\u200cit/x"} {
		assertEqual(t, path, IsSafePath(path), false)
	}
}
