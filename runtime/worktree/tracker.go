package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// changeTracker stores the changes to a tree's files in the shadow repository, and restores
// earlier states.
type changeTracker struct {
	// Base identifies the content from which diffs start. State identifies the content at the last
	// UpdateState, including artifacts.
	Base, State string
	// UntrackedChangeCount counts the calls of UpdateState that found changes which State omits, and
	// Restore therefore cannot reproduce. Caches and .git directories are not counted.
	UntrackedChangeCount int
	// IsRewound is true if git was used in the tree to return to a commit before the user's
	// uncommitted changes.
	IsRewound bool

	shadow *Shadow
	origin Snapshot
	dir    *treeDir
	copier *dependencyCopier

	// State consists of the paths of Base that still exist, addedPaths and outputs.
	basePaths      pathSet // loaded by openStateIndex
	addedPaths     pathSet
	outputs        []string
	pinnedPaths    pathSet // included in the diff even if git ignores them
	isIndexCurrent bool    // whether the slot's index file matches State

	baseline    statcache.Listing // the tree at Base
	baseOutputs []string          // the outputs that already existed at Base
	// committedBlobs maps each file with uncommitted changes in the snapshot to its committed blob ID.
	committedBlobs map[string]string
}

func newChangeTracker(shadow *Shadow, origin Snapshot, dir *treeDir, copier *dependencyCopier) *changeTracker {
	return &changeTracker{Base: origin.Tree, State: origin.Tree, shadow: shadow, origin: origin, dir: dir, copier: copier, pinnedPaths: pathSet{}}
}

// inheritOutputs writes the snapshot's outputs to the tree, and adds them to the baseline.
func (t *changeTracker) inheritOutputs(ctx context.Context) (err error) {
	if t.baseOutputs, err = t.shadow.git().listTreePaths(ctx, t.origin.Outputs); err != nil {
		return err
	}
	if err := t.shadow.checkOutOutputs(ctx, t.dir.root, t.origin.Outputs); err != nil {
		return err
	}
	if err := t.dir.rescanReplaced(t.dir.listing); err != nil {
		return err
	}
	t.baseline = t.dir.listing
	return nil
}

// UpdateState scans the tree, stores the changed files in the shadow repository, and sets State.
func (t *changeTracker) UpdateState(ctx context.Context) error {
	if t.dir.watcher.IsUnchanged() {
		return nil
	}
	current, err := t.dir.scanFiles(t.dir.listing)
	if err != nil || slices.Equal(current, t.dir.listing) {
		return err
	}
	changed, removed := statcache.Compare(t.dir.listing, current)
	if err := cmp.Or(t.dir.checkIdleEdits(changed), t.dir.removeNamedPipes(changed)); err != nil {
		return err
	}
	g, err := t.openStateIndex(ctx)
	if err != nil {
		return err
	}
	hasReplaced, err := t.restoreWorkingForms(ctx, changed)
	if err != nil {
		return err
	}
	if hasReplaced {
		if current, err = t.dir.scanFiles(current); err != nil {
			return err
		}
	}
	t.IsRewound = t.IsRewound || t.origin.Commit != t.origin.Head && t.hasMovedHead(current)
	t.pinPaths(t.listStagedFiles(ctx, current))
	added, ignored, err := t.classifyNewFiles(ctx, current)
	if err != nil {
		return err
	}
	changedPaths := newPathSet(slices.Concat(changed, removed).Paths())
	tree, err := t.storeSources(ctx, g, current, added, changedPaths)
	if err != nil {
		return err
	}
	_, outputsTree := splitState(t.State)
	outputs := selectOutputs(ignored, current)
	if !slices.Equal(outputs, t.outputs) || slices.ContainsFunc(outputs, func(path string) bool { return changedPaths[path] }) {
		if outputsTree, err = t.storeOutputs(ctx, outputs); err != nil {
			return err
		}
	}
	wasInState := t.newStateMatcher()
	t.State, t.addedPaths, t.outputs, t.isIndexCurrent = joinState(tree, outputsTree), added, outputs, true
	if t.hasChangesOutsideState(current, removed, changedPaths, wasInState) {
		t.UntrackedChangeCount++
	}
	return t.dir.saveListing(current)
}

