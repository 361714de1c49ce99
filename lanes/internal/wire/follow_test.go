package wire

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLogFollower_ReadsEachCompleteLineOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	var follower LogFollower
	var lines []string
	appendLine := func(line []byte) { lines = append(lines, string(line)) }
	follower.ReadNewLines(path, appendLine)
	for _, content := range []string{"one\ntw", "one\ntw", "one\ntwo\nthree\nfo"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		follower.ReadNewLines(path, appendLine)
	}
	if expected := []string{"one", "two", "three"}; !slices.Equal(lines, expected) {
		t.Errorf("lines = %q, expected %q", lines, expected)
	}
}
