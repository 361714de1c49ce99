package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestApply_RestrictsPathsToZone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file app/web/a 0; write_file app/web2/b 0; commit_all`)
	f.dir = filepath.Join(f.root, "app")
	patch := f.runLane(f.newTree(), `write_file web/a 1; write_file web2/b 1`)
	before := readDirContents(t, f.root)
	assertEqual(t, "result", f.applyPatch(patch, "web"), ApplyResult{Files: []string{"app/web/a", "app/web2/b"}, Outside: []string{"app/web2/b"}})
	for _, zone := range []string{"..", "web/../web2", "/web", ""} {
		_, err := f.newShadow().Apply(testContext, patch, f.newApplyOptions(zone))
		assertErrorContains(t, err, "zone")
	}
	assertSameContents(t, readDirContents(t, f.root), before)
	assertEqual(t, "done", f.applyPatch(patch, "./web/", "web2/b").Done, true)
	assertEqual(t, "content", f.runShell(f.dir, `cat web/a web2/b`), "11")
}

func TestApply_PreservesUserEdits(t *testing.T) {
	t.Parallel()
	const top, bottom = `(echo top; cat a) > x; cat x > a; rm x`, `echo bottom >> a`
	for _, c := range []struct{ name, lane, user, conflicts, after string }{
		{name: "other lines", lane: top, user: bottom + `; git add a; chmod 600 a`, after: `grep top a; grep bottom a; ls -l a | grep '^-rw-------'`},
		{name: "rename of an edited file", lane: `mv a z`, user: bottom, after: `grep bottom z; test ! -e a`},
		{name: "rename with edits on both sides", lane: top + `; mv a z`, user: bottom, after: `grep top z; grep bottom z`},
		{name: "mode of an edited file", lane: `chmod +x a`, user: bottom, after: `test -x a; grep bottom a`},
		{name: "file and directory replace each other", lane: `rm -r a dir; write_file a/x 1; write_file dir 2`, after: `test $(cat a/x dir) = 12`},
		{name: "file to symlink", lane: `rm a; ln -s dir a`, after: `test -L a`},
		{name: "emptied directory", lane: `rm -r dir`, after: `test ! -e dir`},
		{name: "same line", lane: bottom, user: `echo mine >> a`, conflicts: "[a]"},
		{name: "deletion of an edited file", lane: `rm a`, user: bottom, conflicts: "[a]"},
		{name: "edit of a deleted file", lane: bottom, user: `rm a`, conflicts: "[a]"},
		{name: "untracked file", lane: `write_file new 1`, user: `write_file new 2`, conflicts: "[new]"},
		{name: "ignored file", lane: `write_file x.log 1; git add -f x.log`, user: `write_file x.log 2`, conflicts: "[x.log]"},
		{name: "ignored file in a directory that becomes a file", lane: `rm -r dir; write_file dir 1`, user: `write_file dir/x.log 2`, conflicts: "[dir]"},
		{name: "rename onto their file", lane: `mv a z`, user: `write_file z 2`, conflicts: "[z]"},
		{name: "binary", lane: `write_file a '\0lane'`, user: bottom, conflicts: "[a]"},
		{name: "through a symlink", lane: `write_file dir/new 1`, user: `mv dir ../away; ln -s ../away dir`, conflicts: "[dir/new]"},
		{name: "through a symlink into .git", lane: `write_file g/hooks/x 1`, user: `ln -s .git g`, conflicts: "[g/hooks/x]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, basicProject)
			patch := f.runLane(f.newTree(), c.lane+`; write_file also 'this too'`)
			f.runShell(f.root, c.user)
			before, gitDir := readDirContents(t, f.tempDir).withoutPrefix("state"), readDirContents(t, filepath.Join(f.root, ".git"))
			result := f.applyPatch(patch)
			if c.conflicts != "" {
				assertEqual(t, "result", fmt.Sprint(result.Done, result.Conflicts), "false "+c.conflicts)
			} else {
				assertEqual(t, "result", fmt.Sprint(result.Done, result.Conflicts), "true []")
				f.runShell(f.root, `test -f also; `+c.after)
				assertSameContents(t, readDirContents(t, filepath.Join(f.root, ".git")), gitDir)
				before = readDirContents(t, f.tempDir).withoutPrefix("state")
				result.Backup = "" // as nothing is left to replace
				assertEqual(t, "a second time", f.applyPatch(patch), result)
			}
			assertSameContents(t, readDirContents(t, f.tempDir).withoutPrefix("state"), before)
		})
	}
}

func formatNewFilePatch(path, mode, line string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode %s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n\\ No newline at end of file\n", path, mode, line)
}

func TestApply_RejectsUnsafePaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	before := readDirContents(t, f.tempDir)
	for _, path := range []string{"../x", "dir/../../x", ".git/hooks/x", ".GIT/x", "dir/.Git/x", ".git./x", "git~1/x", ".g\u200cit/x", "dir/.git"} {
		assertEqual(t, "outside", f.applyPatch(formatNewFilePatch("fine", "100644", "x")+formatNewFilePatch(path, "100644", "x")).Outside, []string{path})
	}
	assertEqual(t, "its own symlink", f.applyPatch(formatNewFilePatch("link", "120000", "..")+formatNewFilePatch("link/x", "100644", "x")).Conflicts, "[link/x]")
	for patch, message := range map[string]string{"hello": "no file changes found", formatNewFilePatch("m", "160000", "x"): "submodule"} {
		_, err := f.newShadow().Apply(testContext, patch, f.newApplyOptions())
		assertErrorContains(t, err, message)
	}
	assertEqual(t, "an empty patch", f.applyPatch("").Done, true)
	assertSameContents(t, readDirContents(t, f.tempDir).withoutPrefix("state"), before)
}

func TestApply_HandlesSpecialCharactersInPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file 'a b' 1; write_file 'ü "x"' 2; write_file 'mode only' 3; write_file 'e b/e' ''; commit_all`)
	tree := f.newTree()
	patch := f.runLane(tree, `mv 'a b' 'c d'; write_file 'ü "x"' 4; chmod +x 'mode only'; rm -r 'e b'; write_file 'new empty' ''; write_file "$(printf 'new\nline\t')" '\0'; write_file 'end ' 5`)
	assertEqual(t, "conflicts", f.applyPatch(patch).Conflicts, "[]")
	assertSameContents(t, readDirContents(t, f.root).withoutPrefix(".git"), readDirContents(t, tree.Root).withoutPrefix(".git"))
}

