package worktree

import (
	"slices"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// maxReportedEdits limits GateView.Excluded, because an install changes thousands of files.
const maxReportedEdits = 20

// ignoredEdits are the differences between a tree and its gate baseline that the diff does not contain.
type ignoredEdits struct {
	roots      []string // the paths to stash; none contains another
	reported   []string // for GateView.Excluded
	needsSetup bool
}

// findIgnoredEdits returns the ignored edits outside keptDirs, as of the last UpdateState.
func (p *gatePreparer) findIgnoredEdits(keptDirs pathSet) (edits ignoredEdits) {
	retained := p.listRetainedPaths(keptDirs)
	roots := pathSet{".git": true}
	dependencyDirs := findDependencyDirs(p.dir.listing)
	var dependencyEdits []string
	changed, removed := statcache.Compare(p.baseline, p.dir.listing)
	for _, entry := range slices.Concat(changed, removed) {
		path := entry.Path
		old, existed := p.baseline.Find(path)
		current, exists := p.dir.listing.Find(path)
		isDeletedSource := !exists && p.tracker.basePaths[path]
		isKeptDir := old.Mode.IsDir() && (!exists || current.Mode.IsDir() && !p.containedOnlySources(path))
		if path == "" || retained[path] || keptDirs.containsPathOrAncestor(path) || isDeletedSource || isKeptDir {
			continue
		}
		// A file that a gate has restored from the checkout differs only in its inode.
		isEdited := existed != exists || !isSameContent(old, current)
		isFromSetup := old.IsFile() && !p.tracker.basePaths[path] && !p.copier.isUnchangedCopy(path, old) && !isInGitDir(path) && !isCache(path)
		switch {
		case isFromSetup && isEdited:
			edits.needsSetup = true
			roots[findOutermostRoot(path, retained)] = true
		case !isFromSetup:
			roots[path] = true
		}
		switch {
		case !isEdited || !entry.IsFile() || isInGitDir(path) || isCache(path):
		case dependencyDirs.containsPathOrAncestor(path):
			dependencyEdits = append(dependencyEdits, path)
		case !isIntermediateFile(path, p.dir.listing):
			edits.reported = append(edits.reported, path)
		}
	}
	edits.reported = append(edits.reported, dependencyEdits...)
	edits.reported = edits.reported[:min(len(edits.reported), maxReportedEdits)]
	for root := range roots {
		parent, _ := statcache.Split(root)
		if _, exists := p.dir.listing.Find(root); exists && !roots.containsPathOrAncestor(parent) {
			edits.roots = append(edits.roots, root)
		}
	}
	slices.Sort(edits.roots)
	return edits
}

// listRetainedPaths returns the paths that must not be stashed: the source files, keptDirs, and their ancestors.
func (p *gatePreparer) listRetainedPaths(keptDirs pathSet) pathSet {
	retained := pathSet{}
	for _, entry := range p.dir.listing {
		if entry.IsFile() && p.tracker.isSource(entry.Path) || keptDirs[entry.Path] {
			for path := entry.Path; path != "" && !retained[path]; path, _ = statcache.Split(path) {
				retained[path] = true
			}
		}
	}
	return retained
}

// containedOnlySources reports whether dir contained files in the baseline, all of them sources, and does
// not contain the run's directory. An apply removes such a directory when the diff empties it.
func (p *gatePreparer) containedOnlySources(dir string) bool {
	files := p.baseline.FilterByDir(dir).Filter(statcache.Entry.IsFile)
	return len(files) > 0 && !statcache.IsWithin(dir, toGitPath(p.shadow.Prefix)) &&
		!slices.ContainsFunc(files, func(file statcache.Entry) bool { return !p.tracker.basePaths[file.Path] })
}

// findOutermostRoot returns the highest ancestor of path that is not in retained, or else path.
func findOutermostRoot(path string, retained pathSet) string {
	for ancestor := range statcache.Ancestors(path) {
		if !retained[ancestor] {
			path = ancestor
		}
	}
	return path
}

// isSameContent reports whether a and b have the same mode, size and, for a regular file, mtime.
func isSameContent(a, b statcache.FileStat) bool {
	return a.Mode == b.Mode && a.Size == b.Size && (a.Modified == b.Modified || !a.Mode.IsRegular())
}

// TrackInstall returns a function to call after the next UpdateState. That function adds the dependency
// directories created in between to the baseline of later gates, and reports whether there were any.
func (t *Tree) TrackInstall() func() bool { return t.gates.trackInstall() }

// trackInstall implements [Tree.TrackInstall].
func (p *gatePreparer) trackInstall() func() bool {
	before := p.dir.listing
	return func() bool {
		installed := findDependencyDirs(p.dir.listing)
		for dir := range installed {
			_, existed := before.Find(dir)
			if _, isInBase := p.baseline.Find(dir); existed || isInBase {
				delete(installed, dir)
			}
		}
		if len(installed) == 0 {
			return false
		}
		p.baseline = statcache.Join(p.baseline, p.dir.listing.Filter(func(entry statcache.Entry) bool {
			return installed.containsPathOrAncestor(entry.Path) && !p.tracker.isSource(entry.Path)
		}))
		return true
	}
}
