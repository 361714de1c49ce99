package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// slotManifest describes a tree at the time it was last acquired. Every difference from it was made during
// that use, whether or not Close was called. It is stored as CBOR.
type slotManifest struct {
	Root   string // differs after an upgrade that changed the layout
	Files  statcache.Listing
	Tree   string // the snapshot's git tree
	Prefix string
	GitDir map[string][]byte // the result of buildGitDirFiles
	Copied dependencySet     `cbor:"Imports"`
}

// populate sets the slot's files to those of the snapshot. It reuses the files of the previous use
// if it can, and otherwise recreates the slot.
func (p *poolSlot) populate(ctx context.Context) error {
	if !p.tryReuse(ctx) {
		if err := p.recreate(ctx); err != nil {
			return err
		}
	}
	return errors.Join(fsutil.RemoveAll(p.path.join(privateName)), p.copier.mirrorSiblings())
}

// tryReuse resets the files of the slot's previous use, and reports whether that succeeded.
func (p *poolSlot) tryReuse(ctx context.Context) bool {
	var previous slotManifest
	if err := statefile.Load(p.path.join(manifestName), &previous); err != nil || previous.Root != p.dir.root {
		return false
	}
	return p.reset(ctx, previous) == nil
}

// recreate deletes the slot's directory, and writes the snapshot to an empty one.
func (p *poolSlot) recreate(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := fsutil.RemoveAll(string(p.path)); err != nil {
		return err
	}
	if err := os.MkdirAll(p.dir.root, 0o777); err != nil {
		return err
	}
	if err := p.dir.rescanReplaced(nil); err != nil {
		return err
	}
	if err := p.reset(ctx, slotManifest{Files: p.dir.listing}); err != nil {
		return fmt.Errorf("cannot create a worktree in %s: %w", p.dir.root, err)
	}
	return nil
}

// reset updates the tree from previous to the snapshot, and rewrites only the files that differ. If
// none does, it writes nothing in the tree.
func (p *poolSlot) reset(ctx context.Context, previous slotManifest) error {
	current, err := p.dir.scanIdleTree(previous.Files)
	if err != nil {
		return err
	}
	next := slotManifest{Root: p.dir.root, Tree: p.origin.Tree, Prefix: p.shadow.Prefix}
	hasSameSources := previous.Tree == next.Tree && previous.Prefix == next.Prefix && slices.Equal(previous.Files, current)
	if !hasSameSources {
		if current, err = p.resetSources(ctx, &previous, current); err != nil {
			return err
		}
	}
	if p.options.CopyIgnored {
		if previous.Tree != next.Tree {
			previous.Copied.SearchedDirs = nil
		}
		if next.Copied, err = p.copier.findFilesToCopy(ctx, previous.Copied, current); err != nil {
			return err
		}
	}
	p.copier.setCopied(next.Copied)
	next.GitDir = p.shadow.buildGitDirFiles(p.origin, p.origin.Commit, next.Copied)
	if hasSameSources && previous.Copied.equal(next.Copied) && maps.EqualFunc(previous.GitDir, next.GitDir, bytes.Equal) {
		p.dir.listing, next.Files = current, current
		if slices.Equal(previous.Copied.SearchedDirs, next.Copied.SearchedDirs) {
			return nil
		}
		return statefile.Save(p.path.join(manifestName), next)
	}

	if err := removeFiles(p.path.join(manifestName)); err != nil {
		return err
	}
	if err := p.copier.syncFiles(ctx, previous.Copied, next.Copied, current); err != nil {
		return err
	}
	if err := p.shadow.createGitDir(ctx, p.dir, p.origin, next.GitDir); err != nil {
		return err
	}
	if err := p.removeEmptyDirs(current); err != nil {
		return err
	}
	next.Files = p.dir.listing
	if err := p.saveUsage(); err != nil {
		return err
	}
	return statefile.Save(p.path.join(manifestName), next)
}

// resetSources reverts all changes of the last use, checks out the snapshot, and returns the new listing.
// Copied roots that overlap a new source file are deleted, and removed from previous.
func (p *poolSlot) resetSources(ctx context.Context, previous *slotManifest, current statcache.Listing) (statcache.Listing, error) {
	if err := removeFiles(p.path.join(manifestName)); err != nil {
		return nil, err
	}
	missing, err := p.dir.revertChanges(previous.Files, current, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	g := p.shadow.git().withWorkTree(p.dir.root, p.path.join(manifestIndexName))
	if len(previous.Copied.Roots) > 0 {
		newPaths, err := g.listChangedPaths(ctx, previous.Tree, p.origin.Tree, "--diff-filter=A")
		if err != nil {
			return nil, err
		}
		if err := p.dir.removePaths(previous.Copied.removeOverlapping(newPaths)); err != nil {
			return nil, err
		}
	}
	copiedRoots := newPathSet(previous.Copied.Roots)
	isSourceMissing := slices.ContainsFunc(missing, func(entry statcache.Entry) bool {
		return !isInGitDir(entry.Path) && !copiedRoots.containsPathOrAncestor(entry.Path)
	})
	if isSourceMissing || previous.Tree != p.origin.Tree {
		if err := g.checkOut(ctx, p.origin.Tree); err != nil {
			return nil, err
		}
	}
	err = p.dir.rescanReplaced(previous.Files)
	return p.dir.listing, err
}

// removeEmptyDirs deletes the directories that contain no file, because a new tree has none, except the
// run's directory and copied ones. It then saves the listing.
func (p *poolSlot) removeEmptyDirs(before statcache.Listing) error {
	if err := os.MkdirAll(filepath.Join(p.dir.root, p.shadow.Prefix), 0o777); err != nil {
		return err
	}
	if err := p.dir.rescanReplaced(before); err != nil {
		return err
	}
	current := p.dir.listing
	var empty []string
	for _, entry := range current {
		if entry.Mode.IsDir() && !statcache.IsWithin(entry.Path, toGitPath(p.shadow.Prefix)) && !isInGitDir(entry.Path) && !p.copier.copiedRoots.containsPathOrAncestor(entry.Path) &&
			!slices.ContainsFunc(current.FilterByDir(entry.Path), func(e statcache.Entry) bool { return e.IsFile() || p.copier.copiedRoots[e.Path] }) {
			empty = append(empty, entry.Path)
		}
	}
	if len(empty) == 0 {
		return nil
	}
	if err := p.dir.removePaths(empty); err != nil {
		return err
	}
	return p.dir.rescanReplaced(current)
}
