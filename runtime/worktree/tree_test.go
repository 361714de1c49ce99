package worktree

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"testing"
)

const basicProject = `write_file a '1\n2\n3\n4\n5\n6\n7\n8\n9\n'; write_file dir/b 'b\n'; write_file dir/c 'c\n'; write_file .gitignore 'out/\n*.log\nnode_modules/\n__pycache__/\n'; commit_all
`

func TestDiff_ContainsLaneChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+`write_file .git/info/exclude 'private\n'`)
	for _, c := range []struct{ name, script, expected string }{
		{"nothing", `git status; touch a; mkdir empty; write_file private 1`, "[]"},
		{"rename, delete, mode", `mv a z; rm dir/b; chmod +x dir/c`, "[dir/b dir/c z]"},
		{"forced into a commit", `write_file out/kept 1; write_file out/not 1; git add -f out/kept; git commit -qm x`, "[out/kept]"},
		{"nested repository", `mkdir inner; cd inner; write_file f 1; write_file x.log 1; git init -q; git add -f .; git commit -qm x; write_file g 1`, "[inner/f inner/g inner/x.log]"},
		{"repository in a tracked directory", `cd dir; git init -q; write_file b 2`, "[dir/b]"},
		{"no .git", `rm -rf .git; write_file new 1`, "[new]"},
		{"hidden from its own git", `git update-index --assume-unchanged a; write_file a 2; echo new >> .git/info/exclude; write_file new 1`, "[a new]"},
		{"tracked and now ignored", `echo dir >> .gitignore; git rm -rq --cached dir`, "[.gitignore]"},
		{"directory to symlink", `write_file $TEMP_DIR/other/b secret; rm -r dir; ln -s $TEMP_DIR/other dir`, "[dir dir/b dir/c]"},
		{"locked", `write_file dir/new 1; chmod 0 dir/new dir .`, "[dir/new]"},
		{"pipes", `mkfifo pipe dir/.gitignore dir/.gitattributes; rm .git/index; mkfifo .git/index; write_file dir/new 1`, "[dir/new]"},
		{"special characters in names", `write_file ':(top)x' 1; write_file '*' 2`, "[* :(top)x]"},
		{"hostile config", canaryScript + `write_file .gitattributes '* filter=x diff=x\n'; write_file new 1; git add -A
			for key in core.fsmonitor diff.x.textconv filter.x.clean filter.x.smudge; do git config $key $TEMP_DIR/canary; done
			git config core.worktree $TEMP_DIR`, "[.gitattributes new]"},
	} {
		tree := f.newTree()
		assertEqual(t, c.name, listPatchedFiles(f.runLane(tree, c.script)), c.expected)
		assertEqual(t, c.name+", and later", listPatchedFiles(f.runLane(tree, `write_file later.log 1`)), c.expected)
		requireNoError(t, tree.Close())
	}
	f.runShell(f.tempDir, `test ! -e canary_ran; grep secret other/b`)
}

func TestDiff_FiltersByPath(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	f.dir = filepath.Join(f.root, "dir")
	tree := f.newTree()
	f.runLane(tree, `write_file b 1; write_file c 1; write_file ../a 1`)
	assertEqual(t, "one file", listPatchedFiles(f.readDiff(tree, "b")), "[dir/b]")
	assertEqual(t, "the directory", listPatchedFiles(f.readDiff(tree, ".")), "[dir/b dir/c]")
	assertEqual(t, "the root", listPatchedFiles(f.readDiff(tree, "..")), "[a dir/b dir/c]")
	assertErrorContains(t, tree.Diff(testContext, []string{"../.."}, io.Discard), "not inside")
}

func TestTree_RejectsPathsOutsideRoot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	tree := f.newTree()
	before := readDirContents(t, f.root)
	f.runShell(tree.Root, `ln -s $TEMP_DIR/project away; mkfifo pipe`)
	assertErrorContains(t, tree.WriteFile("away/a", "x"), "escapes")
	assertErrorContains(t, tree.WriteFile("../x", "x"), "not inside")
	_, err := tree.OpenFile("away/a")
	assertErrorContains(t, err, "escapes")
	_, err = tree.OpenFile("pipe")
	assertErrorContains(t, err, "not a regular file")
	assertSameContents(t, readDirContents(t, f.root), before)
}

func listArtifacts(t *testing.T, tree *Tree) []Artifact {
	t.Helper()
	artifacts, err := tree.Artifacts(testContext, nil)
	requireNoError(t, err)
	return artifacts
}

