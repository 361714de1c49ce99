// Package storetest creates stores for the tests of other packages.
package storetest

import (
	"testing"

	"cli-bridge/runtime/store"
)

// OpenWithRun returns a temporary store that contains one running run, whose ID is "run". It is closed when t ends.
func OpenWithRun(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.BeginRun("run", "test", "/", []byte{0}); err != nil {
		t.Fatal(err)
	}
	return s
}
