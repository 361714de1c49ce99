package history

import (
	"errors"
	"os"
	"path/filepath"

	"cli-bridge/runtime/textfile"
)

// These files in a run's directory each contain the ID of another run.
const (
	parentFileName = "parent" // the run that this one continued
	childFileName  = "child"  // the latest run that continued this one
)

// AddChild records that the run childID continues r.
func (r Run) AddChild(childID string) error {
	return errors.Join(
		textfile.WriteAtomic(filepath.Join(r.store.RunDir(childID), parentFileName), []byte(r.ID)),
		textfile.WriteAtomic(filepath.Join(r.store.RunDir(r.ID), childFileName), []byte(childID)),
	)
}

// ReadParentID returns the ID of the run that r continued, or "". That run may have been pruned.
func (r Run) ReadParentID() string { return r.readLink(parentFileName) }

// ReadChildID returns the ID of the latest run that continued r, or "".
func (r Run) ReadChildID() string { return r.readLink(childFileName) }

func (r Run) readLink(fileName string) string {
	id, _ := os.ReadFile(filepath.Join(r.store.RunDir(r.ID), fileName)) // most runs have no such file
	return string(id)
}