func TestRestore_RestoresArtifacts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	f.dir = filepath.Join(f.root, "dir")
	snapshot := f.createSnapshot()
	tree := f.acquireTree(snapshot)
	patch := f.runLane(tree, `write_file logo.png '\0png'; write_file out/film.mp4 'film!'; write_file ../run.log log; write_file b text; rm c; write_file forced.log 1; git add -f forced.log
		write_file node_modules/x/y.png '\0'; write_file __pycache__/m.pyc '\0'; write_file out/target/CACHEDIR.TAG x; write_file out/target/bin x`)
	const expected = "[{logo.png 4} {out/film.mp4 5} {../run.log 3}]"
	assertEqual(t, "artifacts", listArtifacts(t, tree), expected)
	state := tree.State
	requireNoError(t, tree.Close())

	var stored Snapshot
	data, err := json.Marshal(snapshot)
	requireNoError(t, err)
	requireNoError(t, json.Unmarshal(data, &stored))
	tree = f.acquireTree(stored)
	requireNoError(t, tree.Restore(testContext, state))
	assertEqual(t, "restored artifacts", listArtifacts(t, tree), expected)
	file, err := tree.OpenFile("out/film.mp4")
	requireNoError(t, err)
	defer file.Close()
	film, err := io.ReadAll(file)
	requireNoError(t, err)
	assertEqual(t, "content", string(film), "film!")
	assertEqual(t, "patch", f.runLane(tree, `touch b forced.log`), patch)
	assertEqual(t, "state", tree.State, state)

	requireNoError(t, tree.Restore(testContext, tree.Base))
	assertEqual(t, "files", f.runShell(tree.Dir(), `find .. -type f -not -path '*/.git/*' | sort | xargs`), "../.gitignore ../a ../dir/b ../dir/c")
}

func TestArtifacts_EnforcesMaxOutputs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	tree := f.newTree()
	f.runLane(tree, `mkdir -p out/deep; (cd out/deep; touch $(seq 300)); write_file out/result x`)
	artifacts := listArtifacts(t, tree)
	assertEqual(t, "count", len(artifacts), maxOutputs)
	assertEqual(t, "the shallowest", artifacts[maxOutputs-1].Path, "out/result")
}

func TestResetBase_ExcludesSetupChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	tree := f.newTree()
	f.runShell(tree.Root, `write_file out/generated 1; write_file out/rebuilt 1; write_file lockfile 1`)
	requireNoError(t, tree.ResetBase(testContext))
	assertEqual(t, "patch", listPatchedFiles(f.runLane(tree, `write_file dir/b 2; write_file out/rebuilt 22; write_file out/new 1`)), "[dir/b]")
	assertEqual(t, "artifacts", listArtifacts(t, tree), "[{out/new 1} {out/rebuilt 2}]")
}

// modifyEverythingScript makes every kind of change that a lane can.
const modifyEverythingScript = `write_file a stashed; git stash -q; write_file dir/b committed; git commit -qam x; git tag v1; git branch other; git config alias.x y
write_file .git/hooks/pre-commit x; write_file out/new 1; write_file new.log 1; mkdir -p empty/deeper; chmod +x a; rm dir/c; ln -s $TEMP_DIR/project dir/c
write_file node_modules/m/index.js changed; rm node_modules/m/other.js; write_file node_modules/new/x 1; git init -q inner
write_file locked/in/x 1; chmod 0 locked/in locked; chmod 500 dir; chmod 700 .
`

const installScript = `write_file node_modules/m/index.js m; write_file node_modules/m/other.js o; mkdir node_modules/empty
`

func TestCheckpoint_RevertsCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+installScript)
	tree := f.newTree()
	f.runShell(tree.Root, `write_file out/setup 1`)
	requireNoError(t, tree.ResetBase(testContext))
	patch := f.runLane(tree, `write_file mine 1; git add mine; git commit -qm mine; write_file out/film 1; mkdir hollow`)
	before, state := readDirContents(t, tree.Root), tree.State
	for _, command := range []string{`cat a`, modifyEverythingScript + `write_file out/film 2; write_file out/setup 2`, `rm -rf .git * .gitignore`} {
		undo, err := tree.Checkpoint()
		requireNoError(t, err)
		f.runShell(tree.Root, command)
		requireNoError(t, undo(testContext))
		assertSameContents(t, readDirContents(t, tree.Root), before)
	}
	assertEqual(t, "patch", f.runLane(tree, `touch a`), patch)
	assertEqual(t, "state", tree.State, state)
}

func TestTreeSnapshot_CreatesIndependentCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	first := f.newTree()
	f.runLane(first, `write_file new 1; write_file out/film 2`)
	snapshot, err := first.Snapshot(testContext)
	requireNoError(t, err)
	second := f.acquireTree(snapshot)
	assertEqual(t, "content", f.runShell(second.Root, `cat new out/film; git status --porcelain`), "12")
	assertEqual(t, "patch", listPatchedFiles(f.runLane(second, `write_file dir/b 3`)), "[dir/b]")
	assertEqual(t, "artifacts", listArtifacts(t, second), "[]")
	assertEqual(t, "the first", f.runShell(first.Root, `cat dir/b`), "b")
}

