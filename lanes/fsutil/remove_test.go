package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestRemoveAll_RemovesReadOnlyDirectories(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	inner := filepath.Join(root, "inner")
	err := errors.Join(os.MkdirAll(inner, 0o700), os.WriteFile(filepath.Join(inner, "file"), nil, 0o400), os.Chmod(inner, 0o500), os.Chmod(root, 0o500))
	if err != nil {
		t.Fatal(err)
	}
	if err := RemoveAll(root); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Stat returned %v, expected ErrNotExist", err)
	}
}
