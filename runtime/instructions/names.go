package instructions

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// overrideName replaces AGENTS.md in its directory, as it does for Codex.
const overrideName = "AGENTS.override.md"

// The instruction files of a directory that every lane receives, in the order in which they are sent. A
// pattern is a path, or "DIR/**/" and a glob for the base name.
var (
	mainPatterns = []string{
		overrideName, "AGENTS.md", "agents.md", "AGENT.md", ".kimi-code/AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md",
		"GEMINI.md", "QWEN.md", ".github/copilot-instructions.md", ".cursorrules",
	}
	rulePatterns = []string{
		".claude/rules/**/*.md", ".github/instructions/**/*.instructions.md", ".qwen/rules/**/*.md", ".grok/rules/**/*.md",
		".cursor/rules/**/*.{md,mdc}",
	}
)

// findScope returns the outermost directory of which name is an instruction file.
func (p project) findScope(name string) (dir string, isInstructionFile bool) {
	if !slices.Contains([]string{".md", ".mdc", ".cursorrules"}, path.Ext(name)) {
		return "", false
	}
	for _, dir := range listDirsAbove(name) {
		relative := strings.TrimPrefix(name, dir+"/")
		if slices.ContainsFunc(p.patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, relative) }) {
			return dir, true
		}
	}
	return "", false
}

// listDirsDownTo returns the root, and each directory from there to dir inclusive.
func listDirsDownTo(dir string) []string {
	if dir == "." || dir == "/" {
		return []string{"."}
	}
	return append(listDirsDownTo(path.Dir(dir)), dir)
}

func listDirsAbove(name string) []string { return listDirsDownTo(path.Dir(name)) }

func isMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".mdc", ".markdown"}, strings.ToLower(path.Ext(name)))
}

// isDotenv reports whether name is a .env file other than a template.
func isDotenv(name string) bool {
	base := strings.ToLower(path.Base(name))
	return (base == ".env" || strings.HasPrefix(base, ".env.")) && !slices.Contains([]string{".example", ".sample", ".template"}, path.Ext(base))
}
