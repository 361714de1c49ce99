package instructions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/lanes"
)

func TestBuildPrefix_CollectsProjectFiles(t *testing.T) {
	for name, test := range map[string]struct {
		committed, uncommitted fileMap
		dir, expected          string
	}{
		"from the root to the directory": {
			committed: fileMap{
				"AGENTS.md": "[a]", "CLAUDE.md": "[b]", ".claude/CLAUDE.md": "[c]", ".github/copilot-instructions.md": "[d]",
				".claude/rules/go/tests.md": "[f]", ".claude/rules/notes.txt": "[no]", "sub/GEMINI.md": "[e]", "other/AGENTS.md": "[no]",
				"sub/deeper/AGENTS.md": "[no]", "../AGENTS.md": "[no]",
			},
			dir: "sub", expected: "a b c d e f",
		},
		"override":       {committed: fileMap{"AGENTS.override.md": "[a]", "AGENTS.md": "[no]"}, expected: "a"},
		"empty override": {committed: fileMap{"AGENTS.override.md": "\n", "AGENTS.md": "[a]"}, expected: "a"},
		"duplicates": {
			committed: fileMap{"AGENTS.md": "[a]\n", "CLAUDE.md": "-> AGENTS.md", "GEMINI.md": "@./AGENTS.md", "QWEN.md": "\uFEFF[a]\r\n"},
			expected:  "a",
		},
		"UTF-16": {committed: fileMap{"AGENTS.md": "\xff\xfe[\x00a\x00]\x00\r\x00\n\x00"}, expected: "a"},
		"imports": {
			committed: fileMap{
				"CLAUDE.md": "[a] See @docs/one.md, @my\\ notes.md#top and @$HOME/project/Makefile. Ask @alice.", "docs/one.md": "[b] @two.md",
				"docs/two.md": "[c] @../CLAUDE.md", "my notes.md": "[d]", "Makefile": "[e]",
			},
			expected: "a b c d e",
		},
		"text that is not an import": {
			committed: fileMap{"CLAUDE.md": "[a] `cat @x.md` me@x.md\n````\n```\n@x.md\n````\n@y.md", "x.md": "[no]", "y.md": "[b]"},
			expected:  "a b",
		},
		"forbidden imports": {
			committed: fileMap{
				"CLAUDE.md":  "[a] @../outside.md @~/outside.md @$HOME/outside.md @.env @.env.prod @key.json @private.md @link/outside.md @.git/x.md @new.md",
				".gitignore": "private.md", ".env.prod": "[no]", "link": "-> ..", "../outside.md": "[no]",
			},
			uncommitted: fileMap{".env": "[no]", "key.json": "[no]", "private.md": "[no]", ".git/x.md": "[no]", "new.md": "[b]"},
			expected:    "a b",
		},
		"forbidden symlinks": {
			committed: fileMap{
				"AGENTS.md": "-> ../CLAUDE.md", "CLAUDE.md": "-> .env", "GEMINI.md": "-> $HOME/CLAUDE.md", "QWEN.md": "-> QWEN.md",
				".claude/rules": "-> ../..", "../CLAUDE.md": "[no]",
			},
			uncommitted: fileMap{".env": "[no]"},
		},
		"symlinked rules with a cycle": {
			committed: fileMap{".claude/rules": "-> ../docs", "docs/a.md": "[a]", "docs/self": "-> .", "docs/again": "-> ."}, expected: "a",
		},
		"directory with a file's name": {committed: fileMap{"AGENTS.md/x.md": "[no]"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.committed)
			f.writeFiles(test.uncommitted)
			request := f.newRequest()
			if test.dir != "" {
				request.Dir = test.dir
			}
			if prefix := f.assertMarkers(request, test.expected); strings.Contains(prefix, "\r") || test.expected == "" && prefix != "" {
				t.Errorf("prefix = %q, expected no carriage return, and no text without a file", prefix)
			}
		})
	}
}

