package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// originScript creates a repository with two commits next to the checkout, to clone from.
const originScript = `(mkdir ../origin; cd ../origin; write_file a 'old\n'; write_file far/b 'old b\n'; commit_all first; write_file a 'a\n'; write_file far/b 'b\n'; commit_all second
git config uploadpack.allowFilter true)
`

// canaryScript creates a program that writes the file canary_ran if git runs it.
const canaryScript = `write_file $TEMP_DIR/canary "#!/bin/sh\ntouch $TEMP_DIR/canary_ran; cat\n"; chmod +x $TEMP_DIR/canary
`

func TestShadow_SupportsEachCheckoutLayout(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, setup, dir, requiredProgram string
		treeCheck                         string // a script that must pass in the tree
		lane, edits                       string // the lane's additional commands, and the files that they change
		discards                          string // the files with uncommitted work, which need Force
		changes                           string // the files in the result of Changes, or its error
		headCheck                         string // a script that must pass in a tree of HEAD
		headError                         string // the error of SnapshotRevision, if it must fail
	}{
		{name: "no repository", setup: `write_file a 'a\n'; write_file .gitignore 'junk\n'; write_file junk x; write_file .env secret`,
			treeCheck: `test ! -e junk; test ! -e .env`, changes: "not in a git repository", headError: "not in a git repository"},
		{name: "no commit", setup: `git init -q; write_file a 'a\n'`, changes: "[a]", headError: "no commit"},
		{name: "detached", setup: `write_file a 'a\n'; commit_all first; write_file later x; commit_all; git checkout -q HEAD~`,
			treeCheck: `test ! -e later; test "$(git log --format=%s)" = first`, changes: "[]"},
		{name: "merge in progress", setup: `write_file a 'a\n'; write_file b '0\n'; commit_all; git checkout -qb side; write_file b '1\n'; commit_all
			git checkout -q main; write_file b '2\n'; commit_all; git merge side || true`,
			treeCheck: `grep '<<<<' b; test ! -e .git/MERGE_HEAD`, lane: `write_file b resolved`, edits: "b", changes: "[b]", headCheck: `grep -x 2 b`},
		{name: "uncommitted work", setup: `write_file a 'a\n'; write_file staged 0; write_file edited 0; write_file gone 0; commit_all
			write_file staged 1; git add staged; write_file staged 2; write_file edited 1; write_file new 1; rm gone`,
			treeCheck: `test $(cat staged edited new) = 211; test ! -e gone`, lane: `write_file staged 3; rm new; write_file gone back`, edits: "gone new staged", discards: "new",
			changes:   "[edited gone new staged]",
			headCheck: `test $(cat staged edited gone) = 000; test ! -e new`},
		{name: "subdirectory", setup: `write_file sub/a 'a\n'; write_file top 0; commit_all; write_file top 1`, dir: "sub", treeCheck: `grep 1 ../top`,
			lane: `write_file ../top 2`, edits: "top", changes: "[top]"},
		{name: "linked worktree", setup: originScript + `git -C ../origin worktree add -q ../project; write_file new 1`,
			treeCheck: `test -f new; git log --format=%s | grep first`, changes: "[new]"},
		{name: "shallow", setup: originScript + `git clone -q --depth 1 file://$TEMP_DIR/origin .`,
			treeCheck: `test "$(git log --format=%s)" = second`, changes: "[]"},
		{name: "partial", setup: originScript + `git clone -q --filter=blob:none file://$TEMP_DIR/origin .; write_file far/b edited`,
			treeCheck: `git log --format=%s | grep first`, lane: `write_file far/b again`, edits: "far/b", changes: "[far/b]"},
		{name: "sparse", setup: originScript + `git clone -q --sparse ../origin .`, treeCheck: `test ! -e far`, changes: "[]", headCheck: `test -f far/b`},
		{name: "sparse and partial", setup: originScript + `git clone -q --sparse --filter=blob:none file://$TEMP_DIR/origin .
			git sparse-checkout set --sparse-index none`, treeCheck: `test ! -e far`, changes: "[]", headError: "partial"},
		{name: "borrowed objects", setup: originScript + `git clone -q --shared ../origin .`, treeCheck: `git show HEAD~:a | grep old`, changes: "[]"},
		{name: "submodule", setup: originScript + `write_file a 'a\n'; git init -q; git submodule -q add ../origin lib; commit_all; write_file lib/far/b dirty; write_file lib/new 1`,
			treeCheck: `grep dirty lib/far/b; test -f lib/new; test ! -e lib/.git; echo more >> lib/a; git diff --name-only | grep lib/a; git checkout lib/a`,
			lane:      `write_file lib/far/b lane; rm lib/new`, edits: "lib/far/b lib/new", discards: "lib/new", changes: "[]", headCheck: `grep -x b lib/far/b`},
		{name: "submodule that is not checked out", setup: originScript + `write_file a 'a\n'; git init -q; git submodule -q add ../origin lib; commit_all; git submodule -q deinit lib`,
			treeCheck: `test ! -e lib/a`, changes: "[]", headCheck: `test ! -e lib/a`},
		{name: "filter as LFS has", setup: `git init -q; git config filter.lfs.clean 'sed s/large/pointer/'; git config filter.lfs.required true
			write_file .gitattributes '*.bin filter=lfs\n'; write_file a 'a\n'; write_file x.bin 'large\n'; touch -t 202001010000 x.bin; commit_all` + "\n" + canaryScript +
			`git config filter.lfs.clean $TEMP_DIR/canary; git config filter.lfs.smudge $TEMP_DIR/canary`,
			treeCheck: `grep large x.bin`, lane: `echo larger >> x.bin`, edits: "x.bin", changes: "[]", headCheck: `grep pointer x.bin`},
		{name: "LFS", requiredProgram: "git-lfs", setup: `git init -q; git lfs install --local; git lfs track '*.bin'; write_file a 'a\n'; write_file x.bin 'large\n'
			touch -t 202001010000 x.bin; commit_all`, treeCheck: `grep large x.bin`, lane: `echo larger >> x.bin`, edits: "x.bin", changes: "[]", headCheck: `grep git-lfs x.bin`},
		{name: "autocrlf", setup: `git init -q; git config core.autocrlf true; write_file a 'a\r\n'; write_file b 'b\r\n'; write_file .gitattributes '* text=auto\n'; commit_all; touch b`,
			treeCheck: `test $(wc -c < b) = 3`, lane: `write_file b 'b\r\nc\r\n'`, edits: "b", changes: "[]"},
		{name: "hooks and signing", setup: `write_file a 'a\n'; write_file .gitattributes '* diff=x filter=x\n'; commit_all; write_file new 1` + "\n" + canaryScript + `mkdir .git/hooks
			for hook in pre-commit post-checkout post-index-change reference-transaction; do cp $TEMP_DIR/canary .git/hooks/$hook; done
			for key in gpg.program core.fsmonitor diff.x.textconv diff.external filter.x.clean; do git config $key $TEMP_DIR/canary; done
			git config commit.gpgsign true`, changes: "[new]"},
		{name: "symlinks and modes", setup: `write_file a 'a\n'; write_file run x; chmod +x run; ln -s a link; ln -s /nowhere dangling; write_file dir/f x; commit_all
			mv dir ../elsewhere; ln -s ../elsewhere dir`,
			treeCheck: `test -x run; test $(readlink link) = a; test -L dangling; test -L dir`,
			lane:      `chmod -x run; rm link dangling; ln -s run link; write_file dangling x; chmod +x dangling`, edits: "dangling link run", changes: "[dir dir/f]"},
		{name: "sha256", setup: `git init -q --object-format=sha256; write_file a 'a\n'; write_file .gitignore 'junk\n'; commit_all`, treeCheck: `git fsck`, changes: "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(c.requiredProgram); c.requiredProgram != "" && err != nil {
				t.Skip(c.requiredProgram, "is not installed")
			}
			f := newFixture(t, c.setup)
			f.dir = filepath.Join(f.root, c.dir)
			before := readDirContents(t, f.tempDir)

			tree := f.newTree()
			f.runShell(tree.Dir(), `test -z "$(git status --porcelain)"; `+c.treeCheck)
			patch := f.runLane(tree, `echo committed >> a; git commit -qam lane; write_file loose 'text\n'; write_file image '\0\1\2'; `+c.lane)
			edited := append(strings.Fields(c.edits), filepath.Join(c.dir, "a"), filepath.Join(c.dir, "image"), filepath.Join(c.dir, "loose"))
			assertEqual(t, "patch", slices.Compact(listPatchedFiles(patch)), slices.Sorted(slices.Values(edited)))

			var changes strings.Builder
			if _, err := f.newShadow().WriteChanges(testContext, "", false, t.TempDir(), f.stateDir, &changes); strings.HasPrefix(c.changes, "[") {
				requireNoError(t, err)
				assertEqual(t, "changes", listPatchedFiles(changes.String()), c.changes)
			} else {
				assertErrorContains(t, err, c.changes)
			}
			if snapshot, err := f.newShadow().SnapshotRevision(testContext, "HEAD"); c.headError == "" {
				requireNoError(t, err)
				f.runShell(f.acquireTree(snapshot).Dir(), "test -f a; "+c.headCheck)
			} else {
				assertErrorContains(t, err, c.headError)
			}
			assertSameContents(t, readDirContents(t, f.tempDir).withoutPrefix("state"), before)

			requireNoError(t, os.WriteFile(filepath.Join(f.stateDir, "patch"), []byte(patch), 0o600))
			// The patch is against the bytes on disk, so git must not filter them.
			f.runShell(f.root, `git -c core.fsmonitor=false -c filter.x.clean= -c filter.lfs.clean= -c filter.lfs.process= -c filter.lfs.required=false apply --check $TEMP_DIR/state/patch`)
			result := f.applyPatch(patch)
			assertEqual(t, "discarded", strings.Join(result.Discarded, " "), c.discards)
			if c.discards != "" {
				result = f.applyWithOptions(patch, ApplyOptions{Force: true})
			}
			assertEqual(t, "done", result.Done, true)
			inTree := readDirContents(t, tree.Root)
			for _, name := range edited {
				before["project/"+name] = inTree[name]
			}
			assertSameContents(t, readDirContents(t, f.tempDir).withoutPrefix("state"), before)
		})
	}
}

