package instructions

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cli-bridge/lanes"
)

var geminiRules = lanes.InstructionRules{
	Native: lanes.NativeInstructions{
		StartupPatterns: []string{"GEMINI.md"}, NestedNames: []string{"GEMINI.md"}, SkillPatterns: []string{"skills/*/SKILL.md"}, FollowsImports: true,
	},
}

func TestBuildPrefix_OmitsNativeFiles(t *testing.T) {
	f := newFixture(t, fileMap{"GEMINI.md": "[native] @x.md", "x.md": "[import]", "CLAUDE.md": "-> GEMINI.md", "AGENTS.md": "[a]"})
	request := f.newRequest()
	request.Lane = geminiRules
	f.assertMarkers(request, "a")
	request.Lane.Native.FollowsImports = false
	f.assertMarkers(request, "a import")
}

func TestHasNativeConflict(t *testing.T) {
	for name, test := range map[string]struct {
		before, change       fileMap
		isDisabled, expected bool
	}{
		"no native file":          {before: fileMap{"AGENTS.md": "a"}, isDisabled: true},
		"disabled":                {before: fileMap{"sub/GEMINI.md": "a"}, isDisabled: true, expected: true},
		"unrelated change":        {before: fileMap{"GEMINI.md": "a", "sub/GEMINI.md": "b"}, change: fileMap{"AGENTS.md": "new"}},
		"edited":                  {before: fileMap{"GEMINI.md": "a"}, change: fileMap{"GEMINI.md": "new"}, expected: true},
		"unchanged skill":         {before: fileMap{"skills/a/SKILL.md": "a"}, change: fileMap{"x.go": "new"}},
		"added skill":             {change: fileMap{"skills/a/SKILL.md": "new"}, expected: true},
		"added with a NUL":        {change: fileMap{"GEMINI.md": "new\x00"}, expected: true},
		"nested import edited":    {before: fileMap{"sub/GEMINI.md": "@../x.md", "x.md": "a"}, change: fileMap{"x.md": "new"}, expected: true},
		"nested and in prefix":    {before: fileMap{"sub/GEMINI.md": "a"}, change: fileMap{"sub/x.go": "new"}, expected: true},
		"import of a .env":        {before: fileMap{"GEMINI.md": "@.env", ".env": "a"}, expected: true},
		"symlink out of the root": {before: fileMap{"GEMINI.md": "-> ../x.md", "../x.md": "a"}, expected: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.before)
			request := f.newRequest()
			if test.change != nil {
				f.writeFiles(test.change)
				f.runGit("add", "-A")
				request = f.newReviewRequest(f.runGit("diff", "--cached"))
			}
			request.Lane = geminiRules
			if actual, err := HasNativeConflict(t.Context(), request, test.isDisabled); actual != test.expected || err != nil {
				t.Errorf("HasNativeConflict = %t, %v; expected %t", actual, err, test.expected)
			}
		})
	}
}

func TestRemoveNativeFiles_StaysInRoot(t *testing.T) {
	f := newFixture(t, fileMap{".kimi-code": "-> ../outside", "../outside/AGENTS.md": "a", "AGENTS.md": "b", "sub/AGENTS.md": "c"})
	request := f.newRequest()
	request.Lane.Native = lanes.NativeInstructions{StartupPatterns: []string{"AGENTS.md", ".kimi-code/AGENTS.md"}, NestedNames: []string{"AGENTS.md"}}
	expected := []string{"AGENTS.md", ".kimi-code/AGENTS.md", "sub/AGENTS.md"}
	if actual, err := RemoveNativeFiles(t.Context(), request); !slices.Equal(actual, expected) || err != nil {
		t.Errorf("RemoveNativeFiles = %q, %v; expected %q", actual, err, expected)
	}
	for _, name := range expected {
		if _, err := os.Stat(filepath.Join(f.root, name)); err == nil {
			t.Errorf("%s still exists", name)
		}
	}
	if _, err := os.Stat(filepath.Join(f.home, "outside/AGENTS.md")); err != nil {
		t.Errorf("the file outside the root was deleted: %v", err)
	}
}