// storeSources stores the files of current that are in Base or in added through the index of g, and returns
// the ID of their git tree. It reads only the files that are in changedPaths or have become sources.
func (t *changeTracker) storeSources(ctx context.Context, g gitRunner, current statcache.Listing, added, changedPaths pathSet) (string, error) {
	sources := current.Filter(func(entry statcache.Entry) bool {
		return entry.IsFile() && (t.basePaths[entry.Path] || added[entry.Path])
	})
	if err := t.shadow.limits.check("the worktree", sources); err != nil {
		return "", err
	}
	var pathsToRemove []string
	for _, entry := range t.dir.listing {
		if t.isSource(entry.Path) && (changedPaths[entry.Path] || t.addedPaths[entry.Path] && !added[entry.Path]) {
			pathsToRemove = append(pathsToRemove, entry.Path)
		}
	}
	filesToAdd := sources.Filter(func(entry statcache.Entry) bool { return changedPaths[entry.Path] || !t.isSource(entry.Path) })
	if len(pathsToRemove)+len(filesToAdd) == 0 {
		return t.Sources(), nil
	}
	t.isIndexCurrent = false // until the caller assigns State
	return g.writeTree(ctx, pathsToRemove, filesToAdd.Paths())
}

// newStateMatcher returns a predicate that reports whether a file at path belongs to State. Later updates
// of State do not affect it.
func (t *changeTracker) newStateMatcher() func(path string) bool {
	base, added, outputs := t.basePaths, t.addedPaths, newPathSet(t.outputs)
	return func(path string) bool { return base[path] || added[path] || outputs[path] }
}

// hasChangesOutsideState reports whether the tree changed, between the saved listing and current, in a way
// that State does not record. wasInState is the matcher of the previous State. Caches and .git directories
// are not counted.
func (t *changeTracker) hasChangesOutsideState(current, removed statcache.Listing, changedPaths pathSet, wasInState func(string) bool) bool {
	isInState := t.newStateMatcher()
	isRelevant := func(path string) bool { return !isInGitDir(path) && !isCache(path) }
	return slices.ContainsFunc(removed, func(entry statcache.Entry) bool {
		return entry.IsFile() && !wasInState(entry.Path) && isRelevant(entry.Path)
	}) || slices.ContainsFunc(current, func(entry statcache.Entry) bool {
		if entry.Mode.IsDir() && changedPaths[entry.Path] { // git does not store an empty directory
			_, existed := t.dir.listing.Find(entry.Path)
			return !existed && len(current.FilterByDir(entry.Path)) == 0 && isRelevant(entry.Path)
		}
		return entry.IsFile() && !isInState(entry.Path) && (changedPaths[entry.Path] || wasInState(entry.Path)) && isRelevant(entry.Path)
	})
}

// isSource reports whether path was a source file, in Base or added, at the last UpdateState.
func (t *changeTracker) isSource(path string) bool { return t.basePaths[path] || t.addedPaths[path] }

// openStateIndex returns a runner for the tree whose index matches State, and loads basePaths. The index is
// outside Root, so a lane cannot hide a change from the diff.
func (t *changeTracker) openStateIndex(ctx context.Context) (g gitRunner, err error) {
	index := t.dir.slot.join(indexName)
	g = t.shadow.git().withWorkTree(t.dir.root, index)
	if t.basePaths == nil {
		paths, err := g.listTreePaths(ctx, t.Base)
		if err != nil {
			return g, err
		}
		t.basePaths = newPathSet(paths)
	}
	if t.isIndexCurrent {
		return g, nil
	}
	if err := removeFiles(index + lockSuffix); err != nil {
		return g, err
	}
	if err := copyFile(t.dir.slot.join(manifestIndexName), index); err != nil {
		return g, err
	}
	if tree := t.Sources(); tree != t.origin.Tree {
		if _, err := g.run(ctx, "read-tree", "--reset", tree); err != nil {
			return g, err
		}
	}
	t.isIndexCurrent = true
	return g, nil
}

