package lanes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestResolveInstructionRules_ExpandsConfigDirVariable(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	lane := findBuiltinLane("claude")
	expectFirstPath := func(expected string) {
		t.Helper()
		if actual := lane.ResolveInstructionRules("/project", "/project").GlobalPatterns[0]; actual != expected {
			t.Errorf("GlobalPatterns[0] = %q, expected %q", actual, expected)
		}
	}
	expectFirstPath("/home/user/.claude/CLAUDE.md")
	t.Setenv("CLAUDE_CONFIG_DIR", "/config")
	expectFirstPath("/config/CLAUDE.md")
	lane.Env = map[string]string{"CLAUDE_CONFIG_DIR": "${HOME}/work"}
	expectFirstPath("/home/user/work/CLAUDE.md")
	lane.GlobalInstructions = []string{"${CLI_BRIDGE_TEST_UNSET}/a.md", "~/b.md"}
	expectFirstPath("/home/user/b.md")
}

func TestResolveInstructionRules_ReadsUserSettings(t *testing.T) {
	for _, test := range []struct {
		key, path, content string
		isLoaded           bool
	}{
		{"gemini", ".gemini/settings.json", `{}`, false},
		{"gemini", ".gemini/settings.json", `{"context": {"fileName": "AGENTS.md"}}`, true},
		{"gemini", ".gemini/settings.json", `{"context": {"fileName": ["X.md", "AGENTS.md"]}}`, true},
		{"mistral", ".vibe/trusted_folders.toml", `trusted = ["/code"]`, true},
		{"mistral", ".vibe/trusted_folders.toml", "trusted = ['/code']\nuntrusted = ['/code/project']", false},
		{"grok", ".grok/trusted_folders.toml", "[folders.'/code/project']\ntrusted = true", true},
		{"grok", ".grok/trusted_folders.toml", "[folders.'/code/project']\ntrusted = false", false},
		{"grok", ".grok/trusted_folders.toml", "[folders.'/code']\ntrusted = true", false},
	} {
		lane, home := findBuiltinLane(test.key), t.TempDir()
		lane.Env = map[string]string{"HOME": home, "GEMINI_CLI_HOME": "", "VIBE_HOME": "", "GROK_HOME": ""}
		path := filepath.Join(home, test.path)
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		patterns := lane.ResolveInstructionRules("/code/project", "/code/project/sub").Native.StartupPatterns
		if actual := slices.ContainsFunc(patterns, func(p string) bool { return strings.Contains(p, "AGENTS") }); actual != test.isLoaded {
			t.Errorf("%s with %q: StartupPatterns = %q, expected AGENTS.md among them: %t", test.key, test.content, patterns, test.isLoaded)
		}
	}
}

func TestInstructionLimit_FitsInArgument(t *testing.T) {
	prompt := strings.Repeat("x", 100<<10)
	if actual := findBuiltinLane("claude").InstructionLimit(prompt); actual != defaultMaxInstructionBytes {
		t.Errorf("claude: InstructionLimit = %d, expected %d", actual, defaultMaxInstructionBytes)
	}
	if actual := findBuiltinLane("mistral").InstructionLimit(prompt); actual <= 0 || actual+len(prompt) > MaxArgumentBytes {
		t.Errorf("mistral: InstructionLimit = %d, expected what remains of %d bytes", actual, MaxArgumentBytes)
	}
}