func TestBuildPrefix_StartsNoGitForPlainFiles(t *testing.T) {
	f := newFixture(t, fileMap{"AGENTS.md": "[a] Ask @alice.", "CLAUDE.md": "@AGENTS.md"})
	f.writeFiles(fileMap{"../bin/git": "#!/bin/sh\n: > $HOME/git-started\n"})
	if err := os.Chmod(filepath.Join(f.home, "bin/git"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Join(f.home, "bin"))
	f.assertMarkers(f.newRequest(), "a")
	if _, err := os.Stat(filepath.Join(f.home, "git-started")); err == nil {
		t.Error("BuildPrefix started git")
	}
}

func TestBuildPrefix_NamesFileOverMaxBytes(t *testing.T) {
	f := newFixture(t, fileMap{"AGENTS.md": "[long]" + strings.Repeat(".", 200), "CLAUDE.md": "[short]"})
	request := f.newRequest()
	request.MaxBytes = 100
	f.assertContains(f.assertMarkers(request, "short"), `Read them before you start: "AGENTS.md".`)

	f.writeFiles(fileMap{"AGENTS.md": "[new]"})
	request = f.newReviewRequest(f.runGit("diff"))
	request.MaxBytes = 100
	f.assertContains(f.assertMarkers(request, "short"), `are not the earlier version: "AGENTS.md".`)
}

func TestBuildPrefix_ListsFilesOfOtherDirectories(t *testing.T) {
	f := newFixture(t, fileMap{"api/AGENTS.md": "[no]"})
	request := f.newRequest()
	request.AllFiles = []string{".claude/CLAUDE.md", "README.md", "api/AGENTS.md", "web/.claude/rules/css.md"}
	f.assertContains(f.assertMarkers(request, ""), `read its files: "api/AGENTS.md", "web/.claude/rules/css.md".`)
}

func TestBuildPrefix_KeepsScopesOfIdenticalFiles(t *testing.T) {
	f := newFixture(t, fileMap{"api/AGENTS.md": "[a]", "web/AGENTS.md": "[a]"})
	request := f.newRequest()
	request.ChangedFiles = []string{"web/x.js", "api/x.go"}
	f.assertContains(f.assertMarkers(request, "a"), `<file path="web/AGENTS.md" same_as="api/AGENTS.md"/>`)
}

func TestBuildPrefix_CollectsUserFiles(t *testing.T) {
	f := newFixture(t, fileMap{
		"AGENTS.md": "[project]", "shared.md": "[shared]", "../.claude/CLAUDE.md": "-> ../dotfiles/claude.md",
		"../dotfiles/claude.md": "[global] @~/notes.txt @~/project/shared.md", "../notes.txt": "[notes]", "../.claude/rules/a/b.md": "[rule]",
		"../CLAUDE.md": "[parent] @key.txt @team.md", "../key.txt": "[no]", "../team.md": "[team]",
	})
	rules := lanes.InstructionRules{
		GlobalPatterns: []string{filepath.Join(f.home, ".claude/CLAUDE.md"), filepath.Join(f.home, ".claude/rules/**/*.md")},
		ParentPatterns: []string{"CLAUDE.md", ".claude/CLAUDE.md"},
	}
	const expected = "global notes shared rule parent team project"
	request := f.newRequest()
	f.assertMarkers(request, "project")
	request.Lane = rules
	f.assertMarkers(request, expected)

	f.writeFiles(fileMap{"shared.md": "[new]"})
	request = f.newReviewRequest(f.runGit("diff"))
	request.Lane = rules
	f.assertMarkers(request, expected)
}

func TestAddIgnoredFiles_OverlaysHead(t *testing.T) {
	f := newFixture(t, fileMap{"AGENTS.md": "-> docs/rules.md", "docs/rules.md": "[old]", ".gitignore": "CLAUDE.local.md\n.claude/\n"})
	f.writeFiles(fileMap{"docs/rules.md": "[new]", "CLAUDE.md": "[new]", "CLAUDE.local.md": "[local]", ".claude/rules/a.md": "[rule]"})
	request := f.newRequest()
	request.Source = AddIgnoredFiles(t.Context(), request.Checkout.ListHead(t.Context()), request.Checkout)
	request.Lane.LocalPatterns = []string{"CLAUDE.local.md"}
	f.assertMarkers(request, "old local rule")
}

func TestBuildPrefix_SendsLocalFileOnlyToItsLane(t *testing.T) {
	f := newFixture(t, fileMap{"AGENTS.md": "[shared] @CLAUDE.local.md", ".gitignore": "*.local.md\n"})
	f.writeFiles(fileMap{"CLAUDE.local.md": "[local]"})
	request := f.newRequest()
	f.assertMarkers(request, "shared")
	request.Lane.LocalPatterns = []string{"CLAUDE.local.md"}
	f.assertMarkers(request, "shared local")
}

func BenchmarkBuildPrefixWithoutFiles(b *testing.B) {
	dir := b.TempDir()
	lane := lanes.NewRegistry(lanes.Builtin(), nil).Find("claude")
	b.Setenv("HOME", dir)
	b.Setenv("CLAUDE_CONFIG_DIR", dir)
	for b.Loop() {
		request := Request{Root: dir, Dir: ".", Source: Disk(dir), Lane: lane.ResolveInstructionRules(dir, dir)}
		request.Checkout.Root = dir
		BuildPrefix(b.Context(), request)
	}
}