func TestHide_RemovesFilesAndHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+installScript+`write_file dir/tests/t SECRET; write_file dir/x_test.go SECRET; write_file 'dir/[id]/p' SECRET; write_file dir/i 1; commit_all
		write_file .worktreeinclude '*.log\n'; write_file dir/tests/answers.log SECRET`)
	f.dir = filepath.Join(f.root, "dir")
	wholePatch := f.newTree() // the reused tree must no longer contain the hidden files
	requireNoError(t, wholePatch.Close())
	for pattern, message := range map[string]string{"nothing*": "matches no file", "../..": "not inside"} {
		_, err := f.newShadow().HidePaths(testContext, f.createSnapshot(), []string{"tests", pattern})
		assertErrorContains(t, err, message)
	}
	snapshot, err := f.newShadow().HidePaths(testContext, f.createSnapshot(), []string{"tests/", "**/*_test.go", "[id]"})
	requireNoError(t, err)
	tree := f.acquireTree(snapshot)
	assertEqual(t, "reused", tree.Root, wholePatch.Root)
	copied, err := tree.Snapshot(testContext)
	requireNoError(t, err)
	for _, tree := range []*Tree{tree, f.acquireTree(copied)} {
		assertEqual(t, "hidden content", f.runShell(tree.Root, `git fsck; git status --porcelain; test -f dir/i; test -f node_modules/m/index.js; test ! -e dir/tests
			git cat-file --batch-all-objects --batch | grep -ac SECRET || true; grep -r SECRET . || true; git rev-list --all --count`), "0\n1")
	}
	patch := f.runLane(tree, `write_file b 2; git commit -qam x`)
	result := f.applyPatch(patch)
	assertEqual(t, "result", fmt.Sprint(result.Done, result.Files), "true [dir/b]")
}

func TestMerge_IsAtomic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	edit := func(line, text string) string { return `sed 's/^` + line + `$/` + text + `/' a > x; mv x a; ` }
	tree := f.newTree()
	f.runLane(tree, edit("1", "one"))
	other := f.newTree()
	result, err := tree.Merge(testContext, f.runLane(other, edit("9", "nine")+`write_file x.log 1; git add -f x.log`))
	requireNoError(t, err)
	assertEqual(t, "result", result, ApplyResult{Done: true, Files: []string{"a", "x.log"}})
	assertEqual(t, "content", f.runShell(tree.Root, `xargs < a`), "one 2 3 4 5 6 7 8 nine")
	assertEqual(t, "patch", listPatchedFiles(f.readDiff(tree)), "[a x.log]")

	before := readDirContents(t, tree.Root)
	result, err = tree.Merge(testContext, f.runLane(other, edit("1", "uno")+`write_file more 1`))
	requireNoError(t, err)
	assertEqual(t, "conflicts", result.Conflicts, "[a]")
	assertSameContents(t, readDirContents(t, tree.Root), before)
}

func TestUpdateState_CountsUntrackedChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a 0; write_file dir/b 0; write_file .gitignore 'node_modules\nout\n*cache*\n*.class\n*.log\n'; commit_all; write_file node_modules/m 0`)
	tree := f.newTree()
	for _, c := range []struct {
		script            string
		expectedIncrement int
	}{
		{`write_file a 1; write_file new/c 1; write_file x.log 1; rm dir/b; git commit -qam x`, 0},
		{`rm -r new x.log`, 0},
		{`write_file __pycache__/a.pyc 1; write_file .pytest_cache/v/x 1; write_file node_modules/.cache/x 1; mkdir node_modules/.vite-temp`, 0},
		{`write_file node_modules/x 1`, 1},
		{`write_file node_modules/x 22`, 1},
		{`rm node_modules/m`, 1},
		{`write_file .cache/browser 1`, 1},
		{`write_file A.class 1`, 1},
		{`mkdir empty`, 1},
		{`ln -s a link.log`, 1},
		{`for n in $(seq 200); do write_file out/$n 1; done`, 0},
		{`write_file top.log 1`, 1}, // displaces one of those 200 outputs
		{`write_file out/deep/x 1`, 1},
		{`write_file a 2`, 0},
	} {
		before := tree.UntrackedChangeCount
		f.runLane(tree, c.script)
		assertEqual(t, c.script, tree.UntrackedChangeCount-before, c.expectedIncrement)
	}
}
