package config

import (
	"os"
	"strings"
	"testing"

	"cli-bridge/lanes"
)

func writeUserConfig(t *testing.T, text string, mode os.FileMode) Dirs {
	t.Helper()
	dirs := Dirs{Config: t.TempDir(), State: t.TempDir()}
	if err := os.WriteFile(dirs.UserFile(), []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	return dirs
}

func TestSet_ChangesOnlyTheValue(t *testing.T) {
	for text, expected := range map[string]string{
		`{"retries": 1} // the end`:                      `{"retries": 2} // the end`,
		"\ufeff{\r\n    \"lean\": true, // why\r\n}\r\n": "\ufeff{\r\n    \"retries\": 2,\r\n    \"lean\": true, // why\r\n}\r\n",
		`{"retries": 0, "CLI_BRIDGE_RETRIES": "1"}`:      `{"retries": 0, "CLI_BRIDGE_RETRIES": 2}`,
		"// nothing yet":                                 "// nothing yet\n{\n  \"retries\": 2\n}\n",
		"\xff\xfe{\x00}\x00":                             "\ufeff{\n  \"retries\": 2\n}",
	} {
		dirs := writeUserConfig(t, text, 0o600)
		for range 2 {
			_, loadErr := Load(dirs, nil)
			err := Set(dirs, "retries", 2.0)
			if actual, _ := os.ReadFile(dirs.UserFile()); loadErr != nil || err != nil || string(actual) != expected {
				t.Errorf("%q became %q, %v, %v", text, actual, loadErr, err)
			}
		}
	}
}

func TestSet_RejectsReadOnlyFileAndBrokenSymlink(t *testing.T) {
	dirs := writeUserConfig(t, "{}", 0o400)
	if err := Set(dirs, "retries", 2.0); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a read-only config: %v", err)
	}
	dirs.Config = t.TempDir()
	if err := os.Symlink("gone", dirs.UserFile()); err != nil {
		t.Skip(err)
	}
	if err := Set(dirs, "retries", 2.0); err == nil || !strings.Contains(err.Error(), "broken symbolic link") {
		t.Errorf("a broken link: %v", err)
	}
}

func TestSetCost_TakesEffect(t *testing.T) {
	for _, text := range []string{
		"",
		`{"lanes": {"gpt": {"model": "x"}, "codex": {"cost": "limited"}}}`,
		`{"lanes": {"gpt": {"paid": true}}}`,
	} {
		dirs := writeUserConfig(t, text, 0o600)
		for _, cost := range []lanes.Cost{lanes.Free, lanes.Paid} {
			if err := SetCost(dirs, []string{"gpt", "codex"}, cost, "why"); err != nil {
				t.Fatal(err)
			}
			if saved, err := LoadUserFiles(dirs); err != nil || saved.Lane("gpt").Cost != cost {
				t.Errorf("%q: gpt is not %s, %v", text, cost, err)
			}
		}
	}
}
