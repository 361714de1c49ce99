package worktree

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Some of these paths cannot coexist, so that files and directories replace each other.
var pathGenerator = rapid.SampledFrom([]string{"a", "b", "c c", "d", "d/e", "d/f/g", "h/i", "h/j"})

// generateText returns enough lines for the lane to edit the start and the user the end without a conflict.
func generateText(name string) string {
	var lines strings.Builder
	for n := range 8 {
		fmt.Fprintln(&lines, name, n)
	}
	return lines.String()
}

// fileEdit changes one path. It does nothing if it is not applicable to the entry there.
type fileEdit struct{ Kind, Path, To string }

func newEditGenerator(kinds ...string) *rapid.Generator[fileEdit] {
	return rapid.Custom(func(t *rapid.T) fileEdit {
		return fileEdit{rapid.SampledFrom(kinds).Draw(t, "kind"), pathGenerator.Draw(t, "path"), pathGenerator.Draw(t, "to")}
	})
}

// apply performs the edit under root, and reports whether it wrote marker into a file.
func (e fileEdit) apply(root, marker string) bool {
	path, to := filepath.Join(root, e.Path), filepath.Join(root, e.To)
	old, _ := os.ReadFile(path)
	write := func(data string) bool {
		return os.MkdirAll(filepath.Dir(path), 0o777) == nil && os.WriteFile(path, []byte(data), 0o666) == nil
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 && e.Kind != "delete" {
		return false
	}
	switch e.Kind {
	case "text":
		return write(generateText(marker))
	case "binary":
		return write("\x00" + marker)
	case "prepend":
		return write(marker + "\n" + string(old))
	case "append":
		return write(string(old) + marker + "\n")
	case "delete":
		_ = os.RemoveAll(path)
	case "chmod":
		_ = os.Chmod(path, 0o755)
	case "symlink":
		_ = os.RemoveAll(path)
		_ = os.Symlink("nowhere/"+marker, path)
	case "rename":
		_ = os.MkdirAll(filepath.Dir(to), 0o777)
		_ = os.Rename(path, to)
	}
	return false
}

// withoutDirs removes the directories, which a patch does not describe.
func (p dirContents) withoutDirs() dirContents {
	p = maps.Clone(p)
	maps.DeleteFunc(p, func(_, entry string) bool { return entry[0] == 'd' })
	return p
}

// seedProperties sets a fixed seed and a small case count, unless the rapid flags are given.
func seedProperties(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "12", "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			requireNoError(t, flag.Set(name, value))
		}
	}
}

