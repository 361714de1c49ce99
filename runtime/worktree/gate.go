package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// gatePreparer converts a tree to a GateView, and keeps the data that outlives one view.
type gatePreparer struct {
	shadow  *Shadow
	origin  Snapshot
	dir     *treeDir
	copier  *dependencyCopier
	tracker *changeTracker

	baseline       statcache.Listing // the tree after setup commands, to which a gate adds the diff
	lastGateTree   string            // the ID of the git tree that the previous view had
	savedCargoDirs []string          // savedCargoDirs[i] was moved to getSavedCargoPath(i)
}

// GateView is a tree with the files that the checkout would have after an apply: the base, the diff, and
// the checkout's ignored files. All other changes in the tree are stashed until Close.
type GateView struct {
	// IsBaseline is true if the view contains no part of the diff.
	IsBaseline bool
	// UsesTreeDependencies is true if the diff changes a manifest or a lock file. The tree's dependency
	// directories are then not stashed.
	UsesTreeDependencies bool
	// NeedsSetup is true if files that a setup command created were modified, and are therefore missing from
	// the view.
	NeedsSetup bool
	// Excluded lists the ignored files, except caches, that were changed in the tree.
	Excluded []string
	// OmittedPaths lists the checkout's ignored paths that were not copied into the view.
	OmittedPaths []string
	// StaleOutputs are the checkout's build outputs of the sources that the diff changes.
	StaleOutputs []string

	preparer *gatePreparer
	// The values that Close restores.
	state      string
	addedPaths pathSet
	outputs    []string
	listing    statcache.Listing

	stashed           []string // stashed[i] was moved to getStashPath(i)
	restoreCheckpoint func(context.Context) error
	resumeEditing     func() error // see Tree.suspendEditing
}

// OpenGate converts the tree to a [GateView], without the diff's changes at or below revertedPaths. Those
// are relative to the root, and "." selects all. No other method of the tree may be called until the view
// is closed.
func (t *Tree) OpenGate(ctx context.Context, revertedPaths []string) (*GateView, error) {
	if err := t.UpdateState(ctx); err != nil {
		return nil, err
	}
	if _, err := t.openStateIndex(ctx); err != nil {
		return nil, err
	}
	resumeEditing, err := t.suspendEditing()
	if err != nil {
		return nil, err
	}
	v := &GateView{preparer: t.gates, state: t.State, addedPaths: t.addedPaths, outputs: t.outputs, listing: t.dir.listing, resumeEditing: resumeEditing}
	if err := v.open(ctx, revertedPaths); err != nil {
		return nil, errors.Join(err, v.Close(ctx))
	}
	return v, nil
}

// open stashes the changes that are not in the diff, checks out the sources, copies the ignored files, and
// takes the checkpoint that Close restores.
func (v *GateView) open(ctx context.Context, revertedPaths []string) error {
	p := v.preparer
	patched := p.tracker.Sources()
	changed, err := p.shadow.git().listChangedPaths(ctx, p.tracker.Base, patched)
	if err != nil {
		return err
	}
	target, err := p.revertPaths(ctx, patched, changed, revertedPaths)
	if err != nil {
		return err
	}
	v.IsBaseline = target == p.tracker.Base
	v.UsesTreeDependencies = !slices.Contains(revertedPaths, ".") && slices.ContainsFunc(changed, isManifest)
	keptDirs := pathSet{}
	if v.UsesTreeDependencies {
		keptDirs = findDependencyDirs(p.dir.listing)
	}
	if !v.IsBaseline {
		v.StaleOutputs = p.findStaleOutputs(changed, keptDirs)
	}
	edits := p.findIgnoredEdits(keptDirs)
	v.Excluded, v.NeedsSetup = edits.reported, edits.needsSetup
	if err := v.stashRoots(edits.roots); err != nil {
		return err
	}
	p.tracker.State, p.tracker.outputs = patched, nil
	if err := p.tracker.checkOutSources(ctx, target); err != nil {
		return err
	}
	if err := errors.Join(v.copyIgnoredFiles(ctx, keptDirs), p.copier.mirrorSiblings(), p.touchChangedSources(ctx, target)); err != nil {
		return err
	}
	gitFiles := p.shadow.buildGitDirFiles(p.origin, cmp.Or(p.origin.Head, p.origin.Commit), p.copier.copiedSet)
	gitFiles["config"] = append(gitFiles["config"], p.shadow.readRemoteConfig(ctx)...)
	if err := p.shadow.createGitDir(ctx, p.dir, p.origin, gitFiles); err != nil {
		return err
	}
	if err := p.dir.rescan(); err != nil {
		return err
	}
	if v.restoreCheckpoint, err = p.tracker.Checkpoint(); err != nil {
		return err
	}
	return p.restoreCargoOutput()
}

