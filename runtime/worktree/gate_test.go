package worktree

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const gateProject = `write_file .gitignore 'node_modules\ndist\nlib/\n*.local\n'; write_file a.txt a; write_file src/b.txt b; write_file src/deep/c.txt c; commit_all
	write_file node_modules/dep/index.js dep; write_file src/dist/out.js out; write_file settings.local settings`

var (
	gatePaths = []string{
		"a.txt", "new.txt", "src/b.txt", "src/deep", "src/deep/c.txt", "src/lib/util.sh", "src/dist", "src/dist/out.js", "src/dist/new.js",
		"node_modules", "node_modules/dep/index.js", "node_modules/new/index.js", "settings.local", "empty",
	}
	gateEdits = []string{"rm -rf %[1]s; write_file %[1]s new", "printf more >> %s", "rm -rf %s", "chmod +x %s", "rm -rf %[1]s; mkdir -p %[1]s", "rm -rf %[1]s; ln -s a.txt %[1]s"}
)

// drawEdits returns shell code for random edits, each of which may fail.
func drawEdits(t *rapid.T, label string) string {
	var script strings.Builder
	for range rapid.IntRange(0, 5).Draw(t, label) {
		edit := fmt.Sprintf(rapid.SampledFrom(gateEdits).Draw(t, "edit"), rapid.SampledFrom(gatePaths).Draw(t, "path"))
		fmt.Fprintf(&script, "(%s) 2>/dev/null || true\n", edit)
	}
	return script.String()
}

// listFileContents is readDirContents without .git and without directories, which a patch does not
// describe.
func listFileContents(t testReporter, root string) dirContents {
	files := readDirContents(t, root).withoutPrefix(".git/")
	maps.DeleteFunc(files, func(_, description string) bool { return description[0] == 'd' })
	return files
}

func TestGateView_EqualsCheckoutAfterApply(t *testing.T) {
	seedProperties(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, gateProject)
		tree := f.newTree()
		patch := f.runLane(tree, drawEdits(t, "builder"))
		builderFiles, state := readDirContents(t, tree.Root), tree.State
		inspect := func(restored []string) dirContents {
			view, err := tree.OpenGate(testContext, restored)
			requireNoError(t, err)
			files := listFileContents(t, tree.Root)
			f.runShell(tree.Root, drawEdits(t, "command"))
			requireNoError(t, view.Close(testContext))
			assertSameContents(t, readDirContents(t, tree.Root), builderFiles)
			requireNoError(t, tree.UpdateState(testContext))
			assertEqual(t, "state", tree.State, state)
			return files
		}
		assertSameContents(t, inspect([]string{"."}), listFileContents(t, f.root))
		patched := inspect(nil)
		if patch == "" || f.applyPatch(patch).Done { // a file in place of an ignored directory conflicts
			assertSameContents(t, patched, listFileContents(t, f.root))
		}
	})
}

func TestGateView_RevertsSelectedPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gateProject)
	tree := f.newTree()
	f.runLane(tree, `write_file a.txt changed; rm src/b.txt; write_file src/new.txt new; write_file other.txt other`)
	view, err := tree.OpenGate(testContext, []string{"src"})
	requireNoError(t, err)
	assertEqual(t, "files", f.runShell(tree.Root, `cat a.txt src/b.txt other.txt; test ! -e src/new.txt`), "changedbother")
	assertEqual(t, "IsBaseline", view.IsBaseline, false)
	requireNoError(t, view.Close(testContext))
}

func TestGateView_HasTheCheckoutsHead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gateProject+`; git tag -a -m one v1; write_file a.txt uncommitted`)
	tree := f.newTree()
	f.runLane(tree, `write_file src/b.txt built; git commit -qam work; git tag v2`)
	view, err := tree.OpenGate(testContext, nil)
	requireNoError(t, err)
	assertEqual(t, "describe", f.runShell(tree.Root, `git describe --tags --dirty; git diff --name-only`), "v1-dirty\nsrc/b.txt")
	requireNoError(t, view.Close(testContext))
	assertEqual(t, "the builder's tags", f.runShell(tree.Root, `git describe --tags`), "v2")
}

func TestAcquireTree_CopiesSymlinkedDependencyDirectory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file .gitignore '.venv\n'; commit_all; write_file ../venv/bin/tool "#!$TEMP_DIR/venv/bin/python"; ln -s ../venv .venv`)
	tree := f.newTree()
	assertEqual(t, "script", f.runShell(tree.Root, `cat .venv/bin/tool; write_file .venv/installed x; test ! -e $TEMP_DIR/venv/installed`), "#!"+tree.Root+"/.venv/bin/python")
}

func TestAcquireTree_MirrorsCurrentSiblings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a a; commit_all; write_file ../old/x old; write_file ../.env secret; ln -s project ../alias`)
	first := f.newTree()
	assertEqual(t, "siblings", f.runShell(first.Root, `write_file a tree; write_file ../stray x; cat ../old/x ../alias/a; test ! -e ../.env`), "oldtree")
	requireNoError(t, first.Close())
	f.runShell(f.root, `mv ../old ../new`)
	assertEqual(t, "reused tree", f.runShell(f.newTree().Root, `ls .. | xargs`), "alias new project state")
}
