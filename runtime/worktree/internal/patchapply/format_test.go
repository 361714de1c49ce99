package patchapply

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"cli-bridge/runtime/worktree/internal/statefile"
)

// storedLogHex was written by the release with store format 1. Never update it: every later release must
// recover an apply that this one left unfinished.
const storedLogHex = "a664526f6f74682f70726f6a6563746753746167696e676773746167696e6765526f756e640165537761707381a364506174686161634f6c64a4644b696e6401" +
	"6a45786563757461626c65f5645065726d1901c064446174614178634e6577a4644b696e64026a45786563757461626c65f4645065726d006444617461417967" +
	"456d707469656481636f6c64644d61646581636e6577"

func TestApplyLog_DecodesFormat1(t *testing.T) {
	expected := applyLog{
		Root: "/project", StagingDir: "staging", Round: 1, EmptiedDirs: []string{"old"}, CreatedDirs: []string{"new"},
		Swaps: []change{{Path: "a", Old: fileState{Kind: kindRegular, Executable: true, Perm: 0o700, Data: []byte("x")}, New: fileState{Kind: kindSymlink, Data: []byte("y")}}},
	}
	path := filepath.Join(t.TempDir(), "intent")
	stored, _ := hex.DecodeString(storedLogHex)
	if err := os.WriteFile(path, stored, 0o600); err != nil {
		t.Fatal(err)
	}
	var actual applyLog
	if err := statefile.Load(path, &actual); err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("stored log decodes as %+v, error %v; expected %+v", actual, err, expected)
	}
}
