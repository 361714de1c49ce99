package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cli-bridge/runtime/pathmap"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// dependencyCopier copies ignored files of the checkout, such as installed packages and generated
// code, into a tree, and replaces the checkout's path in them.
type dependencyCopier struct {
	shadow  *Shadow
	origin  Snapshot
	dir     *treeDir
	pathMap pathmap.Map // from the checkout to the tree

	copiedSet       dependencySet
	copiedRoots     pathSet           // copiedSet.Roots
	dependencyRoots pathSet           // the copied roots that a package manager installed
	generatedRoots  pathSet           // the copied roots that are build outputs or generated code
	gateOnlyRoots   []string          // the checkout's ignored roots that are copied only for a gate
	baseline        statcache.Listing // the tree after the copy, before any setup command
}

func newDependencyCopier(shadow *Shadow, origin Snapshot, dir *treeDir) *dependencyCopier {
	paths := pathmap.Map{{From: shadow.Root, To: dir.root}, {From: shadow.stateDir, To: shadow.stateDir}}
	return &dependencyCopier{shadow: shadow, origin: origin, dir: dir, pathMap: paths}
}

// dependencySet describes the ignored files of the checkout that are copied into a tree so that its tests
// can run. It is stored as CBOR.
type dependencySet struct {
	Roots []string          // sorted; only a generated root can contain another root
	Files statcache.Listing // the entries at or below Roots, with their metadata in the checkout
	// Dependencies and Generated are subsets of Roots. The other roots are listed in .worktreeinclude.
	Dependencies, Generated []string
	// IsPartial is true if Files omits hidden paths, so that a later scan cannot reuse it.
	IsPartial bool `cbor:"Partial"`
	// SearchedDirs are the checkout's directories that also exist in the snapshot.
	SearchedDirs statcache.Listing `cbor:"Searched"`
	// ExtraPaths are the children of SearchedDirs that are not in the snapshot.
	ExtraPaths []string `cbor:"Extra"`
}

func (s dependencySet) equal(other dependencySet) bool {
	changed, removed := s.compare(other)
	return slices.Equal(s.Roots, other.Roots) && len(changed)+len(removed) == 0
}

// compare returns the entries of next that must be copied again, and the entries that next no longer has.
func (s dependencySet) compare(next dependencySet) (changed, removed statcache.Listing) {
	changed, removed = statcache.Compare(s.Files, next.Files)
	return append(changed, next.Files.Filter(statcache.Entry.IsRacy)...), removed
}

// removeOverlapping removes and returns the roots that contain, or are contained in, any of paths.
func (s *dependencySet) removeOverlapping(paths []string) (removedRoots []string) {
	files, ancestors := newPathSet(paths), pathSet{}
	for _, path := range paths {
		for dir := range statcache.Ancestors(path) {
			ancestors[dir] = true
		}
	}
	s.Roots = slices.DeleteFunc(s.Roots, func(root string) bool {
		overlaps := ancestors[root] || files.containsPathOrAncestor(root)
		if overlaps {
			removedRoots = append(removedRoots, root)
		}
		return overlaps
	})
	s.Files = s.listFilesBelow(s.Roots)
	return removedRoots
}

// listFilesBelow returns the entries of Files at or below roots.
func (s dependencySet) listFilesBelow(roots []string) statcache.Listing {
	kept := newPathSet(roots)
	return s.Files.Filter(func(entry statcache.Entry) bool { return kept.containsPathOrAncestor(entry.Path) })
}

