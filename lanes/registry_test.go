package lanes

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestFindProgram_ExpandsOnlyExtraDirs(t *testing.T) {
	root, name := t.TempDir(), "tool[1]"
	file := name
	if runtime.GOOS == "windows" {
		file += ".cmd"
	}
	for _, path := range []string{"v9/" + file, "v22/" + file, "v30/other"} {
		path = filepath.Join(root, path)
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	newest := filepath.Join(root, "v22", file)
	if actual := FindProgram(name, []string{filepath.Join(root, "none"), root + "/v*/"}); actual != newest {
		t.Errorf("found %q, expected %q", actual, newest)
	}
}
