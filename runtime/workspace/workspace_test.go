package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/job"
)

func openTestWorkspace(t *testing.T) *Workspace {
	t.Helper()
	presets := fstest.MapFS{"tool.star": {Data: []byte("def main(task, lane = param.lane(default = None), max_calls = 1):\n    return task\n")}}
	w, err := Open(t.TempDir(), Options{Dirs: config.Dirs{Config: t.TempDir(), State: t.TempDir()}, Presets: presets, Mock: true})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestBind_SeparatesParamsFromOptions(t *testing.T) {
	t.Parallel()
	w := openTestWorkspace(t)
	tool, err := w.Catalog.Find("tool")
	if err != nil {
		t.Fatal(err)
	}
	sig, err := tool.Signature()
	if err != nil {
		t.Fatal(err)
	}
	args, err := w.Bind(tool, sig, signature.Args{"task": {JSON: `"t"`}, "max_calls": {JSON: "3"}, "dry_run": {JSON: "true"}})
	if maxCalls, _ := args.Options.Float("max_calls"); err != nil || len(args.Params) != 2 || maxCalls != 3 || !args.Options.Bool("dry_run") {
		t.Errorf("arguments = %+v, %v; expected max_calls as both a parameter and an option", args, err)
	}
	_, err = w.Bind(tool, sig, signature.Args{"task": {JSON: `"t"`}, "lane": {JSON: `"gtp"`}})
	if !errors.As(err, new(job.UsageError)) || !strings.Contains(err.Error(), `"gtp"`) {
		t.Errorf("error for an unknown lane = %v", err)
	}
}

func TestResolveReadablePath_ResolvesSymlinksFirst(t *testing.T) {
	t.Parallel()
	w := openTestWorkspace(t)
	outsideDir, outputDir := t.TempDir(), t.TempDir()
	if err := os.Symlink(outsideDir, filepath.Join(w.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	for path, isReadable := range map[string]bool{"new/file": true, outputDir + "/file": true, "../file": false, "link/file": false} {
		if _, err := w.ResolveReadablePath(path, outputDir); (err == nil) != isReadable {
			t.Errorf("ResolveReadablePath(%q): error = %v, expected readable = %t", path, err, isReadable)
		}
	}
}