// The commit has LF line endings, and the checkout has CRLF.
func TestApply_PreservesCRLF(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `git init -q; git config core.autocrlf true; write_file a '1\r\n2\r\n3\r\n4\r\n'; write_file gone 'g\r\n'; commit_all; write_file a '1\r\n2\r\n3\r\nmine\r\n'`)
	snapshot, err := f.newShadow().SnapshotRevision(testContext, "HEAD")
	requireNoError(t, err)
	patch := f.runLane(f.acquireTree(snapshot), `test $(wc -c < a) = 8; write_file a 'lane\n2\n3\n4\n'; rm gone`)
	for range 2 {
		assertEqual(t, "conflicts", f.applyPatch(patch).Conflicts, "[]")
		assertEqual(t, "files", f.runShell(f.root, `ls; cat a; echo end`), "a\nlane\r\n2\r\n3\r\nmine\r\nend")
	}
}

func TestApply_ConflictsOutsideSparseCheckout(t *testing.T) {
	t.Parallel()
	f := newFixture(t, originScript+`git clone -q --sparse ../origin .`)
	snapshot, err := f.newShadow().SnapshotRevision(testContext, "HEAD")
	requireNoError(t, err)
	before := readDirContents(t, f.root)
	assertEqual(t, "conflicts", f.applyPatch(f.runLane(f.acquireTree(snapshot), `write_file a 1; write_file far/b 1`)).Conflicts, "[far/b]")
	assertSameContents(t, readDirContents(t, f.root), before)
}

