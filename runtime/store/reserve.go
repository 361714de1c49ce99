package store

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// SQLite must write its log even to delete a row, so a reserve file keeps space for pruning on a full
// disk.
const (
	reserveName  = "reserve"
	reserveBytes = 512 << 10
)

// ReserveSpace creates the reserve file if it is missing. It does nothing if the disk is full.
func (s *Store) ReserveSpace() {
	path := filepath.Join(s.dir, reserveName)
	if info, err := os.Stat(path); err == nil && info.Size() == reserveBytes {
		return
	}
	filler := make([]byte, reserveBytes)
	_, _ = rand.Read(filler) // never fails; random because a file system may compress zeros
	if os.WriteFile(path, filler, 0o600) != nil {
		_ = os.Remove(path)
	}
}

// ReleaseSpace deletes the reserve file of the store in dir, which need not be open.
func ReleaseSpace(dir string) { _ = os.Remove(filepath.Join(dir, reserveName)) }
