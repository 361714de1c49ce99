package instructions

import (
	"regexp"
	"strings"
	"testing"
)

func TestRevertPatch_ReturnsEarlierVersion(t *testing.T) {
	for name, test := range map[string]struct {
		before, change fileMap
		expected       string
		needsBlobIDs   bool
	}{
		"edit":           {before: fileMap{"AGENTS.md": "[a]\n[b]\n[c]\n"}, change: fileMap{"AGENTS.md": "[a]\n[new]\n[c]\n"}, expected: "a b c"},
		"append":         {before: fileMap{"AGENTS.md": "[a]\n"}, change: fileMap{"AGENTS.md": "[a]\n[new]\n"}, expected: "a"},
		"prepend":        {before: fileMap{"AGENTS.md": "[a]\n"}, change: fileMap{"AGENTS.md": "[new]\n[a]\n"}, expected: "a"},
		"truncate":       {before: fileMap{"AGENTS.md": "[a]\n[b]\n"}, change: fileMap{"AGENTS.md": "[a]\n"}, expected: "a b"},
		"add":            {before: fileMap{"AGENTS.md": "[a]"}, change: fileMap{"AGENTS.override.md": "[new]", ".claude/rules/é \"x\".md": "[new]"}, expected: "a"},
		"delete":         {before: fileMap{"AGENTS.md": "[a]\n", ".claude/rules/x.md": "[b]\n"}, change: fileMap{"AGENTS.md": "DELETE", ".claude": "DELETE"}, expected: "a b"},
		"rename from":    {before: fileMap{"AGENTS.md": "[a]\n"}, change: fileMap{"AGENTS.md": "DELETE", "old notes.md": "[a]\n"}, expected: "a"},
		"rename to":      {before: fileMap{"notes.md": "[new]\n"}, change: fileMap{"notes.md": "DELETE", "AGENTS.md": "[new]\n"}},
		"import":         {before: fileMap{"CLAUDE.md": "@x.md @y.md", "x.md": "[a]\n"}, change: fileMap{"x.md": "[new]\n", "y.md": "[newer]\n"}, expected: "a"},
		"subdirectory":   {before: fileMap{"sub/AGENTS.md": "[a]\n", "other/AGENTS.md": "[no]\n"}, change: fileMap{"sub/deep/x.go": "x\n"}, expected: "a"},
		"CRLF and BOM":   {before: fileMap{"AGENTS.md": "\uFEFF[a]\r\n[b]\r\n"}, change: fileMap{"AGENTS.md": "\uFEFF[a]\r\n[new]\r\n"}, expected: "a b"},
		"file to link":   {before: fileMap{"AGENTS.md": "[a]\n", "x.md": "[new]\n"}, change: fileMap{"AGENTS.md": "-> x.md"}, expected: "a"},
		"link to dir":    {before: fileMap{"x/CLAUDE.md": "[new]\n"}, change: fileMap{".claude": "-> x"}},
		"dir to link":    {before: fileMap{".claude/CLAUDE.md": "[a]\n", "x/CLAUDE.md": "[new]\n"}, change: fileMap{".claude": "-> x"}, expected: "a"},
		"symlink target": {fileMap{"AGENTS.md": "-> x.md", "x.md": "[a]", "y.md": "[new]"}, fileMap{"AGENTS.md": "-> y.md"}, "a", true},
		"UTF-16":         {fileMap{"AGENTS.md": "\xff\xfe[\x00a\x00]\x00"}, fileMap{"AGENTS.md": "\xff\xfe[\x00b\x00]\x00"}, "a", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.before)
			f.writeFiles(test.change)
			f.runGit("add", "-A")
			patches := []string{f.runGit("diff", "--cached", "--binary", "--find-renames")}
			if !test.needsBlobIDs {
				patches = append(patches, regexp.MustCompile(`(?m)^index .*\n`).ReplaceAllString(patches[0], ""))
			}
			for _, patch := range patches {
				f.assertMarkers(f.newReviewRequest(patch), test.expected)
			}
			f.runGit("reset", "-q", "--hard") // the patch is not applied yet
			for _, patch := range patches {
				f.assertMarkers(f.newReviewRequest(patch), test.expected)
			}
		})
	}
}

func TestRevertPatch_RevertsCommittedChange(t *testing.T) {
	f := newFixture(t, fileMap{"AGENTS.md": "[a]\n[b]\n"})
	f.writeFiles(fileMap{"AGENTS.md": "[a]\n[new]\n"})
	f.runGit("commit", "-qam", "second")
	f.writeFiles(fileMap{"AGENTS.md": "[a]\n[new]\n[newer]\n"})
	f.assertMarkers(f.newReviewRequest(f.runGit("diff", "HEAD~1...HEAD")), "a b")
}

func TestRevertPatch_TakesNoTextFromPatch(t *testing.T) {
	const header = "--- a/AGENTS.md\n+++ b/AGENTS.md\n"
	for name, test := range map[string]struct{ patch, expected string }{
		"forged deleted line":  {header + "@@ -1,3 +1,2 @@\n [a]\n-[forged]\n [b]\n", "a b"},
		"forged deleted file":  {"--- a/CLAUDE.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-[forged]\n", "a b"},
		"neither side matches": {header + "@@ -1 +1 @@\n-[x]\n+[y]\n", ""},
		"wrong line counts":    {"Here is the patch:\n" + header + "@@ -1,7 +1,9 @@\n [a]\n+[b]\n", "a"},
		"other directory":      {"--- old/AGENTS.md\t2020-01-01\n+++ new/AGENTS.md\t2020-01-02\n@@ -1 +1,2 @@\n [a]\n+[b]\n", "a"},
		"CRLF patch":           {strings.ReplaceAll(header+"@@ -1 +1,2 @@\n [a]\n+[b]\n", "\n", "\r\n"), "a"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fileMap{"AGENTS.md": "[a]\n[b]\n"})
			f.assertMarkers(f.newReviewRequest(test.patch), test.expected)
		})
	}
}

func FuzzParsePatch(f *testing.F) {
	f.Add("diff --git a/x b/x\nindex 1234567..89abcde 120000\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", "b\n")
	f.Add("diff --git \n@@\n@@\n\n--- /\n+++ \"..\"\n", "")
	f.Fuzz(func(t *testing.T, patch, text string) {
		for _, file := range parsePatch(patch) {
			if strings.HasPrefix(file.oldName, "../") || strings.HasPrefix(file.newName, "../") {
				t.Errorf("the names %q and %q are not both inside the project", file.oldName, file.newName)
			}
			if unchanged, _ := file.matchSide(text, newSide); len(unchanged) > len(text)+1 {
				t.Errorf("matchSide(%q) returned the longer text %q", text, unchanged)
			}
		}
	})
}
