package worktree

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Artifact is a file that a patch cannot display. Path is relative to the run's directory, and can be
// passed to OpenFile.
type Artifact struct {
	Path string
	Size int64
}

// Outputs are the ignored files that count as artifacts. State stores their content, so these limits
// exclude the thousands of intermediate files that a build can create.
const (
	maxOutputs     = 200
	maxOutputBytes = 1 << 30
)

// Artifacts returns, as of the last UpdateState, the changed binary files and the new ignored files other
// than dependencies and caches. within limits the result as paths does in Diff.
func (t *changeTracker) Artifacts(ctx context.Context, within []string) ([]Artifact, error) {
	pathspecs, err := t.shadow.buildPathspecs(within)
	if err != nil {
		return nil, err
	}
	tree, outputsTree := splitState(t.State)
	paths := slices.Clone(t.outputs)
	if outputsTree != "" && pathspecs != nil {
		emptyTree := t.shadow.hashObject("tree", nil)
		if paths, err = t.shadow.git().listRecords(ctx, append([]string{"diff-tree", "-r", "-z", "--name-only", emptyTree, outputsTree, "--"}, pathspecs...)...); err != nil {
			return nil, err
		}
	}
	if tree != t.Base {
		binaries, err := t.shadow.git().listChangedBinaries(ctx, t.Base, tree, pathspecs)
		if err != nil {
			return nil, err
		}
		paths = append(paths, binaries...)
	}
	slices.Sort(paths)
	var artifacts []Artifact
	for _, name := range paths {
		relative, err := filepath.Rel(cmp.Or(t.shadow.Prefix, "."), name)
		if err != nil {
			return nil, err
		}
		if stat, found := t.dir.listing.Find(name); found && stat.Mode.IsRegular() {
			artifacts = append(artifacts, Artifact{filepath.ToSlash(relative), stat.Size})
		}
	}
	return artifacts, nil
}

// listChangedBinaries returns the binary files that were added or modified between the trees from and to,
// limited to pathspecs.
func (g gitRunner) listChangedBinaries(ctx context.Context, from, to string, pathspecs []string) (paths []string, err error) {
	records, err := g.listRecords(ctx, append([]string{"diff-tree", "-r", "-z", "--numstat", "--find-renames", "--diff-filter=d", from, to, "--"}, pathspecs...)...)
	for i := 0; i < len(records); i++ {
		fields := strings.SplitN(records[i], "\t", 3) // added lines ("-" for a binary file), deleted lines and path
		name := fields[2]
		if name == "" { // a rename: the old and the new name follow
			i += 2
			name = records[i]
		}
		if fields[0] == "-" || strings.EqualFold(path.Ext(name), ".pdf") { // git treats a PDF without a NUL byte as text
			paths = append(paths, name)
		}
	}
	return paths, err
}

// selectOutputs returns the sorted paths of the ignored files to store as outputs, within the limits. It
// prefers shallow paths, which are more likely results than intermediate files. all lists the whole tree.
func selectOutputs(ignored, all statcache.Listing) (outputs []string) {
	ignored = ignored.Filter(func(entry statcache.Entry) bool {
		return entry.Mode.IsRegular() && !isIntermediateFile(entry.Path, all)
	})
	slices.SortFunc(ignored, func(a, b statcache.Entry) int {
		return cmp.Or(cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/")), strings.Compare(a.Path, b.Path))
	})
	var totalBytes int64
	for _, entry := range ignored {
		if len(outputs) < maxOutputs && totalBytes+entry.Size <= maxOutputBytes {
			outputs = append(outputs, entry.Path)
			totalBytes += entry.Size
		}
	}
	slices.Sort(outputs)
	return outputs
}

// isCache reports whether name is a cache file, or is in a cache directory, that tools recreate when it is
// missing.
func isCache(name string) bool {
	switch path.Ext(name) {
	case ".pyc", ".pyo", ".tsbuildinfo", ".swp", ".DS_Store", ".eslintcache", ".coverage":
		return true
	}
	for dir := range statcache.Ancestors(name) {
		switch parent, dirName := path.Split(dir); dirName {
		case "__pycache__", ".gradle", ".turbo", ".hypothesis", ".nyc_output", ".pytest_cache", ".mypy_cache", ".ruff_cache":
			return true
		case ".cache", ".vite", ".vite-temp": // outside node_modules, these may contain downloads
			if path.Base(parent) == "node_modules" {
				return true
			}
		}
	}
	return false
}

// isIntermediateFile reports whether name is a dependency, a cache or an intermediate build file. all lists
// the whole tree.
func isIntermediateFile(name string, all statcache.Listing) bool {
	if ext := path.Ext(name); ext == ".o" || ext == ".class" || isCache(name) {
		return true
	}
	parent, _ := statcache.Split(name)
	for dir := range statcache.Ancestors(parent) {
		switch dirName := path.Base(dir); dirName {
		case ".tox", ".nox", ".next", ".nuxt", ".terraform":
			return true
		default:
			if isDependencyDir(dirName) || path.Ext(dirName) == ".egg-info" || dirName[0] == '.' && strings.HasSuffix(dirName, "cache") {
				return true
			}
		}
		for _, marker := range []string{venvMarker, "CACHEDIR.TAG"} {
			if _, marked := all.Find(dir + "/" + marker); marked {
				return true
			}
		}
	}
	return false
}

// storeOutputs stores the files outputs as a git tree and returns its ID, or "" if there are none.
func (t *changeTracker) storeOutputs(ctx context.Context, outputs []string) (tree string, err error) {
	if len(outputs) == 0 {
		return "", nil
	}
	err = t.shadow.withTempIndex(t.dir.root, func(g gitRunner) error {
		tree, err = g.writeTree(ctx, nil, outputs)
		return err
	})
	return tree, err
}

// checkOutOutputs writes the files of the git tree outputsTree below root.
func (r shadowRepo) checkOutOutputs(ctx context.Context, root, outputsTree string) error {
	return r.withTempIndex(root, func(g gitRunner) error { return g.checkOut(ctx, outputsTree) })
}
