package patchapply

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"testing"
)

// fileContents maps each file to its content, and each empty directory, with a trailing slash, to "".
type fileContents map[string]string

const combinedPatch = modifyPatch + deletePatch + createPatch

var (
	baseBlobs    = map[string][]byte{"aa": []byte("old\n"), "dd": []byte("b\n")}
	baseFiles    = fileContents{"a": "old\n", "dir/b": "b\n"}
	patchedFiles = fileContents{"a": "new\n", "new/c": "c\n"} // after combinedPatch
)

// newTestApplier returns an applier for a directory with baseFiles, in which every text merge conflicts.
func newTestApplier(t *testing.T) *Applier {
	root, err := os.OpenRoot(t.TempDir())
	requireNoError(t, err)
	t.Cleanup(func() { root.Close() })
	applier := &Applier{
		Root: root, LogPath: filepath.Join(t.TempDir(), "log"),
		MergeText: func(_, _, _ []byte) ([]byte, bool, error) { return nil, false, nil },
	}
	writeFiles(t, applier, baseFiles)
	return applier
}

func writeFiles(t *testing.T, applier *Applier, files fileContents) {
	for name, text := range files {
		requireNoError(t, applier.Root.MkdirAll(path.Dir(name), 0o700))
		requireNoError(t, applier.Root.WriteFile(name, []byte(text), 0o600))
	}
}

func readFiles(t *testing.T, applier *Applier) fileContents {
	files := fileContents{}
	requireNoError(t, fs.WalkDir(applier.Root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		delete(files, path.Dir(name)+"/")
		if entry.IsDir() {
			files[name+"/"] = ""
			return nil
		}
		data, err := applier.Root.ReadFile(name)
		files[name] = string(data)
		return err
	}))
	return files
}

func applyPatch(t *testing.T, applier *Applier, text string) (conflicts []string) {
	conflicts, err := applier.Apply(parsePatch(t, text), baseBlobs, "")
	requireNoError(t, err)
	return conflicts
}

func TestApply_MergesWithCurrentFiles(t *testing.T) {
	for name, c := range map[string]struct {
		patch               string
		userEdits, expected fileContents
	}{
		"no user edit":             {combinedPatch, nil, patchedFiles},
		"partly applied":           {combinedPatch, fileContents{"a": "new\n"}, patchedFiles},
		"rename of an edited file": {renamePatch, fileContents{"a": "user\n"}, fileContents{"z": "user\n", "dir/b": "b\n"}},
		"CRLF file":                {modifyPatch, fileContents{"a": "old\r\n"}, fileContents{"a": "new\r\n", "dir/b": "b\n"}},
	} {
		applier := newTestApplier(t)
		writeFiles(t, applier, c.userEdits)
		assertEqual(t, name+": conflicts", applyPatch(t, applier, c.patch), nil)
		assertEqual(t, name+": files", readFiles(t, applier), c.expected)
	}
}

func TestApply_WritesResultOfMergeText(t *testing.T) {
	applier := newTestApplier(t)
	applier.MergeText = func(base, ours, theirs []byte) ([]byte, bool, error) {
		return fmt.Appendf(nil, "%s%s%s", base, ours, theirs), true, nil
	}
	writeFiles(t, applier, fileContents{"a": "user\n"})
	applyPatch(t, applier, modifyPatch)
	assertEqual(t, "a", readFiles(t, applier)["a"], "old\nuser\nnew\n")
}

func TestApply_ChangesNothingOnConflict(t *testing.T) {
	for editedPath, expected := range map[string]string{"a": "a", "dir/b": "dir/b", "new/c": "new/c", "new": "new/c", "new/c/x": "new/c"} {
		applier := newTestApplier(t)
		writeFiles(t, applier, fileContents{editedPath: "user\n"})
		before := readFiles(t, applier)
		assertEqual(t, editedPath+": conflicts", applyPatch(t, applier, combinedPatch), []string{expected})
		assertEqual(t, editedPath+": files", readFiles(t, applier), before)
	}
}

