package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// allowedTopLevelImports lists the other top-level directories that each one may import.
var allowedTopLevelImports = map[string][]string{"cmd": {"runtime", "builtins", "lanes", "presets"}, "runtime": {"builtins", "lanes"}}

// layerTables order the packages of one top-level directory. Within that directory, a package
// in a table may be imported only by those after it. Packages in no table are below all of them.
var layerTables = [][]string{
	{
		"runtime/event", "runtime/transcript", "runtime/job", "runtime/workspace", "runtime/patches",
		"runtime/internal/budget", "runtime/internal/journal", "runtime/history", "runtime/internal/staleness", "runtime/internal/conversation",
		"runtime/internal/command", "runtime/internal/trees", "runtime/internal/executor",
		"runtime", "runtime/tools",
	},
	{
		"lanes", "lanes/internal/calltest", "lanes/internal/wire", "lanes/internal/toolcall", "lanes/internal/subprocess", "lanes/internal/httpapi", "lanes/internal/adapters", "lanes/client",
	},
}

// forbiddenInBuiltins are the packages with which a builtin could perform I/O without an effect.
var forbiddenInBuiltins = []string{"os", "os/exec", "net", "net/http", "syscall", "database/sql"}

func getTopLevelDir(path string) string {
	dir, _, _ := strings.Cut(path, "/")
	return dir
}

// isImportAllowed reports whether the package importer may import the package imported. Both paths are relative to the module.
func isImportAllowed(importer, imported string) bool {
	if from, to := getTopLevelDir(importer), getTopLevelDir(imported); from != to {
		return slices.Contains(allowedTopLevelImports[from], to)
	}
	for _, table := range layerTables {
		if index := slices.Index(table, imported); index >= 0 {
			return slices.Index(table, importer) > index
		}
	}
	return true
}

func TestImports_FollowLayerOrder(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = repoRoot
	out, err := list.Output()
	requireNoError(t, err)
	var packages []string
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], "cli-bridge/")
		packages = append(packages, importer)
		for _, path := range paths[1:] {
			imported, isOwn := strings.CutPrefix(path, "cli-bridge/")
			performsIO := getTopLevelDir(importer) == "builtins" && slices.Contains(forbiddenInBuiltins, path)
			if performsIO || isOwn && !isImportAllowed(importer, imported) {
				t.Errorf("%s must not import %s", importer, imported)
			}
		}
	}
	for _, path := range slices.Concat(layerTables...) {
		if !slices.Contains(packages, path) {
			t.Errorf("layerTables contains %s, which is not a package", path)
		}
	}
}
