package worktree

import (
	"path"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// The checkout's build outputs were built from the sources without the diff. A test command that reads one
// without rebuilding it does not test the diff.

var (
	sourceExtensions = strings.Fields(`.js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte .py .pyx .go .rs .rb .php .dart .swift .ex .erl
		.c .cc .cpp .h .hpp .java .kt .cs .proto .graphql .thrift`)
	compiledExtensions = strings.Fields(".js .mjs .cjs .py .go .rb .php .dart .wasm .node .o .class .jar .a .so .dylib .dll .exe")
)

// findStaleOutputs returns the copied files, except below keptDirs, that a rebuild of the changed sources
// would replace. It must be called before the tree's ignored edits are stashed.
func (p *gatePreparer) findStaleOutputs(changed []string, keptDirs pathSet) (stale []string) {
	sourcesByStem := map[string][]string{}
	for _, source := range changed {
		if p.tracker.basePaths[source] && slices.Contains(sourceExtensions, path.Ext(source)) {
			sourcesByStem[getStem(source)] = append(sourcesByStem[getStem(source)], source)
		}
	}
	if len(sourcesByStem) == 0 {
		return nil
	}
	for _, entry := range p.copier.copiedSet.Files {
		isProgram := path.Ext(entry.Path) == "" && entry.Mode&0o100 != 0
		if !entry.Mode.IsRegular() || !isProgram && !slices.Contains(compiledExtensions, path.Ext(entry.Path)) {
			continue
		}
		// Exclude a file that a setup command or the builder installed: it cannot be copied from the checkout
		// again.
		if !keptDirs.containsPathOrAncestor(entry.Path) && p.isStaleOutput(entry, sourcesByStem[getStem(entry.Path)]) && p.copier.isUnchangedCopy(entry.Path, getFileStat(p.baseline, entry.Path)) {
			stale = append(stale, entry.Path)
		}
	}
	return stale
}

// getStem returns the part of the base name that file shares with its build outputs: "add" for add.c and
// add.c.o.
func getStem(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	return strings.TrimSuffix(strings.TrimSuffix(stem, "_grpc"), "_pb2")
}

// isStaleOutput reports whether output, a copied file, was built from changed code. sources are the changed
// source files with the same stem.
func (p *gatePreparer) isStaleOutput(output statcache.Entry, sources []string) bool {
	var root string
	for ancestor := range statcache.Ancestors(output.Path) {
		if p.copier.generatedRoots[ancestor] {
			root = ancestor
		}
	}
	if root == "" { // in a dependency directory, only an installed copy of a source file is an output
		return slices.ContainsFunc(sources, func(source string) bool {
			original, _ := p.copier.baseline.Find(source)
			return original.Size == output.Size && original.Size > 0 && getLastElements(source) == getLastElements(output.Path)
		})
	}
	current, exists := p.dir.listing.Find(output.Path)
	isRebuilt := exists && !p.copier.isUnchangedCopy(output.Path, current)
	if isRebuilt && (len(sources) > 0 || slices.Contains(outputDirNames, path.Base(root))) {
		return true
	}
	packageDir, _ := statcache.Split(root)
	return slices.ContainsFunc(sources, func(source string) bool { return statcache.IsWithin(packageDir, source) })
}

func getFileStat(files statcache.Listing, file string) statcache.FileStat {
	stat, _ := files.Find(file)
	return stat
}

// getLastElements returns the last two elements of the path file.
func getLastElements(file string) string {
	return path.Join(path.Base(path.Dir(file)), path.Base(file))
}

// RemoveStaleOutputs deletes StaleOutputs from the view. Close restores them.
func (v *GateView) RemoveStaleOutputs() error { return v.preparer.dir.removePaths(v.StaleOutputs) }

// HasRebuiltOutputs reports whether any of StaleOutputs was written since the view was opened.
func (v *GateView) HasRebuiltOutputs() bool {
	current, err := statcache.Stat(v.preparer.dir.root, v.StaleOutputs)
	return err == nil && slices.ContainsFunc(current, func(entry statcache.Entry) bool {
		return entry.FileStat != getFileStat(v.preparer.dir.listing, entry.Path)
	})
}