// simulatedCrash is the panic value of a test hook. An apply has no deferred cleanup, so the disk is left
// as if the process was killed.
type simulatedCrash struct{}

func catchCrash(action func()) (crashed bool) {
	defer func() {
		if message := recover(); message != nil {
			if _, crashed = message.(simulatedCrash); !crashed {
				panic(message)
			}
		}
	}()
	action()
	return false
}

func TestRecover_PreservesEditsAfterCrash(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, user, expected, refusal string }{
		{name: "rolled back", expected: "a=0 b=0 c=0"},
		{name: "rolled back without its staging directory", user: `git clean -qfdx`, expected: "a=0 b=0 c=0"},
		{name: "rolled back with a user edit", user: `write_file c mine`, expected: "a=0 b=0 c=mine"},
		{name: "completed, because an edit conflicts with the rollback", user: `write_file a mine`, expected: "a=mine b=1 c=1"},
		{name: "neither", user: `write_file a mine; write_file c mine`, expected: "a=mine a.before-apply=0 b=0 c=mine", refusal: "edited afterwards: a;"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, `write_file a 0; write_file b 0; write_file c 0; commit_all`)
			patch := f.runLane(f.newTree(), `write_file a 1; write_file b 1; write_file c 1`)
			shadow := f.newShadow()
			shadow.beforeStep = func() {
				if _, err := os.Stat(filepath.Join(f.root, "b")); err != nil {
					requireNoError(t, Recover(f.stateDir)) // must not recover an apply in progress
					panic(simulatedCrash{})
				}
			}
			assertEqual(t, "crashed", catchCrash(func() { _, _ = shadow.Apply(testContext, patch, f.newApplyOptions()) }), true)
			const show = `for f in $(ls -A | grep -v '^.git$'); do test -d $f && echo staging || echo $f=$(cat $f); done | sort -t= -k1,1 | xargs`
			assertEqual(t, "after the crash", f.runShell(f.root, show), "a=1 c=0 staging")
			f.runShell(f.root, c.user)
			if err := Recover(f.stateDir); c.refusal == "" {
				requireNoError(t, err)
			} else {
				assertErrorContains(t, err, c.refusal)
			}
			assertEqual(t, "files", f.runShell(f.root, show), c.expected)
			assertEqual(t, "apply logs", f.runShell(f.stateDir, `ls applies`), "")
		})
	}
}

func TestApply_DetectsWriteThroughOpenFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a '0\n'; write_file b '0\n'; commit_all`)
	patch := f.runLane(f.newTree(), `write_file a '1\n'; write_file b '1\n'`)
	editor, err := os.OpenFile(filepath.Join(f.root, "a"), os.O_WRONLY|os.O_APPEND, 0)
	requireNoError(t, err)
	shadow := f.newShadow()
	shadow.beforeStep = func() {
		if _, err := os.Stat(filepath.Join(f.root, "b")); err != nil { // a has been replaced by now
			_, _ = editor.WriteString("mine\n")
			editor.Close()
		}
	}
	result, err := shadow.Apply(testContext, patch, f.newApplyOptions())
	requireNoError(t, err)
	assertEqual(t, "conflicts", result.Conflicts, "[a]")
	assertEqual(t, "files", f.runShell(f.root, `cat a b | xargs`), "0 mine 0")
}

// On a case-sensitive file system, a hard link simulates the second name, and is removed together with the
// first.
func TestApply_HandlesCaseOnlyRename(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, lane, from, to, result, files string }{
		{"file", `mv Foo foo`, "Foo", "foo", "true []", "Dir/a:1 foo:0"},
		{"rewritten file", `rm Foo; write_file foo 2`, "Foo", "foo", "true []", "Dir/a:1 foo:2"},
		{"directory", `mv Dir dir`, "Dir/a", "dir/a", "false [dir/a]", "Dir/a:1 Foo:0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, `write_file Foo 0; write_file Dir/a 1; commit_all`)
			patch := f.runLane(f.newTree(), c.lane)
			shadow, unlink := f.newShadow(), func() {}
			if to := filepath.Join(f.root, c.to); !pathExists(to) {
				f.runShell(f.root, `mkdir -p dir; ln `+c.from+` `+c.to)
				unlink = sync.OnceFunc(func() { requireNoError(t, os.Remove(to)) })
			}
			shadow.beforeStep = func() {
				if !pathExists(filepath.Join(f.root, c.from)) {
					unlink()
				}
			}
			result, err := shadow.Apply(testContext, patch, f.newApplyOptions())
			requireNoError(t, err)
			unlink()
			assertEqual(t, "files", f.runShell(f.root, `grep -r . * | LC_ALL=C sort | xargs`), c.files)
			assertEqual(t, "result", fmt.Sprint(result.Done, result.Conflicts), c.result)
		})
	}
}
