//go:build unix

package fsutil

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

func TestIsLockCurrent_DetectsDeletedAndReplacedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lock := flock.New(path)
	defer lock.Close()
	for _, step := range []struct {
		name     string
		run      func() error
		expected bool
	}{
		{"locked", lock.Lock, true},
		{"deleted", func() error { return os.Remove(path) }, false},
		{"replaced", func() error { return os.WriteFile(path, nil, 0o600) }, false},
	} {
		if err := step.run(); err != nil {
			t.Fatal(err)
		}
		if actual, err := IsLockCurrent(lock); err != nil || actual != step.expected {
			t.Errorf("%s: IsLockCurrent = %t, error %v; expected %t", step.name, actual, err, step.expected)
		}
	}
}
