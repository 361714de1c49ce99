package worktree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Cargo stores compiled dependencies in the project, and closing a gate discards what it wrote. The target
// directories are saved between gates, so that only a tree's first gate compiles the dependencies. No lane
// can write to the saved directories, and Cargo rebuilds each output whose source is newer.

func (p *gatePreparer) getSavedCargoPath(index int) string {
	return filepath.Join(p.dir.slot.join(privateName), "cargo-target-"+strconv.Itoa(index))
}

// saveCargoOutput moves the target directories that appeared since the last listing out of the tree.
func (p *gatePreparer) saveCargoOutput() error {
	var markers []string
	for _, entry := range p.dir.listing {
		if dir, name := statcache.Split(entry.Path); name == "Cargo.toml" && p.tracker.isSource(entry.Path) {
			if _, existed := p.dir.listing.Find(path.Join(dir, "target")); !existed {
				markers = append(markers, path.Join(dir, "target", "CACHEDIR.TAG"))
			}
		}
	}
	found, err := statcache.Stat(p.dir.root, markers)
	if err != nil {
		return err
	}
	for _, marker := range found {
		dir := path.Dir(marker.Path)
		if err := os.Rename(filepath.Join(p.dir.root, dir), p.getSavedCargoPath(len(p.savedCargoDirs))); err != nil {
			return err
		}
		p.savedCargoDirs = append(p.savedCargoDirs, dir)
	}
	return nil
}

// restoreCargoOutput is the inverse of saveCargoOutput, for the packages that still exist.
func (p *gatePreparer) restoreCargoOutput() error {
	dirs := p.savedCargoDirs
	p.savedCargoDirs = nil
	for index, dir := range dirs {
		_, hasManifest := p.dir.listing.Find(path.Join(path.Dir(dir), "Cargo.toml"))
		if _, exists := p.dir.listing.Find(dir); hasManifest && !exists {
			if err := os.Rename(p.getSavedCargoPath(index), filepath.Join(p.dir.root, dir)); err != nil {
				return err
			}
		} else if err := os.RemoveAll(p.getSavedCargoPath(index)); err != nil {
			return err
		}
	}
	return nil
}

// touchChangedSources sets the mtime of each file that differs between the previous gate's tree and target
// to the current time. A renamed file would otherwise keep an older mtime, and not be rebuilt.
func (p *gatePreparer) touchChangedSources(ctx context.Context, target string) error {
	previousTree := p.lastGateTree
	p.lastGateTree = target
	if previousTree == "" {
		return nil
	}
	changed, err := p.shadow.git().listChangedPaths(ctx, previousTree, target)
	if err != nil {
		return err
	}
	files, err := statcache.Stat(p.dir.root, changed)
	if err != nil {
		return err
	}
	for _, file := range files {
		if !file.Mode.IsRegular() {
			continue
		}
		if err := os.Chtimes(filepath.Join(p.dir.root, file.Path), time.Time{}, time.Now()); err != nil {
			return err
		}
	}
	return nil
}