// classifyNewFiles divides the files of current that are not in Base into those that the diff adds and
// those that are ignored. An unpinned file that is unchanged since the baseline is in neither.
func (t *changeTracker) classifyNewFiles(ctx context.Context, current statcache.Listing) (added pathSet, ignored statcache.Listing, err error) {
	added = pathSet{}
	virtualenvs := findVirtualenvs(current)
	var undecided statcache.Listing
	for _, entry := range current {
		if !entry.IsFile() || t.basePaths[entry.Path] || isInGitDir(entry.Path) {
			continue
		}
		switch old, existed := t.baseline.Find(entry.Path); {
		case t.pinnedPaths[entry.Path]:
			added[entry.Path] = true
		case existed && old.Size == entry.Size && old.Modified == entry.Modified:
		case existed && old.IsFile() || t.copier.isInDependencyRoot(entry.Path) || virtualenvs.containsPathOrAncestor(entry.Path):
			ignored = append(ignored, entry)
		default:
			undecided = append(undecided, entry)
		}
	}
	isIgnored, err := t.shadow.findIgnored(ctx, t.dir.root, undecided.Paths())
	for _, entry := range undecided {
		if isIgnored[entry.Path] {
			ignored = append(ignored, entry)
		} else {
			added[entry.Path] = true
		}
	}
	return added, ignored, err
}

// pinPaths includes paths in the diff regardless of the ignore rules.
func (t *changeTracker) pinPaths(paths []string) {
	for _, path := range paths {
		t.pinnedPaths[path] = true
	}
}

// listStagedFiles returns the files that a lane added to the index of any repository in the tree. Git reads
// only a copy of each index, and no other file of the lane's repository. An unreadable index is skipped.
func (t *changeTracker) listStagedFiles(ctx context.Context, current statcache.Listing) (paths []string) {
	const maxIndexBytes = 1 << 30
	for _, entry := range current {
		dir, isIndex := strings.CutSuffix(entry.Path, ".git/index")
		if !isIndex || dir != "" && !strings.HasSuffix(dir, "/") || !entry.Mode.IsRegular() || entry.Size > maxIndexBytes {
			continue
		}
		if old, _ := t.dir.listing.Find(entry.Path); old == entry.FileStat {
			continue
		}
		names, _ := t.readAddedPaths(ctx, entry, dir)
		paths = append(paths, names...)
	}
	return paths
}

// readAddedPaths returns the paths in index that are not in Base. dir is the prefix of its repository, with
// a trailing slash, or "". It also sets IsRewound if the index has the committed version of a file with
// uncommitted changes.
func (t *changeTracker) readAddedPaths(ctx context.Context, index statcache.Entry, dir string) (paths []string, err error) {
	if dir != "" { // a clone inside dependencies or outputs does not belong in the diff
		if ignored, err := t.shadow.findIgnored(ctx, t.dir.root, []string{dir + "file"}); err != nil || len(ignored) > 0 || t.copier.copiedRoots.containsPathOrAncestor(dir+"file") {
			return nil, err
		}
	}
	data, err := t.dir.readFile(index)
	if err != nil {
		return nil, err
	}
	scratchDir, err := t.shadow.createScratchDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratchDir)
	copied := filepath.Join(scratchDir, "index")
	if err := os.WriteFile(copied, data, 0o600); err != nil {
		return nil, err
	}
	entries, err := t.shadow.git().withWorkTree(scratchDir, copied).listRecords(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		header, name, _ := strings.Cut(entry, "\t") // mode, object ID and stage
		if committedID, isUncommitted := t.committedBlobs[dir+name]; isUncommitted && strings.Contains(header, committedID) {
			t.IsRewound = true // for example by git checkout HEAD~1 -- FILE, which writes no reflog entry
		}
		if !t.basePaths[dir+name] {
			paths = append(paths, dir+name)
		}
	}
	return paths, err
}

// advanceBase sets Base to the sources of State, and excludes the current outputs from later artifacts.
func (t *changeTracker) advanceBase() {
	t.Base = t.Sources()
	t.State = t.Base
	t.baseline = t.dir.listing
	t.baseOutputs = append(t.baseOutputs, t.outputs...)
	t.basePaths, t.addedPaths, t.outputs = nil, nil, nil
}

// Sources returns the ID of the git tree that contains the source files of State, without its outputs.
func (t *changeTracker) Sources() string {
	sources, _ := splitState(t.State)
	return sources
}

// HasChanges reports whether the diff is not empty.
func (t *changeTracker) HasChanges() bool { return t.Sources() != t.Base }

// joinState formats a State: the ID of the git tree of sources and, if there are outputs, "+" and the ID of
// the git tree of outputs.
func joinState(tree, outputs string) string { return strings.TrimSuffix(tree+"+"+outputs, "+") }

// splitState is the inverse of joinState.
func splitState(state string) (tree, outputs string) {
	tree, outputs, _ = strings.Cut(state, "+")
	return tree, outputs
}
