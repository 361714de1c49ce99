package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func createFile(t *testing.T, content string, mode fs.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode)); err != nil {
		t.Fatal(err)
	}
	return path
}

// assertOnlyFile checks the content and mode of path, and that no temporary file remains beside it.
func assertOnlyFile(t *testing.T, path, expected string, expectedMode fs.FileMode) {
	t.Helper()
	if actual, err := ReadRaw(path); err != nil || actual != expected {
		t.Fatalf("content = %q, %v; expected %q", actual, err, expected)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode() != expectedMode {
		t.Errorf("mode = %v, expected %v", info.Mode(), expectedMode)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("directory entries = %v, expected one", entries)
	}
}

func TestRead_LimitsDecodedSize(t *testing.T) {
	for _, content := range []string{"abc", ByteOrderMark + "abc", "\xff\xfea\x00b\x00c\x00", "\xfe\xff\x00a\x00b\x00c"} {
		path := createFile(t, content, 0o600)
		if text, err := Read(path, 3, "max_bytes"); err != nil || text != "abc" {
			t.Errorf("Read(%q) = %q, %v; expected abc", content, text, err)
		}
		if _, err := Read(path, 2, "max_bytes"); !errors.Is(err, TooLargeError{path, 2, "max_bytes"}) {
			t.Errorf("Read(%q) with limit 2 returned %v, expected a TooLargeError", content, err)
		}
	}
}

func TestPath_ResolvesHomeAndRelativePaths(t *testing.T) {
	home, base := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for rawPath, expected := range map[string]string{
		"~": home, "~/a": filepath.Join(home, "a"), "~a": filepath.Join(base, "~a"), "a/../b": filepath.Join(base, "b"), home + "/a/..": home,
	} {
		if actual := ResolvePath(base, rawPath); actual != expected {
			t.Errorf("Path(%q) = %s, expected %s", rawPath, actual, expected)
		}
	}
}

func TestEdit_RestoresByteOrderMarkAndLineEndings(t *testing.T) {
	for raw, c := range map[string]struct{ input, output string }{
		"a\n":                   {"a\n", "a\nz\n"},
		ByteOrderMark + "a\r\n": {"a\n", ByteOrderMark + "a\r\nz\r\n"},
		"a\r\nb\n":              {"a\r\nb\n", "a\r\nb\nz\n"},
	} {
		var input string
		output, err := Edit(raw, func(text string) (string, error) {
			input = text
			return text + "z\n", nil
		})
		if err != nil || input != c.input || output != c.output {
			t.Errorf("Edit(%q) passed %q and returned %q, %v; expected %+q", raw, input, output, err, c)
		}
	}
}

func TestReplace_FollowsSymlinkAndKeepsMode(t *testing.T) {
	path, link := createFile(t, "old", 0o640), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	if err := Replace(link, "old", "new"); err != nil {
		t.Fatal(err)
	}
	assertOnlyFile(t, path, "new", 0o640)
}

func TestReplace_RejectsConcurrentChange(t *testing.T) {
	path := createFile(t, "changed", 0o600)
	if err := Replace(path, "old", "new"); err == nil {
		t.Error("Replace succeeded, expected an error")
	}
	assertOnlyFile(t, path, "changed", 0o600)
}

func TestReplace_RejectsReadOnlyFile(t *testing.T) {
	path := createFile(t, "old", 0o400)
	if err := Replace(path, "old", "new"); !errors.Is(err, ErrReadOnly) {
		t.Errorf("Replace returned %v, expected ErrReadOnly", err)
	}
	assertOnlyFile(t, path, "old", 0o400)
}

func TestWriteAtomic_CreatesAndReplacesPrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	for _, content := range []string{"first", "2nd"} {
		if err := WriteAtomic(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
		assertOnlyFile(t, path, content, 0o600)
	}
}