// findFilesToCopy returns the ignored files of the checkout that the tree needs. current lists the tree,
// and previous is the result for its last use. It also sets gateOnlyRoots.
func (c *dependencyCopier) findFilesToCopy(ctx context.Context, previous dependencySet, current statcache.Listing) (found dependencySet, err error) {
	copiedRoots := newPathSet(previous.Roots)
	isSource := func(path string) bool {
		_, exists := current.Find(path)
		return exists && !copiedRoots.containsPathOrAncestor(path)
	}
	dirs := current.Filter(func(entry statcache.Entry) bool {
		return entry.Mode.IsDir() && !isInGitDir(entry.Path) && !copiedRoots.containsPathOrAncestor(entry.Path)
	})
	if err := found.findExtraPaths(c.shadow.Root, dirs.Paths(), previous, isSource); err != nil {
		return found, err
	}
	started := time.Now()
	internalDirs := newPathSet(c.shadow.internalDirs)
	ignored, err := c.classifyIgnored(ctx, slices.DeleteFunc(slices.Clone(found.ExtraPaths), func(path string) bool {
		return internalDirs.containsPathOrAncestor(path) || c.origin.isHidden(path)
	}))
	if err != nil {
		return found, err
	}
	roots := ignored.dependencies
	if rules := filepath.Join(c.shadow.Root, ".worktreeinclude"); pathExists(rules) {
		included, err := listRepository(ctx, c.shadow.Root, c.shadow.gitDir != "", []string{"--exclude-from=" + rules}, "--ignored")
		if err != nil {
			return found, err
		}
		roots = slices.Concat(roots, slices.DeleteFunc(included, isSource))
	}
	slices.Sort(roots)
	coveredRoots := internalDirs
	for _, root := range roots {
		if !coveredRoots.containsPathOrAncestor(root) && !c.origin.isHidden(root) && !isBelowFile(current, root, copiedRoots) {
			coveredRoots[root] = true
			found.Roots = append(found.Roots, root)
		}
	}
	if found.Files, err = c.scanRoots(previous, found.Roots); err != nil {
		return found, err
	}
	found.IsPartial = len(c.origin.Hidden) > 0
	found.Dependencies, c.gateOnlyRoots = ignored.dependencies, ignored.others
	found.addGenerated(ignored.generated)
	found.Files = found.Files.MarkRacy(started)
	return found, nil
}

// scanRoots lists the checkout's entries at and below roots. It reuses the listing in previous if that is
// complete.
func (c *dependencyCopier) scanRoots(previous dependencySet, roots []string) (files statcache.Listing, err error) {
	scan := statcache.Scan{Root: c.shadow.Root, Previous: previous.Files}
	for _, root := range roots {
		target := c.findLinkedDependency(root)
		if target == "" {
			scan.StartPaths = append(scan.StartPaths, root)
			continue
		}
		linked, err := statcache.Scan{Root: target, StartPaths: []string{""}}.Run()
		if err != nil {
			return nil, err
		}
		for i := range linked {
			linked[i].Path = path.Join(root, linked[i].Path)
		}
		files = statcache.Join(files, linked)
		c.pathMap = append(c.pathMap, pathmap.Mapping{From: target, To: filepath.Join(c.dir.root, root)})
	}
	if !slices.Equal(previous.Roots, scan.StartPaths) {
		scan.Previous = previous.listFilesBelow(scan.StartPaths)
	}
	if len(c.origin.Hidden) > 0 || previous.IsPartial || slices.ContainsFunc(previous.Generated, newPathSet(scan.StartPaths).containsPathOrAncestor) {
		scan.Previous = nil
	}
	scanned, err := scan.Run()
	files = statcache.Join(scanned, files)
	if len(c.origin.Hidden) > 0 {
		files = files.Filter(func(entry statcache.Entry) bool { return !c.origin.isHidden(entry.Path) })
	}
	return files, err
}

// addGenerated adds generated, which maps each root of generated code to its entries. It skips the paths
// that existing roots cover.
func (s *dependencySet) addGenerated(generated map[string]statcache.Listing) {
	coveredRoots := newPathSet(s.Roots)
	var files statcache.Listing
	for root, listing := range generated {
		if !coveredRoots.containsPathOrAncestor(root) {
			s.Generated = append(s.Generated, root)
			files = append(files, listing.Filter(func(entry statcache.Entry) bool { return !coveredRoots.containsPathOrAncestor(entry.Path) })...)
		}
	}
	slices.Sort(s.Generated)
	s.Roots = slices.Sorted(slices.Values(slices.Concat(s.Roots, s.Generated)))
	s.Files = statcache.Join(s.Files, files.Sorted())
}

// isBelowFile reports whether files has a file or a symlink at path or at one of its ancestors, outside
// copiedRoots.
func isBelowFile(files statcache.Listing, path string, copiedRoots pathSet) bool {
	for ancestor := range statcache.Ancestors(path) {
		if stat, exists := files.Find(ancestor); exists && !stat.Mode.IsDir() && !copiedRoots.containsPathOrAncestor(ancestor) {
			return true
		}
	}
	return false
}

// findExtraPaths sets SearchedDirs and ExtraPaths from dirs, which are relative to the checkout at root. If
// their metadata is unchanged since previous, it does not read them.
func (s *dependencySet) findExtraPaths(root string, dirs []string, previous dependencySet, isSource func(string) bool) error {
	started := time.Now()
	current, err := statcache.Stat(root, dirs)
	if err != nil {
		return err
	}
	s.SearchedDirs = current.MarkRacy(started)
	if slices.Equal(current, previous.SearchedDirs) {
		s.ExtraPaths = previous.ExtraPaths
		return nil
	}
	var mu sync.Mutex
	statcache.ForEachChild(root, current, func(dir string, child fs.DirEntry) {
		if name := path.Join(dir, child.Name()); !isSource(name) && !isInGitDir(name) {
			mu.Lock()
			defer mu.Unlock()
			s.ExtraPaths = append(s.ExtraPaths, name)
		}
	})
	slices.Sort(s.ExtraPaths)
	return nil
}

