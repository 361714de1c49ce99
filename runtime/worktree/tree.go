package worktree

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Tree is a private, writable copy of a snapshot. Its methods must not be called concurrently,
// except those that only read: Dir, Diff, DiffSince, Artifacts, OpenFile and Snapshot.
type Tree struct {
	// Root is the only directory that a lane in the tree may write to.
	Root string
	// The tracker's exported fields and methods, such as State and UpdateState, are part of Tree's API.
	*changeTracker

	shadow *Shadow
	origin Snapshot
	dir    *treeDir
	slot   *poolSlot
	copier *dependencyCopier
	gates  *gatePreparer
}

// newTree constructs the components of a tree of snapshot in the slot at path. It does not access the slot.
func (s *Shadow) newTree(snapshot Snapshot, path slotDir, root string) *Tree {
	dir := &treeDir{root: root, slot: path}
	copier := newDependencyCopier(s, snapshot, dir)
	tracker := newChangeTracker(s, snapshot, dir, copier)
	return &Tree{
		Root: root, changeTracker: tracker, shadow: s, origin: snapshot, dir: dir, copier: copier,
		slot:  &poolSlot{path: path, shadow: s, origin: snapshot, dir: dir, copier: copier},
		gates: &gatePreparer{shadow: s, origin: snapshot, dir: dir, copier: copier, tracker: tracker},
	}
}

// setBaselines makes the saved listing the point from which the components detect changes.
func (t *Tree) setBaselines() {
	t.baseline = t.dir.listing
	t.copier.baseline = t.dir.listing
	t.gates.baseline = t.dir.listing
}

// ShadowDir returns the directory of the shadow repository, which all trees of the checkout share.
func (t *Tree) ShadowDir() string { return t.shadow.dir() }

// Provenance returns the checkout's HEAD and branch at the time of the snapshot, or the zero value if they
// are unknown.
func (t *Tree) Provenance() Provenance {
	provenance := t.origin.Provenance
	provenance.IsRewound = provenance.IsRewound || t.IsRewound
	return provenance
}

// SlotName returns the name of the tree's pool slot, for Options.PreferredSlot.
func (t *Tree) SlotName() string { return filepath.Base(string(t.slot.path)) }

// PrivateDir returns the path of a directory outside Root that Close deletes. It does not create the
// directory.
func (t *Tree) PrivateDir() string { return t.slot.path.join(privateName) }

// ListProjectFiles returns the paths of the files at the last UpdateState, without dependencies and .git
// directories.
func (t *Tree) ListProjectFiles() []string {
	return t.dir.listing.Filter(func(entry statcache.Entry) bool {
		return entry.IsFile() && !isInGitDir(entry.Path) && !isInDependencyDir(entry.Path) && !t.copier.dependencyRoots.containsPathOrAncestor(entry.Path)
	}).Paths()
}

// Exists reports whether input, a path relative to the run's directory, exists inside the tree.
func (t *Tree) Exists(input string) bool {
	path, err := t.shadow.resolveFromRoot(input)
	if err != nil {
		return false
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return false
	}
	defer root.Close()
	_, err = root.Stat(path)
	return err == nil
}

// Dir returns the directory in the tree that corresponds to the run's directory.
func (t *Tree) Dir() string { return filepath.Join(t.Root, t.shadow.Prefix) }

// Diff writes the patch from Base to State to w. If paths is not empty, the patch is limited to them.
func (t *Tree) Diff(ctx context.Context, paths []string, w io.Writer) error {
	return t.diffFrom(ctx, t.Base, paths, w)
}

// DiffSince writes the patch from state, an earlier value of State, to the current one.
func (t *Tree) DiffSince(ctx context.Context, state string, w io.Writer) error {
	earlier, _ := splitState(state)
	return t.diffFrom(ctx, earlier, nil, w)
}

// diffFrom writes the patch from the git tree base to Sources, limited to paths.
func (t *Tree) diffFrom(ctx context.Context, base string, paths []string, w io.Writer) error {
	tree := t.Sources()
	pathspecs, err := t.shadow.buildPathspecs(paths)
	if err != nil || tree == base {
		return err
	}
	return t.shadow.WriteDiff(ctx, w, base, tree, pathspecs...)
}

// OpenFile opens input, a path relative to the run's directory, for reading. It fails if a symlink resolves
// outside the tree.
func (t *Tree) OpenFile(input string) (*os.File, error) {
	path, err := t.shadow.resolveFromRoot(input)
	if err != nil {
		return nil, err
	}
	return t.dir.openFile(path, os.O_RDONLY)
}

// WriteFile writes text to input, a path relative to the run's directory, and creates its parent directories.
// It does not update State.
func (t *Tree) WriteFile(input, text string) error {
	path, err := t.shadow.resolveFromRoot(input)
	if err != nil {
		return err
	}
	return t.dir.writeFile(path, []byte(text))
}

// Close returns the tree to the pool. Its snapshots and states remain in the shadow repository. No process
// may still be running in the tree. A second call does nothing.
func (t *Tree) Close() error { return t.slot.release() }

// ResetBase updates State and makes it the Base of later diffs, artifacts and gates. It is called
// after a setup command, whose changes are not part of the lane's result.
func (t *Tree) ResetBase(ctx context.Context) error {
	if err := t.UpdateState(ctx); err != nil {
		return err
	}
	t.advanceBase()
	t.gates.baseline = t.dir.listing
	return nil
}

// prepare writes the snapshot's files and outputs to the tree, and starts to track changes.
func (t *Tree) prepare(ctx context.Context) error {
	if err := t.slot.populate(ctx); err != nil {
		return err
	}
	t.setBaselines()
	if t.origin.Outputs != "" {
		return t.inheritOutputs(ctx)
	}
	t.dir.startWatching()
	return nil
}
