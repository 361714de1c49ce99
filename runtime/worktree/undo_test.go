package worktree

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

// applyWithRecord applies patch, which must merge, and returns the path of its undo record.
func (f *fixture) applyWithRecord(patch string) string {
	f.t.Helper()
	recordPath := filepath.Join(f.tempDir, "records", rand.Text())
	assertEqual(f.t, "applied", f.applyWithOptions(patch, ApplyOptions{UndoPath: recordPath, Force: true}).Done, true)
	return recordPath
}

func (f *fixture) undoApplies(recordPaths ...string) ApplyResult {
	f.t.Helper()
	result, err := f.newShadow().Undo(testContext, recordPaths)
	requireNoError(f.t, err)
	return result
}

func (f *fixture) undoPatch(patch string) ApplyResult {
	f.t.Helper()
	result, err := f.newShadow().UndoPatch(testContext, patch)
	requireNoError(f.t, err)
	return result
}

func (f *fixture) lacksPatch(patch string) bool {
	f.t.Helper()
	isAbsent, err := f.newShadow().LacksPatch(testContext, patch)
	requireNoError(f.t, err)
	return isAbsent
}

func (f *fixture) deleteShadow() {
	requireNoError(f.t, os.RemoveAll(filepath.Join(f.stateDir, shadowsDirName)))
}

func TestUndo_RestoresModesAndDirectories(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+`write_file 'ü "x"' 'x\r\n'; write_file tool 1; chmod 744 tool; chmod 600 dir/b; chmod 700 dir; mkdir -p empty replaced/inner`)
	before := readDirContents(t, f.root)
	record := f.applyWithRecord(f.runLane(f.newTree(), `rm -r dir; chmod -x tool; write_file empty/new/file 1; write_file replaced 1; write_file 'ü "x"' 'y\r\n'; mv a z`))
	f.deleteShadow()
	assertEqual(t, "files", f.undoApplies(record).Files, `[a dir/b dir/c empty/new/file replaced tool z ü "x"]`)
	assertSameContents(t, readDirContents(t, f.root), before)
	assertEqual(t, "a second undo", f.undoApplies(record), ApplyResult{Done: true})
}

func TestUndo_KeepsLaterEdits(t *testing.T) {
	t.Parallel()
	const prepend = `(echo user; cat $file) > x; mv x $file`
	for _, c := range []struct{ name, lane, user, conflicts, check string }{
		{"same file", `echo lane >> a`, `file=a; ` + prepend, "[]", `test "$(xargs < a)" = "user 1 2 3 4 5 6 7 8 9 dirty"`},
		{"renamed file", `echo lane >> a; mv a z`, `file=z; ` + prepend, "[]", `test "$(xargs < a)" = "user 1 2 3 4 5 6 7 8 9 dirty"; test ! -e z`},
		{"created directory", `write_file new/a 1`, `write_file new/b 2`, "[]", `test "$(ls new)" = b`},
		{"created file", `echo lane > new`, `echo user >> new`, "[new]", ""},
		{"added line", `echo lane >> a`, `sed -i.old s/lane/user/ a`, "[a]", ""},
		{"recreated file", `rm a`, `echo user > a`, "[a]", ""},
		{"binary file", `write_file a '\0lane'`, `write_file a '\0user'`, "[a]", ""},
	} {
		for _, source := range []string{"record", "patch", "patch without base blobs"} {
			t.Run(c.name+"/"+source, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, basicProject+`echo dirty >> a`)
				patch := f.runLane(f.newTree(), c.lane+`; write_file also 1`)
				record := f.applyWithRecord(patch)
				f.runShell(f.root, c.user)
				before := readDirContents(t, f.root)
				undo := func() ApplyResult { return f.undoPatch(patch) }
				if source == "record" {
					undo = func() ApplyResult { return f.undoApplies(record) }
				} else if source != "patch" {
					f.deleteShadow()
				}
				result := undo()
				assertEqual(t, "result", fmt.Sprint(result.Done, result.Conflicts), fmt.Sprint(c.check != "", " ", c.conflicts))
				assertEqual(t, "lacks the patch", f.lacksPatch(patch), result.Done)
				if result.Done {
					f.runShell(f.root, `test ! -e also; `+c.check)
				} else {
					assertSameContents(t, readDirContents(t, f.root), before)
				}
			})
		}
	}
}

func TestUndo_RejectsMissingAndForeignRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	record := f.applyWithRecord(formatNewFilePatch("new", "100644", "x"))
	_, err := newFixture(t, "").newShadow().Undo(testContext, []string{record})
	assertErrorContains(t, err, "belongs to the checkout")
	_, err = f.newShadow().Undo(testContext, []string{f.applyWithRecord(formatNewFilePatch("new", "100644", "x"))})
	assertErrorContains(t, err, "cannot read the undo record")
}

func TestApply_SavesUndoRecordBeforeChangingFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject)
	options, shadow := f.newApplyOptions(), f.newShadow()
	options.UndoPath = filepath.Join(f.tempDir, "record")
	shadow.beforeStep = func() {
		assertEqual(t, "the record exists", pathExists(options.UndoPath), true)
		requireNoError(t, os.WriteFile(filepath.Join(f.root, "new"), []byte("user"), 0o600))
	}
	result, err := shadow.Apply(testContext, formatNewFilePatch("new", "100644", "x"), options)
	requireNoError(t, err)
	assertEqual(t, "conflicts, and a record after the rollback", fmt.Sprint(result.Conflicts, pathExists(options.UndoPath)), "[new] false")
}

// The checkout is not a git repository, so no base blob survives deleteShadow.
func TestUndo_InvertsApply(t *testing.T) {
	seedProperties(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, "")
		for index, edit := range rapid.SliceOfN(newEditGenerator("text", "text", "text", "binary", "symlink"), 3, 8).Draw(t, "files") {
			edit.apply(f.root, fmt.Sprint("original", index))
		}
		before := readDirContents(t, f.root)
		var records, patches []string
		for round := range 2 {
			tree := f.newTree()
			for index, edit := range rapid.SliceOfN(newEditGenerator("prepend", "append", "text", "binary", "delete", "chmod", "symlink", "rename"), 2, 5).Draw(t, "lane") {
				edit.apply(tree.Root, fmt.Sprint("lane", round, index))
			}
			if patch := f.runLane(tree, ""); patch != "" {
				assertEqual(t, "lacks the patch before the apply", f.lacksPatch(patch), true)
				records, patches = append(records, f.applyWithRecord(patch)), append(patches, patch)
				assertEqual(t, "lacks the patch after the apply", f.lacksPatch(patch), false)
			}
		}
		assertEqual(t, "conflicts", f.undoApplies(records...).Conflicts, "[]")
		assertSameContents(t, readDirContents(t, f.root), before)
		assertEqual(t, "a second undo", f.undoApplies(records...), ApplyResult{Done: true})
		if len(patches) == 0 {
			return
		}
		f.applyWithRecord(patches[0])
		if rapid.Bool().Draw(t, "without base blobs") {
			f.deleteShadow()
		}
		assertEqual(t, "conflicts of the patch", f.undoPatch(patches[0]).Conflicts, "[]")
		assertSameContents(t, readDirContents(t, f.root).withoutDirs(), before.withoutDirs())
		assertEqual(t, "a second undo of the patch", f.undoPatch(patches[0]), ApplyResult{Done: true})
	})
}
