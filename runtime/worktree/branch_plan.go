package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"cli-bridge/runtime/worktree/internal/patchapply"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// fileMap maps paths to files. Nil is an absent file.
type fileMap map[string]*patchapply.File

// commitPlan merges a patch into one commit of the user's repository, in memory. The patch is between two
// working-tree forms that may contain uncommitted work. Both are converted to git's stored form, and a
// three-way merge then carries only their difference over to the parent.
type commitPlan struct {
	shadow     *Shadow
	converter  *formConverter
	provenance Provenance
	parent     string // "" for a commit without a parent

	// These are set by mergePatch.
	parentEntries map[string]treeEntry
	converted     fileMap // the working-tree forms of the results of the patch that were converted
	changes       fileMap // the files of the commit that differ from the parent's
}

// mergePatch merges patch into the parent, and returns the result without Commit and OmittedChanges.
func (p *commitPlan) mergePatch(ctx context.Context, patch patchapply.Patch) (result BranchResult, err error) {
	g := newUserGit(p.shadow.Root)
	if p.parent != "" {
		if p.parentEntries, err = g.listTreeEntries(ctx, p.parent, nil); err != nil {
			return result, err
		}
	}
	parentFiles, err := g.readEntries(ctx, p.parentEntries, patch.Paths())
	if err != nil {
		return result, err
	}
	blobs, err := p.shadow.readBaseBlobs(ctx, patch)
	if err != nil {
		return result, err
	}
	transitions, unresolved, err := patch.ListTransitions(blobs, parentFiles)
	if err != nil {
		return result, err
	}
	if err := p.convertToStoredForm(ctx, transitions); err != nil {
		return result, err
	}
	conflicts, err := p.mergeTransitions(transitions, parentFiles)
	if err != nil {
		return result, err
	}
	result = BranchResult{Parent: p.parent, Files: slices.Sorted(maps.Keys(p.changes))}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(conflicts, unresolved)))) {
		result.Files = patch.Paths()
		// The patch merges into its own base, so a conflict with the commit of that base is caused by uncommitted work.
		isUncommitted := parentFiles[path] == nil || p.parent == p.provenance.Head && !slices.Contains(unresolved, path)
		if isUncommitted && p.provenance.Base == "" && !isInSubmodule(p.parentEntries, path) {
			result.UncommittedDependencies = append(result.UncommittedDependencies, path)
		} else {
			result.Conflicts = append(result.Conflicts, path)
		}
	}
	return result, nil
}

// convertToStoredForm converts the files of transitions in place, as git add would.
func (p *commitPlan) convertToStoredForm(ctx context.Context, transitions []patchapply.Transition) error {
	oldFiles, newFiles := fileMap{}, fileMap{}
	for _, t := range transitions {
		for _, version := range []struct {
			files fileMap
			path  string
			file  *patchapply.File
		}{{oldFiles, t.OldPath, t.Old}, {newFiles, t.NewPath, t.New}} {
			if version.file == nil || version.file.IsSymlink {
				continue
			}
			if id := p.shadow.hashBlob(version.file.Data); id != p.parentEntries[t.OldPath].id && id != p.parentEntries[t.NewPath].id { // otherwise it is in stored form
				version.files[version.path] = version.file
			}
		}
	}
	p.converted = fileMap{}
	for path, file := range newFiles {
		p.converted[path] = &patchapply.File{Data: file.Data}
	}
	if err := p.converter.convertFiles(ctx, p.parent, oldFiles); err != nil {
		return err
	}
	return p.converter.convertFiles(ctx, p.parent, newFiles)
}

// mergeTransitions merges transitions into parentFiles, sets p.changes, and returns the conflicting paths.
func (p *commitPlan) mergeTransitions(transitions []patchapply.Transition, parentFiles fileMap) (conflicts []string, err error) {
	p.changes = fileMap{}
	for _, t := range transitions {
		sourcePath := t.OldPath
		if parentFiles[sourcePath] == nil && parentFiles[t.NewPath] != nil { // the parent already has the rename
			sourcePath = t.NewPath
		}
		merged, isClean, err := patchapply.MergeFiles(t.Old, parentFiles[sourcePath], t.New, p.shadow.mergeText)
		switch existing := parentFiles[t.NewPath]; {
		case err != nil:
			return nil, err
		case !isClean || merged == nil && t.New != nil || isInSubmodule(p.parentEntries, sourcePath):
			conflicts = append(conflicts, sourcePath)
		case sourcePath != t.NewPath && existing != nil && !existing.IsEquivalent(merged):
			conflicts = append(conflicts, t.NewPath)
		default:
			if t.IsRename && sourcePath != t.NewPath {
				p.changes[sourcePath] = nil
			}
			if !merged.IsEquivalent(existing) {
				p.changes[t.NewPath] = merged
			}
		}
	}
	return append(conflicts, p.listBlockedPaths()...), nil
}

// listBlockedPaths returns the files of p.changes that would be a directory of another file, or below one.
func (p *commitPlan) listBlockedPaths() (blocked []string) {
	files, dirs := pathSet{}, pathSet{}
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(p.parentEntries)), maps.Keys(p.changes)) {
		if file, isChanged := p.changes[path]; isChanged && file == nil {
			continue
		}
		files[path] = true
		for dir, _ := statcache.Split(path); dir != "" && !dirs[dir]; dir, _ = statcache.Split(dir) {
			dirs[dir] = true
		}
	}
	for path, file := range p.changes {
		if dir, _ := statcache.Split(path); file != nil && (dirs[path] || files.containsPathOrAncestor(dir)) {
			blocked = append(blocked, path)
		}
	}
	return blocked
}

