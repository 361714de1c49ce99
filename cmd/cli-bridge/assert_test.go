package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// fingerprintDir lists each file under dir with its mode and a hash of its content.
func fingerprintDir(dir string) string {
	var list strings.Builder
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		info, _ := os.Lstat(path)
		data, _ := os.ReadFile(path)
		fmt.Fprintf(&list, "%s %v %.6x %v\n", path[len(dir):], info.Mode(), sha256.Sum256(data), err)
		return nil
	})
	return list.String()
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// waitUntil polls condition, and returns an error with description if it is still false after timeout.
func waitUntil(timeout time.Duration, description string, condition func() bool) error {
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("timed out after %v waiting until %s", timeout, description)
		}
	}
	return nil
}

func waitForPath(path string) error {
	return waitUntil(time.Minute, path+" exists", func() bool { return pathExists(path) })
}

// Message fragments that tests assert both positively and with "!". Sharing the constant keeps the negative assertion in step with the message.
const (
	diskFullAdvice         = "free disk space"
	ignoredArgumentsNotice = "were ignored"
	truncationNotice       = "Truncated"
	untrustedProjectNotice = "is ignored, because "
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// assertMatches checks that text matches each regular expression in patterns. A pattern
// with the prefix "!" must not match; see TestNegativeAssertions_CanFail.
func assertMatches(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		positive, negated := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(positive).MatchString(text) == negated {
			t.Errorf("pattern %#q is not satisfied by:\n%.3000s", pattern, text)
		}
	}
}

func toJSON[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// requireMatch returns the last group of the first match of pattern, or the whole match if it has no group.
func requireMatch(t testing.TB, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no match for %#q in:\n%.3000s", pattern, text)
	}
	return match[len(match)-1]
}

const runIDPattern = `run_[0-9a-f]{12}`
