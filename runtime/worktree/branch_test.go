package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// commitToBranch commits patch to the branch "result". It checks that CheckBranch predicts the result and
// writes nothing, and that the commit changes nothing but objects and that branch.
func (f *fixture) commitToBranch(patch string, provenance Provenance) BranchResult {
	f.t.Helper()
	options := BranchOptions{Name: "result", Message: "Subject\n\nBody", Provenance: provenance}
	before := readDirContents(f.t, f.root)
	predicted, err := f.newShadow().CheckBranch(testContext, patch, options)
	requireNoError(f.t, err)
	assertSameContents(f.t, readDirContents(f.t, f.root), before)
	result, err := f.newShadow().CommitToBranch(testContext, patch, options)
	requireNoError(f.t, err)
	predicted.Commit = result.Commit
	assertEqual(f.t, "result of CheckBranch", predicted, result)
	assertEqual(f.t, "branch", f.runShell(f.root, `git fsck --no-dangling >/dev/null 2>&1; git for-each-ref --format='%(objectname)' refs/heads/result`), result.Commit)
	after := readDirContents(f.t, f.root)
	if result.Commit != "" {
		for _, prefix := range []string{".git/objects", ".git/lfs", ".git/refs/heads/result", ".git/logs"} {
			before, after = before.withoutPrefix(prefix), after.withoutPrefix(prefix)
		}
	}
	assertSameContents(f.t, after, before)
	return result
}

func TestCommitToBranch_CommitsOnlyThePatch(t *testing.T) {
	t.Parallel()
	const prepend = `(echo user; cat a) > x; mv x a`
	const laneOnly = `test "$(git show result:a | xargs)" = "1 2 3 4 5 6 7 8 9 lane"`
	for _, c := range []struct {
		name, before, lane, later string
		lists                     string // Files, Conflicts, UncommittedDependencies and OmittedChanges
		parent, check             string
	}{
		{
			name: "uncommitted work", before: prepend + `; git add a; write_file notes 1; rm dir/c`, lane: `echo lane >> a`, lists: "[a] [] [] [a dir/c notes]",
			check: laneOnly + `; test "$(git log -1 --format='%an %ce %s %b' result)" = "User user@example.com Subject Body"`,
		},
		{name: "uncommitted lines", before: `echo user >> a`, lane: `sed -i.old s/user/lane/ a; rm a.old dir/b`, lists: "[a dir/b] [] [a] []"},
		{name: "untracked file", before: `echo user > new`, lane: `echo lane >> new`, lists: "[new] [] [new] []"},
		{name: "rename of an untracked file", before: `echo user > new`, lane: `mv new z`, lists: "[new z] [] [new] []"},
		{name: "rename of an edited file", before: prepend, lane: `mv a z`, lists: "[a z] [] [] [a]", check: `test $(git rev-parse result:z) = $(git rev-parse HEAD:a)`},
		{name: "deletion of an edited file", before: prepend, lane: `rm a`, lists: "[a] [] [a] []"},
		{name: "directory in place of a deleted file", before: `rm a`, lane: `write_file a/x 1`, lists: "[a/x] [] [a/x] []"},
		{name: "work committed since", before: prepend, lane: `echo lane >> a`, later: `sed -i.old s/5/five/ a; git commit -qam more`, lists: "[a] [] [] []", check: `git show result:a | grep five`},
		{name: "conflict with HEAD", lane: `echo lane >> a`, later: `echo user >> a; commit_all`, lists: "[a] [] [] []", parent: "HEAD~", check: laneOnly},
		{name: "unrelated HEAD", lane: `echo lane >> a`, later: `git checkout -q --orphan other; commit_all other`, lists: "[a] [] [] []", parent: "main", check: laneOnly},
		{name: "already committed", before: `write_file notes 1`, lane: `echo lane >> a; mv dir/b z`, later: `echo lane >> a; git mv dir/b z; git commit -qam same`, lists: "[] [] [] []"},
		{name: "pruned snapshot", before: prepend, lane: `echo lane >> a`, later: `rm -rf ../state/shadows`, lists: "[a] [] [] []", check: laneOnly},
		{
			name: "line endings", before: `echo '*.txt text eol=crlf' > .gitattributes; write_file t.txt '1\r\n'; write_file u.txt '1\r\n'; commit_all`,
			lane: `printf '2\r\n' >> t.txt`, lists: "[t.txt] [] [] []", check: `test "$(git show result:t.txt)" = "$(printf '1\n2')"`,
		},
		{
			name: "filter", before: `git config filter.rot.clean 'tr a-z n-za-m'; echo 's filter=rot' > .gitattributes; echo abc > s; commit_all`,
			lane: `echo def >> s`, lists: "[s] [] [] []", check: `test "$(git show result:s | xargs)" = "nop qrs"`,
		},
		{
			name: "submodule", before: `git init -q ../library; (cd ../library; echo 1 > file; commit_all); git submodule -q add ../library; commit_all`,
			lane: `echo 2 >> library/file`, lists: "[library/file] [library/file] [] []",
		},
		{
			name: "sparse checkout", before: `git sparse-checkout set --sparse-index other`, lane: `echo lane >> a`, lists: "[a] [] [] []",
			check: laneOnly + `; git show result:dir/b`,
		},
		{
			name: "hooks", before: `for hook in reference-transaction pre-commit post-index-change; do write_file .git/hooks/$hook '#!/bin/sh\ntouch '$TEMP_DIR/executed; done; chmod +x .git/hooks/*`,
			lane: `write_file "$(printf 'ü\n"x"')" 1`, lists: "[ü\n\"x\"] [] [] []", check: `test ! -e ../executed`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, basicProject+c.before)
			tree := f.newTree()
			patch := f.runLane(tree, c.lane)
			f.runShell(f.root, c.later)
			result := f.commitToBranch(patch, tree.Provenance())
			assertEqual(t, "lists", fmt.Sprint(result.Files, result.Conflicts, result.UncommittedDependencies, result.OmittedChanges), c.lists)
			assertEqual(t, "parent", result.Parent, f.runShell(f.root, "git rev-parse "+cmp.Or(c.parent, "HEAD")))
			assertEqual(t, "committed", result.Commit != "", c.check != "")
			f.runShell(f.root, c.check)
		})
	}
}

