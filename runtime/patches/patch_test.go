package patches

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestRead_ReturnsMetadataOrDefaults(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	if actual, err := Read(path, "/run"); err != nil || !reflect.DeepEqual(actual, Patch{Path: path, Text: "text", Dir: "/run"}) {
		t.Errorf("without metadata: %+v, %v", actual, err)
	}
	info := Info{Base: "base", TreeID: 2, FailsGate: true}
	if err := WriteMetadata(path, info, "/other", "/run"); err != nil {
		t.Fatal(err)
	}
	if actual, err := Read(path, "/run"); err != nil || !reflect.DeepEqual(actual, Patch{Path: path, Text: "text", Dir: "/other", Info: info}) {
		t.Errorf("with metadata: %+v, %v", actual, err)
	}
}
