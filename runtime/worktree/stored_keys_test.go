package worktree

import (
	"maps"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// Files that earlier releases wrote to the state directory use these keys.
func TestStateFiles_KeepTheirCBORKeys(t *testing.T) {
	for expected, value := range map[string]any{
		"[Files GitDir Imports Prefix Root Tree]":                     slotManifest{},
		"[Dependencies Extra Files Generated Partial Roots Searched]": dependencySet{},
		"[Basis Commit Files Head Tree]":                              snapshotCache{},
		"[Folders Index Rules]":                                       fileListKey{},
		"[Bytes Checkout]":                                            slotUsage{},
		"[Dirs Root]":                                                 unversionedIndex{},
		"[Base CommonDir GitDir IsBeingEdited IsRewound ObjectFormat Origin Owner Pinned Prefix Root State]": lease{},
	} {
		data, err := cbor.Marshal(value)
		requireNoError(t, err)
		var fields map[string]cbor.RawMessage
		requireNoError(t, cbor.Unmarshal(data, &fields))
		assertEqual(t, "keys", slices.Sorted(maps.Keys(fields)), expected)
	}
}
