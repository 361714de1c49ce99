package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Restore sets the tree's files, including artifacts, to state, which is a State of any tree of the same
// snapshot. Other ignored files are not changed.
func (t *changeTracker) Restore(ctx context.Context, state string) error {
	if err := t.UpdateState(ctx); err != nil || state == t.State {
		return err
	}
	g, err := t.openStateIndex(ctx)
	if err != nil {
		return err
	}
	tree, outputsTree := splitState(state)
	added, err := g.listChangedPaths(ctx, t.Base, tree, "--diff-filter=A")
	var outputs []string
	if err == nil && outputsTree != "" {
		outputs, err = g.listTreePaths(ctx, outputsTree)
	}
	if err != nil {
		return fmt.Errorf("cannot restore the worktree: its saved files are missing from the state directory; start a new run: %w", err)
	}
	if err := t.dir.removePaths(t.outputs); err != nil {
		return err
	}
	if err := t.checkOutState(ctx, state); err != nil {
		return err
	}
	t.State, t.addedPaths, t.outputs = state, newPathSet(added), outputs
	t.pinnedPaths, err = t.shadow.findIgnored(ctx, t.dir.root, added)
	if t.pinnedPaths == nil {
		t.pinnedPaths = pathSet{}
	}
	return errors.Join(err, t.dir.rescanReplaced(t.dir.listing))
}

// checkOutState writes the files of state that are missing from the tree or differ from State.
func (t *changeTracker) checkOutState(ctx context.Context, state string) error {
	g, err := t.openStateIndex(ctx)
	if err != nil {
		return err
	}
	tree, outputs := splitState(state)
	t.isIndexCurrent = false
	if err := g.checkOut(ctx, tree); err != nil {
		return err
	}
	if outputs != "" {
		if err := t.shadow.checkOutOutputs(ctx, t.dir.root, outputs); err != nil {
			return err
		}
	}
	t.isIndexCurrent = true
	root, err := os.OpenRoot(t.dir.root)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = root.MkdirAll(filepath.Clean(t.shadow.Prefix), 0o777) // git removes the run's directory when it is empty; this fails if state has a file there
	return nil
}

// maxCheckpointBytes is the maximum total size of the files that Checkpoint keeps in memory.
const maxCheckpointBytes = 64 << 20

// Checkpoint returns a function that reverts the tree to its content at the last UpdateState. A dependency
// or cache that was created in the tree has no copy, so its modification or deletion is not reverted.
func (t *changeTracker) Checkpoint() (undo func(context.Context) error, err error) {
	before := t.dir.listing
	saved := map[string][]byte{}
	var totalBytes int64
	for _, entry := range t.listUnversionedFiles() {
		if totalBytes+entry.Size > maxCheckpointBytes {
			continue
		}
		if saved[entry.Path], err = t.dir.readFile(entry); err != nil {
			return nil, fmt.Errorf("cannot checkpoint the worktree: %s changed after the last scan: %w", entry.Path, err)
		}
		totalBytes += entry.Size
	}
	return func(ctx context.Context) error { return t.restoreCheckpoint(ctx, before, saved) }, nil
}

// listUnversionedFiles returns the files that Checkpoint must save because State omits them: those in .git,
// except packs, and the outputs of setup commands.
func (t *changeTracker) listUnversionedFiles() statcache.Listing {
	files := t.dir.listing.FilterByDir(".git").Filter(func(entry statcache.Entry) bool {
		return entry.Mode.IsRegular() && !strings.HasPrefix(entry.Path, ".git/objects/pack/")
	})
	for _, path := range t.baseOutputs {
		if stat, exists := t.dir.listing.Find(path); exists && stat.Mode.IsRegular() {
			files = append(files, statcache.Entry{Path: path, FileStat: stat})
		}
	}
	return files
}

// restoreCheckpoint reverts the tree to the listing before. It restores each file from State, from saved,
// which maps paths to content, or from the checkout.
func (t *changeTracker) restoreCheckpoint(ctx context.Context, before statcache.Listing, saved map[string][]byte) error {
	if t.dir.watcher.IsUnchanged() {
		return nil
	}
	current, err := t.dir.scanFiles(before)
	if err != nil || slices.Equal(current, before) {
		return err
	}
	if _, err := t.openStateIndex(ctx); err != nil {
		return err
	}
	isInState := t.newStateMatcher()
	isCopied := func(path string) bool {
		stat, _ := before.Find(path)
		return t.copier.isUnchangedCopy(path, stat)
	}
	missing, err := t.dir.revertChanges(before, current, func(path string) bool {
		_, isSaved := saved[path]
		return !isSaved && !isInState(path) && !isCopied(path)
	})
	if err != nil {
		return err
	}
	var entriesToCopy statcache.Listing
	for _, entry := range missing {
		switch data, isSaved := saved[entry.Path]; {
		case entry.Mode.IsDir():
			err = os.Mkdir(filepath.Join(t.dir.root, entry.Path), entry.Mode.Perm()|0o700)
		case isInState(entry.Path):
		case isSaved:
			err = t.dir.restoreFile(entry, data)
		case isCopied(entry.Path):
			entriesToCopy = append(entriesToCopy, entry)
		}
		if err != nil {
			return err
		}
	}
	if err := t.copier.copyEntries(ctx, entriesToCopy); err != nil {
		return err
	}
	if slices.ContainsFunc(missing.Paths(), isInState) {
		if err := t.checkOutState(ctx, t.State); err != nil {
			return err
		}
	}
	if len(t.origin.Hidden) > 0 && len(missing.FilterByDir(".git/objects/pack")) > 0 {
		if err := t.shadow.packHistory(ctx, t.dir.root, t.origin.Commit); err != nil {
			return err
		}
	}
	if current, err = t.dir.scanFiles(before); err != nil { // a full scan, because the preserved files were modified in place
		return err
	}
	return t.dir.saveListing(current)
}

// checkOutSources sets the source files, and State, to the git tree target.
func (t *changeTracker) checkOutSources(ctx context.Context, target string) error {
	if target == t.State {
		return nil
	}
	added, err := t.shadow.git().listChangedPaths(ctx, t.Base, target, "--diff-filter=A")
	if err != nil {
		return err
	}
	if err := t.checkOutState(ctx, target); err != nil {
		return err
	}
	t.State, t.addedPaths = target, newPathSet(added)
	return nil
}
