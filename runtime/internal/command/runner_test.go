package command

import (
	"os"
	"path/filepath"
	"testing"

	"cli-bridge/builtins/effect"
)

func TestFormat_KeepsArgumentsDistinct(t *testing.T) {
	t.Parallel()
	for expected, line := range map[string]effect.CommandLine{
		`make test && echo 'a b'`:      {Shell: `make test && echo 'a b'`},
		`git commit -m 'a b' ''`:       {Argv: []string{"git", "commit", "-m", "a b", ""}},
		`echo 'it'\''s' '$HOME'`:       {Argv: []string{"echo", "it's", "$HOME"}},
		`echo "a\nrm -rf /" "\x1b[2J"`: {Argv: []string{"echo", "a\nrm -rf /", "\x1b[2J"}},
	} {
		if actual := Format(line); actual != expected {
			t.Errorf("Format(%q) = %s, expected %s", line, actual, expected)
		}
	}
}

func TestFindProgram_IgnoresRelativeSearchDirs(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	program := filepath.Join(dir, "tool")
	if err := os.WriteFile(program, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if path, err := findProgram("tool", dir, "."); err == nil {
		t.Errorf("found %s through the search directory \".\"", path)
	}
	for name, searchPath := range map[string]string{"tool": dir, "./tool": ""} {
		if actual, err := findProgram(name, dir, searchPath); err != nil || actual != program {
			t.Errorf("findProgram(%q) = %q, %v; expected %q", name, actual, err, program)
		}
	}
}
