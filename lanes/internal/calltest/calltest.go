// Package calltest has the fixtures and assertions that the unit tests of calls share.
package calltest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
)

// PNGHeader is enough of a file for it to be detected as a PNG image.
const PNGHeader = "\x89PNG\r\n\x1a\n"

// WriteFile creates the executable file name under dir, with its directories, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// NewCall sets HOME to a new directory, and returns a call in a project there that contains app.txt.
func NewCall(t testing.TB, prompt string) lanes.Call {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{
		"XDG_CONFIG_HOME", "XDG_STATE_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT",
		"COPILOT_HOME", "GROK_HOME", "CODEX_HOME", "KIMI_CODE_HOME",
	} {
		t.Setenv(name, "")
	}
	dir := filepath.Dir(WriteFile(t, home, "project/app.txt", "text"))
	return lanes.Call{Prompt: prompt, Timeout: time.Minute, ExecEnv: lanes.ExecEnv{Dir: dir, TempDir: t.TempDir(), Overflow: output.Overflow{Limit: 1 << 20}}}
}

// NewLane returns the lane of spec.
func NewLane(spec lanes.Spec) *lanes.Lane { return lanes.NewRegistry([]lanes.Spec{spec}, nil)[0] }

// FindBuiltinLane returns the built-in lane named key, or nil.
func FindBuiltinLane(key string) *lanes.Lane {
	return lanes.NewRegistry(lanes.Builtin(), nil).Find(key)
}

// AssertText checks that result is a success with the expected text.
func AssertText(t testing.TB, result lanes.Result, expected string) {
	t.Helper()
	if result.Failure != nil || result.Text != expected {
		t.Errorf("answer = %q, %v; expected %q", result.Text, result.Failure, expected)
	}
}

// AssertRejected checks that result is a permanent failure whose message contains substring.
func AssertRejected(t testing.TB, result lanes.Result, substring string) {
	t.Helper()
	if f := result.Failure; f == nil || !f.Permanent || !strings.Contains(f.Message, substring) {
		t.Errorf("answer = %q, %v; expected a permanent failure that contains %q", result.Text, f, substring)
	}
}
