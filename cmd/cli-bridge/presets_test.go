package main

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"cli-bridge/presets"
	"cli-bridge/runtime"
)

// This runs presets/*_test.star. To run one file: cli-bridge test @presets//jury.star.
func TestPresets_ScriptTestsPass(t *testing.T) {
	t.Parallel()
	runScriptTests(t, "@presets//")
}

// runScriptTests runs the *_test.star files in dir as subtests, and returns their results.
func runScriptTests(t *testing.T, dir string) []runtime.TestedFile {
	output, exitErr := newTestEnv(t).newCommand("test", "--json", dir).Output()
	var report struct{ Files []runtime.TestedFile }
	if err := json.Unmarshal(output, &report); err != nil || len(report.Files) == 0 {
		t.Fatalf("cli-bridge test ended with %v, and printed: %s", exitErr, output)
	}
	for _, file := range report.Files {
		t.Run(strings.TrimPrefix(file.Path, dir), func(t *testing.T) {
			if file.Error != "" {
				t.Error(file.Error)
			}
			for _, test := range file.Tests {
				if test.Error != "" {
					t.Errorf("%s: %s", test.Name, test.Error)
				}
			}
		})
	}
	return report.Files
}

// Copied to the user's workflow directory, the presets have no privileges of built-in files.
func TestPresets_WorkAsUserScripts(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	requireNoError(t, fs.WalkDir(presets.Files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		source, err := fs.ReadFile(presets.Files, path)
		rootPrefix := strings.Repeat("../", strings.Count(path, "/"))
		env.writeFile("home/.config/cli-bridge/workflows/"+path, strings.ReplaceAll(string(source), `load("@presets//`, `load("`+rootPrefix))
		return err
	}))
	assertMatches(t, env.runCommand(0, "list"), `(?m)^jury +user `, `(?m)^verify_repair +user `)
	env.runCommand(0, "check") // resolves every name in every script
	assertMatches(t, env.runCommand(0, "test", env.resolvePath("home/.config/cli-bridge/workflows/verify_repair_test.star")), `[1-9]\d* passed, 0 failed`)
}