func TestChanges_ReportsErrors(t *testing.T) {
	t.Parallel()
	f := newFixture(t, originScript+`git clone -q --filter=blob:none file://$TEMP_DIR/origin .
		git checkout -qb side; write_file a 1; commit_all; git checkout -q main; write_file a 2; commit_all; git merge side || true`)
	before := readDirContents(t, f.root)
	var patch strings.Builder
	_, changesErr := f.newShadow().WriteChanges(testContext, "", true, t.TempDir(), f.stateDir, &patch)
	assertErrorContains(t, changesErr, "a has a merge conflict")
	_, changesErr = f.newShadow().WriteChanges(testContext, "HEAD~2", false, t.TempDir(), f.stateDir, &patch)
	assertErrorContains(t, changesErr, "partial clone")
	_, changesErr = f.newShadow().WriteChanges(testContext, "nowhere", false, t.TempDir(), f.stateDir, &patch)
	assertErrorContains(t, changesErr, "nowhere")
	assertSameContents(t, readDirContents(t, f.root), before)
}

func TestSnapshot_SurvivesUserGC(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a 0; commit_all; write_file a 1; commit_all; git gc -q`)
	snapshot := f.createSnapshot()
	f.runShell(f.root, `git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now`)
	assertEqual(t, "content", f.runShell(f.acquireTree(snapshot).Root, `cat a; git show HEAD~:a`), "10")
}

func TestShadow_DoesNotGrowWithEachGC(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `head -c 1000000 /dev/urandom > big; commit_all; git gc -q`)
	var snapshots []Snapshot
	for round := range 5 { // each round makes the previous commit unreachable
		f.runShell(f.root, fmt.Sprintf(`write_file n %d; git add n; git commit -q --amend -m x; git reflog expire --expire=now --all; git gc -q --prune=now; write_file draft %[1]d`, round))
		snapshots = append(snapshots, f.createSnapshot())
		if round == 0 {
			live := f.acquireTree(snapshots[0])
			defer func() {
				assertEqual(t, "a live tree", f.runShell(live.Root, `git fsck --no-dangling; git show HEAD~:n`), "0")
			}()
		}
	}
	assertEqual(t, "copies of the big file", f.runShell(f.newShadow().dir(), `echo $(($(find objects -type f -exec cat {} + | wc -c) / 1000000))`), "1")
	for round, snapshot := range snapshots {
		assertEqual(t, "content", f.runShell(f.acquireTree(snapshot).Root, `git fsck --no-dangling; cat draft; git show HEAD~:n`), fmt.Sprintf("%d%[1]d", round))
	}
}

// A symlink simulates a path in the wrong letter case: git reports a different path for both.
func TestLocate_KeepsPrefixInsideRoot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file sub/a 0; commit_all; ln -s project ../other; git init -q ../away; git -C ../away config core.worktree $TEMP_DIR/project`)
	for dir, expected := range map[string]string{"other": "project:", "other/sub": "project:sub", "away": "away:"} {
		c, err := Locate(testContext, filepath.Join(f.tempDir, dir))
		requireNoError(t, err)
		assertEqual(t, dir, filepath.Base(c.Root)+":"+c.Prefix, expected)
	}
}

