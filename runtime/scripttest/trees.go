package scripttest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/gate"
)

// memTree is a worktree in memory.
type memTree struct {
	origin       memFS  // the checkout that apply changes
	dir          string // the working directory, relative to the root; "" is the root
	base, files  memFS
	appliedFiles memFS // the files at the last apply, or base before the first
	authors      []effect.Lane
	isClosed     bool
}

func (t *memTree) addAuthors(authors ...effect.Lane) {
	for _, author := range authors {
		if !slices.Contains(t.authors, author) {
			t.authors = append(t.authors, author)
		}
	}
}

// resolvePath returns the key in t.files of a path that a script passed to a worktree method.
func (t *memTree) resolvePath(inputPath string) (string, error) {
	name := path.Join(t.dir, inputPath)
	if path.IsAbs(inputPath) || !filepath.IsLocal(name) {
		return "", fmt.Errorf("path %q is not inside the worktree; use a relative path", inputPath)
	}
	return name, nil
}

func (t *memTree) readFile(inputPath string) (string, error) {
	name, err := t.resolvePath(inputPath)
	if err != nil {
		return "", err
	}
	return t.files.readFile(name)
}

// resolvePaths calls resolvePath for each of inputPaths. It returns nil for nil.
func (t *memTree) resolvePaths(inputPaths []string) (names []string, err error) {
	names = slices.Clone(inputPaths)
	for i, inputPath := range inputPaths {
		if names[i], err = t.resolvePath(inputPath); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (t *memTree) writeFile(inputPath, text string) error {
	name, err := t.resolvePath(inputPath)
	if err != nil {
		return err
	}
	return t.files.writeFile(name, text)
}

func (t *memTree) hasPath(inputPath string) bool {
	name, err := t.resolvePath(inputPath)
	return err == nil && t.files.hasPath(name)
}

// revertPaths returns a copy of t.files in which each of revertedPaths has its content from t.base.
func (t *memTree) revertPaths(revertedPaths []string) memFS {
	isReverted := func(name string) bool {
		return slices.ContainsFunc(revertedPaths, func(dir string) bool { return isUnder(name, path.Clean(dir)) })
	}
	files := maps.Clone(t.files)
	maps.DeleteFunc(files, func(name, _ string) bool { return isReverted(name) })
	for _, name := range t.base.listPaths(isReverted) {
		files[name] = t.base[name]
	}
	return files
}

// getOpenTree returns the worktree id, or an error if it is closed.
func (r *fakeRun) getOpenTree(id effect.TreeID) (*memTree, error) {
	tree := r.trees[id-1]
	if tree.isClosed {
		return nil, errors.New("the worktree is closed")
	}
	return tree, nil
}

// locateDir returns the checkout that contains the argument dir of worktree, and the path of dir within it.
// A directory outside the fixture's checkout is a checkout of its own, which is initially empty.
func (r *fakeRun) locateDir(inputDir string) (checkout memFS, dir string) {
	dir = path.Clean(inputDir)
	if dir == "." {
		return r.fixture.checkout, ""
	}
	if filepath.IsLocal(dir) {
		return r.fixture.checkout, dir
	}
	if r.otherCheckouts[dir] == nil {
		r.otherCheckouts[dir] = memFS{}
	}
	return r.otherCheckouts[dir], ""
}

// openTree returns the ID of a new worktree, or 0 if it would exceed request.MaxBytes.
// A fixture has no history, so the checkout is the content of every commit.
func (r *fakeRun) openTree(request effect.OpenTree) (_ effect.TreeID, err error) {
	origin, dir := r.locateDir(request.Dir)
	source := &memTree{origin: origin, dir: dir, files: origin}
	if request.From != 0 {
		if source, err = r.getOpenTree(request.From); err != nil {
			return 0, err
		}
	}
	tree := &memTree{origin: source.origin, dir: source.dir, base: maps.Clone(source.files), authors: slices.Clone(source.authors)}
	hiddenPatterns, err := tree.resolvePaths(request.Hide)
	if err != nil {
		return 0, err
	}
	for _, pattern := range hiddenPatterns {
		if len(source.files.listPaths(func(name string) bool { return matchesAny(name, pattern) })) == 0 {
			return 0, fmt.Errorf("cannot hide %q: the pattern matches no file in the worktree", pattern)
		}
	}
	maps.DeleteFunc(tree.base, func(name, _ string) bool { return matchesAny(name, hiddenPatterns...) })
	if request.MaxBytes > 0 && tree.base.countBytes() > request.MaxBytes {
		return 0, nil
	}
	tree.files, tree.appliedFiles = maps.Clone(tree.base), tree.base
	r.trees = append(r.trees, tree)
	return effect.TreeID(len(r.trees)), nil
}

func (r *fakeRun) execInTree(request effect.TreeExec) (result effect.Result, seconds float64, err error) {
	tree, err := r.getOpenTree(request.Tree)
	if err != nil {
		return result, 0, err
	}
	files := tree.files
	if request.Discard {
		files = maps.Clone(files)
	}
	result.Command, seconds = r.runCommand(request.CommandLine, files, tree.dir, cmp.Or(request.TimeoutS, effect.CommandTimeout.Seconds()))
	return result, seconds, nil
}

// verifyTree decides its verdict with gate.Decide, as a real run does. A fixture has no ignored files and no sandbox.
func (r *fakeRun) verifyTree(request effect.TreeVerify) (result effect.Result, seconds float64, err error) {
	tree, err := r.getOpenTree(request.Tree)
	if err := cmp.Or(request.Validate(), err); err != nil {
		return result, 0, err
	}
	runAttempt := func(revertedPaths []string) gate.Attempt {
		files := tree.revertPaths(revertedPaths)
		isBaseline := maps.Equal(files, tree.base)
		command, commandSeconds := r.runCommand(request.CommandLine, files, tree.dir, request.Timeout().Seconds())
		seconds += commandSeconds
		return gate.Attempt{Command: *command, CommandText: formatCommandLine(request.CommandLine), IsBaseline: isBaseline}
	}
	runBaseline := func() (gate.Attempt, error) { return runAttempt([]string{"."}), nil }
	result.Gate, err = gate.DecideVerdict(runAttempt(request.Restore), formatPatch(tree.base, tree.files, nil), runBaseline)
	return result, seconds, err
}

// diffTree returns the changes of tree within inputPaths, or all of them if inputPaths is nil.
func (r *fakeRun) diffTree(tree *memTree, inputPaths []string) (*effect.Diff, error) {
	pathspecs, err := tree.resolvePaths(inputPaths)
	if err != nil {
		return nil, err
	}
	patch := formatPatch(tree.base, tree.files, pathspecs)
	return &effect.Diff{Patch: patch, Path: r.saveFile("changes.patch", patch), Authors: slices.Clone(tree.authors)}, nil
}

// simulateTreeEffect returns the result of a request that reads or writes the files of the worktree id.
// A request's Zone lists the only directories that it may change.
func (r *fakeRun) simulateTreeEffect(request effect.Request, id effect.TreeID) (result effect.Result, err error) {
	tree, err := r.getOpenTree(id)
	if err != nil {
		return result, err
	}
	switch {
	case request.TreeRead != nil:
		result.Text, err = tree.readFile(request.TreeRead.Path)
	case request.TreeExists != nil:
		result.Bool = tree.hasPath(request.TreeExists.Path)
	case request.TreeWrite != nil:
		err = tree.writeFile(request.TreeWrite.Path, request.TreeWrite.Text)
	case request.TreeSave != nil:
		result.Text = fmt.Sprintf("%stree-%d", artifactsDir, id)
	case request.TreeDiff != nil:
		result.Diff, err = r.diffTree(tree, request.TreeDiff.Paths)
	case request.TreeMerge != nil && request.TreeMerge.Markers:
		result.Apply = &effect.ApplyResult{}
		result.Apply.Conflicts, err = mergeWithMarkers(request.TreeMerge.Patch, tree.files)
		result.Apply.Done = result.Apply.Conflicts == nil
		tree.addAuthors(request.TreeMerge.Authors...)
	case request.TreeMerge != nil:
		result.Apply, err = applyPatch(request.TreeMerge.Patch, tree.files, "", nil)
		if err == nil && result.Apply.Done {
			tree.addAuthors(request.TreeMerge.Authors...)
		}
	case request.TreeApply != nil:
		result.Apply, err = applyPatch(formatPatch(tree.appliedFiles, tree.files, nil), tree.origin, tree.dir, request.TreeApply.Zone)
		if err == nil && result.Apply.Done {
			tree.appliedFiles = maps.Clone(tree.files)
		}
	}
	return result, err
}
