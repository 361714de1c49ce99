// Package statefile stores a Go value as CBOR in a file that is replaced atomically.
package statefile

import (
	"errors"
	"math"
	"os"

	"github.com/fxamacker/cbor/v2"
)

// Load decodes the file at path, written by Save or SaveDurably, into value.
func Load(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// File names may be invalid UTF-8.
	mode, err := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32}.DecMode()
	if err != nil {
		return err
	}
	return mode.Unmarshal(data, value)
}

// Save writes value to path without syncing it to disk. The caller must hold a lock that covers path.
func Save(path string, value any) error { return save(path, value, 0) }

// SaveDurably is like Save, but writes synchronously, for data that must survive a power failure.
func SaveDurably(path string, value any) error { return save(path, value, os.O_SYNC) }

func save(path string, value any, flag int) error {
	file, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|flag, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(cbor.NewEncoder(file).Encode(value), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