// The test interrupts an apply at each step in three ways: by a crash, by an edit of the user's, and by
// both with a crash of the recovery too. Pass -rapid.seed and -rapid.checks for other cases.
func TestApply_IsAtomicAtEveryStep(t *testing.T) {
	seedProperties(t)
	t.Parallel()
	caseCounts := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, "")
		original := rapid.SliceOfN(newEditGenerator("text", "text", "text", "binary", "symlink"), 3, 8).Draw(t, "files")
		laneEdits := rapid.SliceOfN(newEditGenerator("prepend", "prepend", "text", "binary", "delete", "chmod", "symlink", "rename"), 2, 5).Draw(t, "lane")
		userEdits := rapid.SliceOfN(newEditGenerator("append", "append", "delete", "chmod"), 0, 2).Draw(t, "user")
		concurrentEdit := fileEdit{Kind: "append", Path: rapid.SampledFrom(laneEdits).Draw(t, "concurrent").Path}
		recoverySteps := rapid.IntRange(0, 8).Draw(t, "steps of the first recovery")
		applyEdits := func(root, author string, edits []fileEdit) {
			for n, e := range edits {
				e.apply(root, fmt.Sprint(author, n))
			}
		}
		applyEdits(f.root, "original", original)
		tree := f.newTree()
		applyEdits(tree.Root, "lane", laneEdits)
		requireNoError(t, tree.UpdateState(testContext))
		patch, shadow := f.readDiff(tree), f.newShadow()
		resetCheckout := func() {
			requireNoError(t, os.RemoveAll(f.root))
			requireNoError(t, os.Mkdir(f.root, 0o777))
			applyEdits(f.root, "original", original)
			applyEdits(f.root, "user", userEdits)
		}
		// interruptAt calls action before the step with that index.
		interruptAt := func(step int, action func()) {
			shadow.beforeStep = func() {
				step--
				if step == -1 {
					action()
				}
			}
		}
		var result ApplyResult
		apply := func() {
			var err error
			result, err = shadow.Apply(testContext, patch, f.newApplyOptions())
			requireNoError(t, err)
		}

		apply()
		assertEqual(t, "conflicts with no edits", result.Conflicts, "[]")
		assertSameContents(t, readDirContents(t, f.root).withoutDirs(), readDirContents(t, tree.Root).withoutPrefix(".git").withoutDirs())

		resetCheckout()
		before := readDirContents(t, f.root)
		apply()
		after := readDirContents(t, f.root)
		if !result.Done {
			assertSameContents(t, after, before)
		}
		var markers []string
		for n := range userEdits {
			if marker := fmt.Sprint("user", n, "\n"); before.containsText(marker) {
				markers = append(markers, marker)
			}
		}
		assertAtomic(t, after, before, after, markers, nil)

		for step := 0; ; step++ {
			resetCheckout()
			interruptAt(step, func() { panic(simulatedCrash{}) })
			if !catchCrash(apply) {
				return
			}
			if interrupted := readDirContents(t, f.root).withoutPrefix(".cli-bridge").withoutDirs(); !maps.Equal(interrupted, before.withoutDirs()) && !maps.Equal(interrupted, after.withoutDirs()) {
				caseCounts["crashes with a partial apply"]++
			}
			requireNoError(t, Recover(f.stateDir))
			assertAtomic(t, readDirContents(t, f.root), before, after, markers, nil)

			for _, thenCrash := range []bool{false, true} {
				resetCheckout()
				kept := markers
				interruptAt(step, func() {
					if concurrentEdit.apply(f.root, "concurrent") {
						kept = append(slices.Clip(markers), "concurrent\n")
					}
					if thenCrash {
						panic(simulatedCrash{})
					}
				})
				switch {
				case catchCrash(apply):
					interruptAt(recoverySteps, func() { panic(simulatedCrash{}) })
					if catchCrash(func() { requireNoError(t, shadow.recoverApply()) }) {
						caseCounts["crashes of a recovery"]++
					}
					requireNoError(t, Recover(f.stateDir))
					assertAtomic(t, readDirContents(t, f.root), before, after, kept, &concurrentEdit)
				case result.Done:
					caseCounts["concurrent edits with a completed apply"]++
					assertAtomic(t, readDirContents(t, f.root), after, after, kept, &concurrentEdit)
				default:
					caseCounts["concurrent edits with an aborted apply"]++
					assertAtomic(t, readDirContents(t, f.root), before, before, kept, &concurrentEdit)
				}
			}
		}
	})
	t.Log(caseCounts)
	assertEqual(t, "kinds of case covered", len(caseCounts), 4)
}

func (p dirContents) containsText(marker string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p)), func(entry string) bool { return strings.Contains(entry, marker) })
}

// assertAtomic checks that actual contains every marker, and equals before or after except at the path of
// concurrentEdit.
func assertAtomic(t testReporter, actual, before, after dirContents, markers []string, concurrentEdit *fileEdit) {
	t.Helper()
	for _, marker := range markers {
		if !actual.containsText(marker) {
			t.Fatalf("the user's %q is lost: %q", marker, actual)
		}
	}
	if concurrentEdit != nil {
		top, _, _ := strings.Cut(concurrentEdit.Path, "/")
		skip := concurrentEdit.Path
		if !strings.HasPrefix(before[top], "d") || !strings.HasPrefix(after[top], "d") { // the edit may prevent the removal of a directory
			skip = top
		}
		actual, before, after = actual.withoutDirs().withoutPrefix(skip), before.withoutDirs().withoutPrefix(skip), after.withoutDirs().withoutPrefix(skip)
	}
	if undone, finished := actual.listDifferences(before), actual.listDifferences(after); len(undone) > 0 && len(finished) > 0 {
		t.Fatalf("partial apply:\nnot undone: %s\nnot finished: %s", undone, finished)
	}
}