// revertPaths returns the ID of the git tree patched with the files at or below revertedPaths reset to
// Base. changed lists the paths that differ between Base and patched.
func (p *gatePreparer) revertPaths(ctx context.Context, patched string, changed, revertedPaths []string) (target string, err error) {
	if slices.Contains(revertedPaths, ".") {
		return p.tracker.Base, nil
	}
	isReverted := newPathSet(revertedPaths).containsPathOrAncestor
	if !slices.ContainsFunc(changed, isReverted) {
		return patched, nil
	}
	err = p.shadow.withTempIndex("", func(g gitRunner) error {
		changes, err := g.listRawChanges(ctx, p.tracker.Base, patched)
		if err != nil {
			return err
		}
		var entries []string
		for _, change := range changes {
			if isReverted(change.path) { // the old mode of an added file is 0, which removes it from the index
				entries = append(entries, change.oldMode+" "+change.oldID+"\t"+change.path)
			}
		}
		if _, err := g.run(ctx, "read-tree", patched); err != nil {
			return err
		}
		if _, err := g.pipeRecords(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		target, err = g.run(ctx, "write-tree")
		return err
	})
	return target, err
}

func (v *GateView) getStashPath(index int) string {
	return filepath.Join(v.preparer.dir.slot.join(privateName), "stash", strconv.Itoa(index))
}

// stashRoots moves roots out of the tree until Close.
func (v *GateView) stashRoots(roots []string) error {
	stashDir := filepath.Dir(v.getStashPath(0))
	if err := errors.Join(fsutil.RemoveAll(stashDir), os.MkdirAll(stashDir, 0o700)); err != nil {
		return err
	}
	for index, root := range roots {
		if err := os.Rename(filepath.Join(v.preparer.dir.root, root), v.getStashPath(index)); err != nil {
			return err
		}
		v.stashed = append(v.stashed, root)
	}
	return nil
}

// copyIgnoredFiles copies the checkout's ignored files that are missing from the view, except below
// keptDirs, and sets OmittedPaths.
func (v *GateView) copyIgnoredFiles(ctx context.Context, keptDirs pathSet) error {
	p := v.preparer
	if err := p.dir.rescan(); err != nil {
		return err
	}
	missing := p.copier.copiedSet.Files.Filter(func(entry statcache.Entry) bool {
		_, exists := p.dir.listing.Find(entry.Path)
		_, isExpected := p.baseline.Find(entry.Path) // a setup command may have deleted it
		return !exists && isExpected && !keptDirs.containsPathOrAncestor(entry.Path)
	})
	remaining := gateCopyLimits
	for _, root := range p.copier.gateOnlyRoots {
		files, isWithinLimits := p.copier.listIgnoredRoot(root, remaining)
		if _, exists := p.dir.listing.Find(root); !exists && len(files) == 0 {
			v.OmittedPaths = append(v.OmittedPaths, root)
		}
		if isWithinLimits {
			remaining = remaining.subtract(files)
			missing = append(missing, files.Filter(func(entry statcache.Entry) bool {
				_, exists := p.dir.listing.Find(entry.Path)
				return !exists && !p.copier.copiedRoots.containsPathOrAncestor(entry.Path)
			})...)
		}
	}
	return p.copier.copyEntries(ctx, missing.Filter(func(entry statcache.Entry) bool { return !isBelowFile(p.dir.listing, entry.Path, nil) }))
}

// ListOmittedVariables maps each variable that a .env file in OmittedPaths defines, and that is unset in this
// process, to that file.
func (v *GateView) ListOmittedVariables() map[string]string {
	files := map[string]string{}
	for _, file := range v.OmittedPaths {
		if stats, _ := statcache.Stat(v.preparer.shadow.Root, []string{file}); !isEnvFile(file) || len(stats) == 0 || !stats[0].Mode.IsRegular() {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(v.preparer.shadow.Root, file)) // an unreadable file defines no variable
		for line := range strings.Lines(string(text)) {
			name, _, isAssignment := strings.Cut(strings.TrimPrefix(line, "export "), "=")
			name = strings.TrimSpace(name)
			if isAssignment && os.Getenv(name) == "" {
				files[name] = file
			}
		}
	}
	return files
}

// Close discards the changes made in the view, and restores the tree's own files. Cancelling ctx has no
// effect.
func (v *GateView) Close(ctx context.Context) error {
	p := v.preparer
	ctx = context.WithoutCancel(ctx)
	if v.restoreCheckpoint != nil {
		if err := errors.Join(p.saveCargoOutput(), v.restoreCheckpoint(ctx)); err != nil {
			p.tracker.State, p.tracker.addedPaths, p.tracker.outputs, p.tracker.isIndexCurrent = v.state, v.addedPaths, v.outputs, false
			return err
		}
	}
	patched, _ := splitState(v.state)
	p.tracker.State = p.tracker.Sources()
	err := p.tracker.checkOutSources(ctx, patched)
	p.tracker.State, p.tracker.addedPaths, p.tracker.outputs = v.state, v.addedPaths, v.outputs
	if err != nil {
		return err
	}
	current, err := p.dir.scanFiles(p.dir.listing)
	if err != nil {
		return err
	}
	isStashed := newPathSet(v.stashed).containsPathOrAncestor
	remaining := v.listing.Filter(func(entry statcache.Entry) bool { return !isStashed(entry.Path) })
	if _, err := p.dir.revertChanges(remaining, current, func(string) bool { return true }); err != nil {
		return err
	}
	for index, root := range v.stashed {
		path := filepath.Join(p.dir.root, root)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.Rename(v.getStashPath(index), path)); err != nil {
			return err
		}
	}
	if err := p.dir.rescan(); err != nil {
		return err
	}
	return v.resumeEditing()
}
