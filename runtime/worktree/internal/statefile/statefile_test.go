package statefile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"
)

func TestLoad_ReturnsLastSavedValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	var actual string
	if err := Load(path, &actual); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Load of a missing file: error %v, expected fs.ErrNotExist", err)
	}
	const expected = "invalid UTF-8: \xff"
	if err := errors.Join(Save(path, "first"), SaveDurably(path, expected), Load(path, &actual)); err != nil || actual != expected {
		t.Errorf("loaded %q, error %v; expected %q", actual, err, expected)
	}
}