func TestApply_PreservesKeptDir(t *testing.T) {
	applier := newTestApplier(t)
	_, err := applier.Apply(parsePatch(t, deletePatch), baseBlobs, "dir")
	requireNoError(t, err)
	assertEqual(t, "files", readFiles(t, applier), fileContents{"a": "old\n", "dir/": ""})
}

func TestApply_AbortsIfBeforeApplyFails(t *testing.T) {
	applier := newTestApplier(t)
	hookErr := errors.New("backup failed")
	applier.BeforeApply = func(record Record) error {
		edits := record.ListEdits()
		assertEqual(t, "edit", edits[0].Path+" "+string(edits[0].Old.Data)+string(edits[0].New.Data), "a old\nnew\n")
		return hookErr
	}
	_, err := applier.Apply(parsePatch(t, modifyPatch), baseBlobs, "")
	assertEqual(t, "error", err, hookErr)
	assertEqual(t, "files", readFiles(t, applier), baseFiles)
}

func TestApply_RollsBackAfterConcurrentEdit(t *testing.T) {
	applier := newTestApplier(t)
	applier.BeforeApply = func(Record) error { // called after the merge
		writeFiles(t, applier, fileContents{"new/c": "user\n"})
		return nil
	}
	assertEqual(t, "conflicts", applyPatch(t, applier, combinedPatch), []string{"new/c"})
	assertEqual(t, "files", readFiles(t, applier), fileContents{"a": "old\n", "dir/b": "b\n", "new/c": "user\n"})
}

func TestContains_IsTrueOnlyAfterWholePatch(t *testing.T) {
	applier := newTestApplier(t)
	for _, step := range []struct {
		patch    string
		expected bool
	}{{"", false}, {modifyPatch, false}, {deletePatch + createPatch, true}} {
		applyPatch(t, applier, step.patch)
		actual, err := applier.Contains(parsePatch(t, combinedPatch), baseBlobs)
		requireNoError(t, err)
		assertEqual(t, "Contains", actual, step.expected)
	}
}

func TestListEdits_UsesBaseVersionsOfExistingFiles(t *testing.T) {
	applier := newTestApplier(t)
	writeFiles(t, applier, fileContents{"a": "user\n"})
	edits, err := applier.ListEdits(parsePatch(t, combinedPatch), baseBlobs)
	requireNoError(t, err)
	var actual []string
	for _, edit := range edits {
		actual = append(actual, fmt.Sprintf("%s %q deleted=%t", edit.Path, edit.Old.Data, edit.New == nil))
	}
	assertEqual(t, "edits", actual, []string{`a "old\n" deleted=false`, `dir/b "b\n" deleted=true`})
}

// applyUntilStep applies combinedPatch, and reports whether it was interrupted before the step with stepIndex.
func applyUntilStep(t *testing.T, applier *Applier, stepIndex int) (isInterrupted bool) {
	applier.BeforeStep = func() {
		if stepIndex == 0 {
			isInterrupted = true
			panic("simulated crash")
		}
		stepIndex--
	}
	defer func() {
		applier.BeforeStep = nil
		if isInterrupted {
			_ = recover()
		}
	}()
	applyPatch(t, applier, combinedPatch)
	return false
}

func TestRecover_LeavesBaseOrPatchedFilesAfterCrashAtAnyStep(t *testing.T) {
	var rolledBackCount, completedCount int
	for stepIndex := 0; ; stepIndex++ {
		applier := newTestApplier(t)
		if !applyUntilStep(t, applier, stepIndex) {
			break
		}
		_, err := applier.Recover()
		requireNoError(t, err)
		switch files := readFiles(t, applier); {
		case reflect.DeepEqual(files, baseFiles):
			rolledBackCount++
		case reflect.DeepEqual(files, patchedFiles):
			completedCount++
		default:
			t.Errorf("crash at step %d left %q", stepIndex, files)
		}
		if _, err := ReadLogRoot(applier.LogPath); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("crash at step %d: reading the log returned %v, expected fs.ErrNotExist", stepIndex, err)
		}
	}
	if rolledBackCount == 0 || completedCount == 0 {
		t.Errorf("%d applies were rolled back and %d completed, expected some of each", rolledBackCount, completedCount)
	}
}