func TestCommitToBranch_StoresLFSObjects(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	f := newFixture(t, `git init -q; git lfs install --local; git lfs track '*.bin'; write_file a.bin '\0old'; write_file b.bin '\0other'; commit_all`)
	tree := f.newTree()
	result := f.commitToBranch(f.runLane(tree, `write_file a.bin '\0new'`), tree.Provenance())
	assertEqual(t, "lists", fmt.Sprint(result.Files, result.OmittedChanges), "[a.bin] []")
	assertEqual(t, "content", f.runShell(f.root, `git show result:a.bin | grep -q ^oid; git checkout -q result; cat a.bin`), "\x00new")
}

func TestCommitToBranch_SignsInSubdirectoryOfLinkedWorkTree(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	f := newFixture(t, basicProject+`git worktree add -q ../linked; ssh-keygen -q -t ed25519 -N '' -f ../key
		git config gpg.format ssh; git config user.signingKey "$TEMP_DIR/key"; git config commit.gpgSign true`)
	f.dir = filepath.Join(f.tempDir, "linked", "dir")
	tree := f.newTree()
	assertEqual(t, "files", f.commitToBranch(f.runLane(tree, `echo lane >> b`), tree.Provenance()).Files, "[dir/b]")
	f.runShell(f.root, `git cat-file commit result | grep ^gpgsig`)
}

func TestCommitToBranch_CreatesRootCommitOnUnbornHead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `git init -q; write_file notes 1`)
	tree := f.newTree()
	patch := f.runLane(tree, `write_file new 1`)
	assertEqual(t, "omitted", f.commitToBranch(patch, tree.Provenance()).OmittedChanges, "[notes]")
	assertEqual(t, "history", f.runShell(f.root, `git log --format=%P --name-only result`), "new")
	_, err := f.newShadow().CheckBranch(testContext, patch, BranchOptions{Name: "main"})
	assertEqual(t, "the unborn branch exists", errors.Is(err, ErrBranchExists), true)
}

func TestCommitToBranch_RejectsBadInput(t *testing.T) {
	t.Parallel()
	patch := formatNewFilePatch("new", "100644", "x")
	for _, c := range []struct{ script, name, head, message string }{
		{basicProject, "main", "", "already exists"},
		{basicProject, "main/x", "", `conflicts with the existing branch "main"`},
		{basicProject, "a..b", "", "not a valid branch name"},
		{basicProject, "-x", "", "not a valid branch name"},
		{basicProject, "", "", "not a valid branch name"},
		{basicProject, "x", strings.Repeat("1", 40), "not in the repository"},
		{basicProject + `git config user.name ''`, "x", "", "no git identity"},
		{basicProject + `echo 'new filter=x' > .gitattributes; commit_all; git config filter.x.clean false`, "x", "", "filter"},
		{"", "x", "", "not in a git repository"},
	} {
		_, err := newFixture(t, c.script).newShadow().CommitToBranch(testContext, patch, BranchOptions{Name: c.name, Message: "x", Provenance: Provenance{Head: c.head}})
		assertErrorContains(t, err, c.message)
	}
}

func TestCommitToBranch_HasOneWinnerInRace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	var group sync.WaitGroup
	commits := make([]string, 4)
	for index := range commits {
		shadow := f.newShadow()
		group.Go(func() {
			result, _ := shadow.CommitToBranch(testContext, formatNewFilePatch("new", "100644", fmt.Sprint(index)), BranchOptions{Name: "result", Message: "x"})
			commits[index] = result.Commit
		})
	}
	group.Wait()
	assertEqual(t, "created commits", strings.Join(commits, ""), f.runShell(f.root, "git rev-parse result"))
}

func TestCommitToBranch_ReproducesTreeOfCleanCheckout(t *testing.T) {
	seedProperties(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, "write_file first 1")
		for index, edit := range rapid.SliceOfN(newEditGenerator("text", "text", "binary", "symlink"), 3, 8).Draw(t, "files") {
			edit.apply(f.root, fmt.Sprint("original", index))
		}
		f.runShell(f.root, "commit_all")
		tree := f.newTree()
		for index, edit := range rapid.SliceOfN(newEditGenerator("prepend", "text", "binary", "delete", "chmod", "symlink", "rename"), 2, 6).Draw(t, "lane") {
			edit.apply(tree.Root, fmt.Sprint("lane", index))
		}
		f.commitToBranch(f.runLane(tree, "write_file first 2"), tree.Provenance())
		assertEqual(t, "git tree", f.runShell(f.root, "git rev-parse result^{tree}"), tree.Sources())
	})
}
