package worktree

import "testing"

func TestMergeWithMarkers_AppliesEverythingThatMerges(t *testing.T) {
	t.Parallel()
	const markers = `printf '<<<<<<< checkout\nuser\n=======\nlane\n>>>>>>> patch\n' > "$TEMP_DIR/markers"; `
	for _, c := range []struct{ name, lane, user, conflicts, check string }{
		{"no conflict", `echo lane >> a`, `sed -i.old 1s/1/user/ a; rm a.old`, "[]", `grep lane a; grep user a`},
		{"same line", `echo lane >> a; chmod +x a`, `echo user >> a`, "[a]", `tail -5 a | cmp - "$TEMP_DIR/markers"; test -x a`},
		{"both add text", `echo lane > new`, `echo user > new`, "[new]", `cmp new "$TEMP_DIR/markers"`},
		{"rename", `echo lane >> a; mv a z`, `echo user >> a`, "[z]", `tail -5 z | cmp - "$TEMP_DIR/markers"; test ! -e a`},
		{"rename onto a binary file", `mv a z`, `write_file z '\0'`, "[z]", `test -f a; test $(wc -c < z) = 1`},
		{"CRLF", `echo lane >> dir/b`, `write_file dir/b 'b\r\nuser\r\n'`, "[dir/b]", `test $(grep -c "$(printf '\r')" dir/b) = 6`},
		{"binary", `write_file a '\0lane'`, `echo user > a`, "[a]", `test $(cat a) = user`},
		{"patch deletes", `rm a`, `echo user > a`, "[a]", `test $(cat a) = user`},
		{"tree deletes", `echo lane >> a`, `rm a`, "[a]", `test ! -e a`},
		{"different types", `ln -s a new`, `echo user > new`, "[new]", `test $(cat new) = user`},
		{"directory becomes a file", `rm -r dir; echo lane > dir`, `echo user > dir/b`, "[dir dir/b]", `test $(cat dir/b) = user; test ! -e dir/c`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, basicProject)
			patch := f.runLane(f.newTree(), c.lane+`; write_file also.log 1; git add -f also.log`)
			f.runShell(f.root, c.user)
			tree := f.newTree()
			conflicts, err := tree.MergeWithMarkers(testContext, patch)
			requireNoError(t, err)
			assertEqual(t, "conflicts", conflicts, c.conflicts)
			f.runShell(tree.Root, markers+c.check)
			assertEqual(t, "the diff has the ignored file", listPatchedFiles(f.readDiff(tree, "also.log")), "[also.log]")
		})
	}
}

func TestMergeWithMarkers_RejectsUnsafePaths(t *testing.T) {
	t.Parallel()
	_, err := newFixture(t, basicProject).newTree().MergeWithMarkers(testContext, formatNewFilePatch(".git/config2", "100644", "x"))
	assertErrorContains(t, err, ".git/config2")
}
