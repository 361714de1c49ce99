package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/lanes"
)

// FuzzLanes loads text as a lanes file and as a config's lanes. Load must either return an error that
// names the file, or return valid lanes. It must never modify the built-in lanes.
func FuzzLanes(f *testing.F) {
	for _, seed := range []string{
		`[{"key": "mine", "bin": "./mine", "ask": ["--print", "{task}"], "build": [], "cost": "free", "max_parallel": 8}, // ends` + "\n]",
		`[{"key": "two", "extends": "gpt", "paid": true, "env": {"A": "${B}"}, "effort": {"low": "l"}, "aliases": ["2"]}]`,
		`[{"key": "web", "protocol": "openai", "url": "http://127.0.0.1:1", "native_session": {}}, {"//": ""}]`,
		`{"codex": {"model": "m", "ask": ["x"], "daily_limit": 3}, "gone": {"cost": "paid"}}`,
		`[{"key": "a", "extends": "a"}, {"key": "a"}]`,
		`[{"key": null, "ask": [null], "max_parallel": -1, "credits_per_1k": 1e999}]`,
		`[[], 1]`, "\xff\xfe[\x00]\x00", "[/*", "",
	} {
		f.Add(seed)
	}
	dirs := Dirs{Config: f.TempDir()}
	path := filepath.Join(dirs.Config, "fuzzed.json")
	builtinJSON := toJSON(f, lanes.Builtin())
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, project := range []string{`{"lanes_file": ` + toJSON(t, path) + `}`, `{"lanes": ` + text + "\n}"} {
			config, err := Load(dirs, &Source{Path: path, Text: project})
			if err != nil {
				if !strings.Contains(err.Error(), dirs.Config) {
					t.Errorf("an error that names no file: %v", err)
				}
				continue
			}
			keys := map[string]bool{}
			for _, spec := range config.Lanes {
				if err := spec.Validate(); err != nil || keys[spec.Key] {
					t.Errorf("lane %q is duplicated or invalid: %v", spec.Key, err)
				}
				keys[spec.Key] = true
			}
		}
		if toJSON(t, lanes.Builtin()) != builtinJSON {
			t.Fatal("the built-in lanes have changed")
		}
	})
}

func toJSON[T any](t testing.TB, value T) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestLoad_LaneWithOwnKeyInheritsNoCost(t *testing.T) {
	dirs := Dirs{Config: t.TempDir()}
	user := `{"lanes": {
		"local": {"protocol": "openai", "url": "http://127.0.0.1:1", "cost": "free"},
		"tier":  {"extends": "local", "cost": "free", "key_env": "A"},
		"keyed": {"extends": "local", "key_env": "A"},
		"told":  {"extends": "local", "key_env": "A", "cost": "limited"},
		"same":  {"extends": "tier"},
		"other": {"extends": "tier", "key_env": "B"},
		"later": {"extends": "local"}}}`
	if err := os.WriteFile(dirs.UserFile(), []byte(user), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := Load(dirs, &Source{Path: "project.json", Text: `{"lanes": {"later": {"key_env": "A"}, "told": {"key_env": "B"}}}`})
	if err != nil {
		t.Fatal(err)
	}
	registry := lanes.NewRegistry(config.Lanes, nil)
	for key, expected := range map[string]lanes.Cost{
		"tier": lanes.Free, "keyed": lanes.Paid, "told": lanes.Limited, "same": lanes.Free, "other": lanes.Paid, "later": lanes.Paid,
	} {
		if actual := registry.Find(key).Cost; actual != expected {
			t.Errorf("%s is %s, expected %s", key, actual, expected)
		}
	}
}
