package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const linesProject = `write_file a "1\n2\n3\n4\n5\n6\n7\n8\n"; write_file b 'b\n'; commit_all first; write_file b 'second\n'; commit_all second` + "\n"

func TestApply_RefusesToDiscardUncommittedWork(t *testing.T) {
	t.Parallel()
	const editTop = `(echo top; cat a) > x; mv x a`
	for name, c := range map[string]struct{ user, builder, discarded string }{
		"reset":                                 {`echo mine >> a; write_file new 1`, `git reset -q --hard HEAD~1`, "a new"},
		"reset to an older version":             {`echo mine >> b`, `git reset -q --hard HEAD~2`, "b"},
		"checkout and another edit":             {`echo mine >> a`, `git checkout HEAD~1 -- a; ` + editTop, "a"},
		"reset and an edit at the same line":    {`echo mine >> a; write_file new mine`, `git reset -q --hard HEAD~1; echo other >> a; write_file new other; commit_all`, "a new"},
		"checkout and an edit at the same line": {`echo mine >> a`, `git checkout HEAD~1 -- a; echo other >> a`, "a"},
		"reset of a mode and a deletion":        {`chmod +x a; rm b`, `git reset -q --hard HEAD~1`, "a b"},
		"staged file":                           {`write_file new 1; git add new`, `rm new`, "new"},
		"deletion of an edited file":            {`echo mine >> a`, `rm a`, "a"},
		"rename that drops the edit":            {`echo mine >> a`, `git checkout HEAD~1 -- a; mv a z`, "a"},
		"CRLF":                                  {`git config core.autocrlf true; rm a; git checkout a; printf 'mine\r\n' >> a`, `git checkout HEAD~1 -- a`, "a"},

		"edit of another line":        {`echo mine >> a; write_file new '1\n'`, editTop + `; echo 2 >> new`, ""},
		"rewrite of the user's line":  {`echo mine >> a`, `sed s/mine/better/ a > x; mv x a`, ""},
		"soft reset":                  {`echo mine >> a`, `git reset -q HEAD~1; echo other >> a`, ""},
		"stash and a rewrite":         {`echo mine >> a`, `write_file a rewritten; git stash -q; git stash pop -q; commit_all`, ""},
		"rename of an untracked one":  {`write_file new 'some text\n'`, `mv new moved`, ""},
		"deletion of a clean file":    {`echo mine >> a`, `rm b`, ""},
		"revert of a commit":          {`echo mine >> a`, `git checkout HEAD~2 -- b`, ""},
		"clean CRLF file":             {`git config core.autocrlf true; rm b; git checkout b`, `rm b`, ""},
		"file of a nested repository": {`write_file lib/x 1; (cd lib; commit_all)`, `rm lib/x`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, linesProject+c.user)
			tree := f.newTree()
			result := f.applyWithOptions(f.runLane(tree, c.builder), ApplyOptions{Provenance: tree.Provenance()})
			assertEqual(t, "done, and discarded", fmt.Sprint(result.Done, " ", strings.Join(result.Discarded, " ")), fmt.Sprint(c.discarded == "", " ", c.discarded))
			assertEqual(t, "IsDiscardOnly", result.IsDiscardOnly, c.discarded != "")
		})
	}
}

func TestApply_IsDiscardOnlyIsFalseWithAnObjection(t *testing.T) {
	t.Parallel()
	f := newFixture(t, linesProject+`echo mine >> a`)
	result := f.applyWithOptions(f.runLane(f.newTree(), `rm a`), ApplyOptions{RefusalReason: "the gate failed"})
	assertEqual(t, "Discarded", result.Discarded, "[a]")
	assertEqual(t, "IsDiscardOnly", result.IsDiscardOnly, false)
}

func TestApply_RefusesAnotherBranchOrRepository(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, reason string }{
		"new branch":         {"", "git switch -qc other", "now on branch other"},
		"detached":           {"", "git switch -q --detach", "now on detached commit"},
		"earlier commit":     {"git switch -q --detach", "git switch -q --detach HEAD~1", "created on detached commit"},
		"another repository": {"", "rm -rf .git; commit_all other", "different repository"},
		"no repository":      {"", "rm -rf .git", "different repository"},

		"later commit":          {"", "write_file c 1; commit_all", ""},
		"later detached commit": {"git switch -q --detach", "write_file c 1; commit_all", ""},
		"rewritten history":     {"", "git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, linesProject+c.before)
			tree := f.newTree()
			patch := f.runLane(tree, "echo more >> a")
			f.runShell(f.root, c.after)
			result := f.applyWithOptions(patch, ApplyOptions{Provenance: tree.Provenance()})
			if result.Done != (c.reason == "") || !strings.Contains(result.Reason, c.reason) {
				t.Errorf("result = %+v, expected the reason %q", result, c.reason)
			}
			assertEqual(t, "done with Force", f.applyWithOptions(patch, ApplyOptions{Provenance: tree.Provenance(), Force: true}).Done, true)
		})
	}
}

func TestUpdateState_RestoresConvertedFiles(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{
		"filter":   `git config filter.x.clean 'sed s/second/hidden/'; write_file .gitattributes 'b filter=x\n'; git add --renormalize .; commit_all`,
		"autocrlf": `git config core.autocrlf true; rm a b; git checkout .`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, linesProject+setup)
			assertEqual(t, "changed files", listPatchedFiles(f.runLane(f.newTree(), "git checkout HEAD~1 -- .; write_file new 1")), "[new]")
		})
	}
}

func TestPrepareThreeWay_GitMergesUncommittedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, linesProject+`echo mine >> a; write_file new 'x\ny\n'; echo mine >> b; write_file bin '\0a'`)
	patch := f.runLane(f.newTree(), `(echo builder; cat a) > x; mv x a; echo builder >> new; echo builder >> b; write_file made 1; write_file bin '\0b'`)
	f.runShell(f.root, `(echo user; cat a) > x; mv x a; echo user >> new`)
	threeWay, err := f.newShadow().PrepareThreeWay(testContext, patch, f.applyPatch(patch).Conflicts)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(filepath.Join(f.tempDir, "merge.patch"), []byte(threeWay.Patch), 0o600))
	f.runShell(f.root, "git add "+strings.Join(threeWay.Unstaged, " ")+`; git apply --3way ../merge.patch || true`)
	assertEqual(t, "status", f.runShell(f.root, "git status --short | xargs"), "UU a M b A bin A made AA new")
	assertEqual(t, "lines", f.runShell(f.root, "cat a new b | cut -c1-7 | xargs"),
		"<<<<<<< user ======= builder >>>>>>> 1 2 3 4 5 6 7 8 mine x y <<<<<<< user ======= builder >>>>>>> second mine builder")
}

func TestHasPatch_SearchesFilesAndHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, linesProject+"write_file c c; commit_all")
	patch := f.runLane(f.newTree(), `echo more >> a; mv b moved; rm c; write_file new 1`)
	requireNoError(t, os.WriteFile(filepath.Join(f.tempDir, "patch"), []byte(patch), 0o600))
	for _, step := range []struct {
		script   string
		expected bool
	}{
		{"", false},
		{"git apply --include=a ../patch; commit_all", false},
		{"git apply --exclude=a ../patch", true},
		{"commit_all; write_file a rewritten; rm new; commit_all", true},
	} {
		f.runShell(f.root, step.script)
		hasPatch, err := f.newShadow().HasPatch(testContext, patch)
		requireNoError(t, err)
		assertEqual(t, "after "+step.script, hasPatch, step.expected)
	}
}