// syncFiles updates the copied files from previous to next: it deletes the outdated ones, and copies those
// that changed in the checkout or are missing from current.
func (c *dependencyCopier) syncFiles(ctx context.Context, previous, next dependencySet, current statcache.Listing) error {
	changed, stale := previous.compare(next)
	for _, entry := range changed {
		if old, _ := current.Find(entry.Path); !old.Mode.IsDir() || !entry.Mode.IsDir() {
			stale = append(stale, entry)
		}
	}
	outdated := newPathSet(stale.Paths())
	if err := c.dir.removePaths(slices.Sorted(slices.Values(stale.Paths()))); err != nil {
		return err
	}
	return c.copyEntries(ctx, next.Files.Filter(func(entry statcache.Entry) bool {
		_, exists := current.Find(entry.Path)
		return !exists || outdated[entry.Path]
	}))
}

// copyEntries copies entries from the checkout to the tree, where their files must not exist yet.
func (c *dependencyCopier) copyEntries(ctx context.Context, entries statcache.Listing) error {
	root, err := os.OpenRoot(c.dir.root)
	if err != nil {
		return err
	}
	defer root.Close()
	createdDirs := pathSet{}
	for _, entry := range entries {
		dir := entry.Path
		if !entry.Mode.IsDir() {
			dir = path.Dir(dir)
		}
		if !createdDirs[dir] {
			if err := root.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			createdDirs[dir] = true
		}
	}
	return statcache.ForEachBatch(entries, 64, func(batch statcache.Listing) error {
		for _, entry := range batch {
			// Skip a file that was just deleted or is unreadable: the user's tests cannot read it either.
			if err := c.copyEntry(root, entry); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
		return context.Cause(ctx)
	})
}

// copyEntry copies one file or symlink from the checkout to root, and replaces the checkout's path in it.
func (c *dependencyCopier) copyEntry(root *os.Root, entry statcache.Entry) error {
	from := filepath.Join(c.shadow.Root, entry.Path)
	if entry.Mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return root.Symlink(c.retargetLink(from, target), entry.Path)
	}
	if !entry.Mode.IsRegular() || isEditableBytecode(entry.Path) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := root.OpenFile(entry.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.Mode.Perm()|0o400)
	if err != nil {
		return err
	}
	isDependency := c.dependencyRoots.containsPathOrAncestor(entry.Path)
	if mayContainCheckoutPath(entry) || !isDependency && entry.Size <= maxRetargetedBytes {
		err = c.copyRetargeted(target, source)
	} else {
		_, err = io.Copy(target, source) // creates a reflink if the file system supports it
	}
	modifiedAt := time.Unix(0, entry.Modified) // Python bytecode is valid only if its source keeps the mtime
	if !isDependency && modifiedAt.Year() > 2000 {
		modifiedAt = modifiedAt.Add(-outputBackdate)
	}
	return errors.Join(err, target.Close(), root.Chtimes(entry.Path, time.Time{}, modifiedAt))
}

// outputBackdate is subtracted from the mtime of each copied build output. That makes it older than every
// source, and preserves the order among outputs. A pooled tree's sources could otherwise predate an output
// that was built from other code.
const outputBackdate = 20 * 365 * 24 * time.Hour

// setCopied records the files that were copied, and indexes their roots.
func (c *dependencyCopier) setCopied(copied dependencySet) {
	c.copiedSet, c.copiedRoots = copied, newPathSet(copied.Roots)
	c.dependencyRoots, c.generatedRoots = newPathSet(copied.Dependencies), newPathSet(copied.Generated)
}

// isInDependencyRoot reports whether path is in a copied root other than generated code. A new file there
// is ignored regardless of the ignore rules.
func (c *dependencyCopier) isInDependencyRoot(path string) bool {
	return c.copiedRoots.containsPathOrAncestor(path) && !c.generatedRoots.containsPathOrAncestor(path)
}

// isUnchangedCopy reports whether path was copied from the checkout, and stat shows no change since then.
func (c *dependencyCopier) isUnchangedCopy(path string, stat statcache.FileStat) bool {
	copied, _ := c.baseline.Find(path)
	return c.copiedRoots.containsPathOrAncestor(path) && isSameContent(copied, stat)
}