// isInSubmodule reports whether path or one of its ancestors is a submodule in entries.
func isInSubmodule(entries map[string]treeEntry, path string) bool {
	for ancestor := range statcache.Ancestors(path) {
		if entries[ancestor].mode == submoduleMode {
			return true
		}
	}
	return false
}

// writeTree writes the git tree of the commit to the user's repository, and returns its ID.
func (p *commitPlan) writeTree(ctx context.Context) (string, error) {
	// A filter may keep content outside git's objects, as LFS does, so it must also run on the real repository.
	isFiltered := p.shadow.findFiltered(ctx, slices.Collect(maps.Keys(p.converted)))
	filtered := maps.Clone(p.converted)
	maps.DeleteFunc(filtered, func(path string, file *patchapply.File) bool {
		result := p.changes[path]
		return result == nil || !isFiltered[path] && parseLFSPointer(result.Data) == "" || slices.Equal(result.Data, file.Data)
	})
	if err := p.converter.storeFiltered(ctx, p.parent, filtered); err != nil {
		return "", err
	}
	return p.converter.writeTree(ctx, p.parent, p.changes)
}

// listOmittedChanges returns the value of [BranchResult.OmittedChanges].
func (p *commitPlan) listOmittedChanges(ctx context.Context) (omitted []string, err error) {
	headEntries, uncommitted, err := p.listUncommittedEntries(ctx)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(uncommitted)) {
		versions := []treeEntry{headEntries[path], p.parentEntries[path], uncommitted[path]}
		isContained := versions[1] == versions[2]
		if !isContained && versions[0] != versions[1] { // a later commit may contain the change together with others
			if isContained, err = p.containsChange(ctx, path, versions); err != nil {
				return nil, err
			}
		}
		if !isContained {
			omitted = append(omitted, path)
		}
	}
	return omitted, nil
}

// containsChange reports whether versions[1] of path contains the change from versions[0] to versions[2].
func (p *commitPlan) containsChange(ctx context.Context, path string, versions []treeEntry) (bool, error) {
	files := make([]*patchapply.File, len(versions))
	for i, entry := range versions {
		found, err := p.converter.scratchGit.readEntries(ctx, map[string]treeEntry{path: entry}, []string{path})
		if err != nil {
			return false, err
		}
		files[i] = found[path]
	}
	merged, isClean, err := patchapply.MergeFiles(files[0], files[1], files[2], p.shadow.mergeText)
	return isClean && merged.IsEquivalent(files[1]), err
}

// listUncommittedEntries returns the entries of Provenance.Head, and the entries of Provenance.Tree, in
// stored form, that differ from them. A deleted file has the zero entry.
func (p *commitPlan) listUncommittedEntries(ctx context.Context) (headEntries, uncommitted map[string]treeEntry, err error) {
	head, tree := p.provenance.Head, p.provenance.Tree
	if tree == "" {
		return nil, nil, nil
	}
	treeEntries, err := p.shadow.git().listTreeEntries(ctx, tree, nil)
	if err != nil { // the snapshot was pruned
		return nil, nil, context.Cause(ctx)
	}
	if head != "" {
		if headEntries, err = newUserGit(p.shadow.Root).listTreeEntries(ctx, head, nil); err != nil {
			return nil, nil, err
		}
	}
	var written, deleted []string
	for path, entry := range treeEntries {
		if entry != headEntries[path] && !isInSubmodule(headEntries, path) {
			written = append(written, path)
		}
	}
	for path, entry := range headEntries {
		if treeEntries[path].id == "" && entry.mode != submoduleMode {
			deleted = append(deleted, path)
		}
	}
	if uncommitted, err = p.converter.convertSnapshotFiles(ctx, head, tree, written); err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(uncommitted, func(path string, entry treeEntry) bool { return entry == headEntries[path] })
	outsideSparseCheckout, err := p.converter.scratchGit.listSkippedFiles(ctx, deleted) // expanding a sparse index writes objects
	for _, path := range deleted {
		uncommitted[path] = treeEntry{}
	}
	for _, path := range outsideSparseCheckout {
		delete(uncommitted, path)
	}
	return headEntries, uncommitted, err
}

// readEntries returns the files at those of paths that are files in entries.
func (g gitRunner) readEntries(ctx context.Context, entries map[string]treeEntry, paths []string) (fileMap, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return entries[path].id == "" || entries[path].mode == submoduleMode })
	ids := make([]string, len(paths))
	for i, path := range paths {
		ids[i] = entries[path].id
	}
	blobs, err := g.readBlobs(ctx, ids)
	if err != nil {
		return nil, err
	}
	files := fileMap{}
	for _, path := range paths {
		entry := entries[path]
		data, exists := blobs[entry.id]
		if !exists {
			return nil, fmt.Errorf("the repository is missing the committed content of %s; fetch it, for example by checking out that file", path)
		}
		files[path] = &patchapply.File{Data: data, IsSymlink: entry.mode == symlinkMode, IsExecutable: entry.mode == executableMode}
	}
	return files, nil
}