func TestSnapshot_EnforcesLimits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a 12345; write_file b 67890; commit_all`)
	for message, limits := range map[string]Limits{"max_snapshot_files": {1, 100}, "max_snapshot_bytes": {100, 9}} {
		shadow := NewShadow(f.newShadow().Checkout, f.stateDir, limits)
		_, err := shadow.Snapshot(testContext)
		assertErrorContains(t, err, message)
		_, err = shadow.SnapshotRevision(testContext, "HEAD")
		assertErrorContains(t, err, message)
	}
}

func TestSnapshot_ExcludesStateDirectory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a 0; commit_all; mkdir state`)
	f.stateDir = filepath.Join(f.root, "state")
	first := f.createSnapshot()
	patch := f.runLane(f.acquireTree(first), `write_file state/x 1`)
	assertEqual(t, "second snapshot", f.createSnapshot(), first)
	assertEqual(t, "outside", f.applyPatch(patch).Outside, "[state/x]")
}

// Each edit preserves the size and the mtime, and immediately follows a scan.
func TestSnapshot_DetectsRacyEdits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a 0; commit_all`)
	info, err := os.Stat(filepath.Join(f.root, "a"))
	requireNoError(t, err)
	edit := func(root string, n int) {
		requireNoError(t, os.WriteFile(filepath.Join(root, "a"), fmt.Append(nil, n), 0o666))
		requireNoError(t, os.Chtimes(filepath.Join(root, "a"), info.ModTime(), info.ModTime()))
	}
	shadow, tree, seen := f.newShadow(), f.newTree(), pathSet{}
	for n := 1; n < 6; n++ {
		edit(tree.Root, n)
		requireNoError(t, tree.UpdateState(testContext))
		edit(f.root, n)
		snapshot, err := shadow.Snapshot(testContext)
		requireNoError(t, err)
		assertEqual(t, "content", snapshot.Tree, tree.State)
		seen[snapshot.Tree] = true
	}
	assertEqual(t, "distinct snapshots", len(seen), 5)
}

func TestFingerprint_DetectsEdits(t *testing.T) {
	t.Parallel()
	for name, finish := range map[string]string{"repository": "commit_all", "plain directory": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, `write_file a 0; write_file b 0; write_file script.star 0; write_file notes/x 0; write_file .gitignore 'junk\n'; `+finish)
			fingerprint := func() string {
				hash, err := Fingerprint(testContext, f.dir, []string{filepath.Join(f.root, "script.star"), filepath.Join(f.root, "notes")})
				requireNoError(t, err)
				return hash
			}
			before, last := readDirContents(t, f.tempDir), fingerprint()
			assertSameContents(t, readDirContents(t, f.tempDir), before)
			snapshot := f.createSnapshot()
			f.runShell(f.root, `write_file junk 1; write_file script.star 1; write_file notes/y 1`)
			assertEqual(t, "fingerprint", fingerprint(), last)
			for _, edit := range []string{"write_file a 1", "chmod +x b", "write_file notes2 1", "rm a"} {
				f.runShell(f.root, edit)
				next := fingerprint()
				assertEqual(t, "detected: "+edit, next != last, true)
				last = next
			}
			assertEqual(t, "changed", f.listChangedSince(snapshot), "[a b notes/y notes2 script.star]")
		})
	}
}
