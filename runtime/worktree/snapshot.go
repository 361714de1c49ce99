package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// SnapshotRevision returns a snapshot of the commit revision, with its files as git stores them. For a submodule
// that is checked out, it includes the files of the recorded commit.
func (s *Shadow) SnapshotRevision(ctx context.Context, revision string) (snapshot Snapshot, err error) {
	if s.gitDir == "" {
		return snapshot, fmt.Errorf("cannot resolve revision %q: %s is not in a git repository", revision, s.Root)
	}
	commit, err := s.resolveCommit(ctx, revision)
	if err != nil {
		return snapshot, err
	}
	if commit == "" {
		return snapshot, fmt.Errorf("cannot resolve revision %q: the repository in %s has no commit with that name", revision, s.Root)
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return snapshot, err
	}
	defer unlock()
	if err := os.RemoveAll(s.join(importMarkerName)); err != nil { // a partial clone may have fetched objects since the last import
		return snapshot, err
	}
	if _, err := s.importHistory(ctx, commit); err != nil {
		return snapshot, err
	}
	if snapshot.Provenance, err = s.readProvenance(ctx); err != nil {
		return snapshot, err
	}
	snapshot.Head, snapshot.Provenance.Base = commit, commit
	err = s.withTempIndex("", func(g gitRunner) error {
		files, err := s.readCommit(ctx, g, commit, "")
		if err != nil {
			return err
		}
		if err := s.limits.check(revision, files); err != nil {
			return err
		}
		snapshot.Tree, err = g.run(ctx, "write-tree")
		return err
	})
	if err != nil {
		return snapshot, err
	}
	snapshot.Commit, err = s.commitTree(ctx, snapshot.Tree, commit)
	return snapshot, err
}

// readCommit adds the files of commit to the index of g, under prefix, and returns their paths and sizes.
func (s *Shadow) readCommit(ctx context.Context, g gitRunner, commit, prefix string) (files statcache.Listing, err error) {
	missingFilesErr := fmt.Errorf("the clone in %s is partial or out of date, and is missing files of commit %.12s; fetch them, for example by checking out that commit",
		filepath.Join(s.Root, prefix), commit)
	entries, err := g.listRecords(ctx, "ls-tree", "-r", "-z", "--long", commit)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", missingFilesErr, err)
	}
	var lines []string
	for _, entry := range entries {
		header, name, _ := strings.Cut(entry, "\t")
		file := statcache.Entry{Path: prefix + name}
		var mode, kind, id string
		_, parseErr := fmt.Sscan(header, &mode, &kind, &id, &file.Size)
		if kind == "commit" {
			inner, err := s.readSubmodule(ctx, g, id, file.Path)
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
			continue
		}
		if parseErr != nil { // git prints no size for a missing blob
			return nil, missingFilesErr
		}
		files, lines = append(files, file), append(lines, mode+" "+id+"\t"+file.Path)
	}
	_, err = g.pipeRecords(ctx, lines, "update-index", "-z", "--index-info")
	return files, err
}

// readSubmodule is readCommit for the submodule at path. It returns no files if the submodule is not
// checked out.
func (s *Shadow) readSubmodule(ctx context.Context, g gitRunner, commit, path string) (statcache.Listing, error) {
	if found, err := statcache.Stat(s.Root, []string{path + "/.git"}); len(found) == 0 {
		return nil, err
	}
	submodule, err := Locate(ctx, filepath.Join(s.Root, path))
	if err != nil {
		return nil, err
	}
	if _, err := s.importObjects(ctx, submodule); err != nil {
		return nil, err
	}
	return s.readCommit(ctx, g, commit, path+"/")
}

// Snapshot returns State as a snapshot, from which copies of the tree can be acquired.
func (t *Tree) Snapshot(ctx context.Context) (Snapshot, error) {
	tree, outputs := splitState(t.State)
	commit, err := t.shadow.commitTree(ctx, tree, t.origin.Commit)
	snapshot := t.origin
	snapshot.Tree, snapshot.Commit, snapshot.Outputs, snapshot.Provenance = tree, commit, outputs, t.Provenance()
	return snapshot, err
}

// HidePaths returns snapshot without its history and without the files that match patterns. A pattern is a path
// or a glob relative to the run's directory, and must match at least one file.
func (s *Shadow) HidePaths(ctx context.Context, snapshot Snapshot, patterns []string) (hidden Snapshot, err error) {
	if len(patterns) == 0 {
		return snapshot, nil
	}
	paths, err := s.git().listTreePaths(ctx, snapshot.Tree)
	if err != nil {
		return hidden, err
	}
	hidden.Hidden, hidden.Provenance = slices.Clone(snapshot.Hidden), snapshot.Provenance
	for _, input := range patterns {
		glob, err := s.resolveGlob(input, paths)
		if err != nil {
			return Snapshot{}, err
		}
		hidden.Hidden = append(hidden.Hidden, glob)
	}
	if hidden.Tree, err = s.filterTree(ctx, snapshot.Tree, hidden.isHidden); err != nil {
		return hidden, err
	}
	if snapshot.Outputs != "" {
		if hidden.Outputs, err = s.filterTree(ctx, snapshot.Outputs, hidden.isHidden); err != nil {
			return hidden, err
		}
	}
	hidden.Commit, err = s.commitTree(ctx, hidden.Tree, "")
	return hidden, err
}

// resolveGlob converts input to a glob relative to the root that matches one of paths. It first tries input
// as a literal path, because names such as app/[id] are common.
func (s *Shadow) resolveGlob(input string, paths []string) (string, error) {
	literal, err := s.resolveFromRoot(input)
	if err != nil {
		return "", err
	}
	pattern := filepath.ToSlash(filepath.Join(escapeGlob(filepath.ToSlash(s.Prefix)), input))
	for _, glob := range []string{escapeGlob(filepath.ToSlash(literal)), pattern} {
		if slices.ContainsFunc(paths, Snapshot{Hidden: []string{glob}}.isHidden) {
			return glob, nil
		}
	}
	return "", fmt.Errorf("cannot hide %q: the pattern matches no file in the worktree", input)
}

// escapeGlob returns a glob that matches only path, in doublestar and in git.
func escapeGlob(path string) string {
	var glob strings.Builder
	for _, char := range []byte(path) {
		if strings.IndexByte(`\*?[]{} `, char) >= 0 {
			glob.WriteByte('\\')
		}
		glob.WriteByte(char)
	}
	return glob.String()
}

// isHidden reports whether path or one of its ancestors matches a glob in s.Hidden.
func (s Snapshot) isHidden(path string) bool {
	for _, glob := range s.Hidden {
		for ancestor := range statcache.Ancestors(path) {
			if doublestar.MatchUnvalidated(glob, ancestor) {
				return true
			}
		}
	}
	return false
}

// filterTree returns the ID of the git tree that is tree without the paths for which shouldRemove is true.
func (s *Shadow) filterTree(ctx context.Context, tree string, shouldRemove func(string) bool) (filteredTree string, err error) {
	paths, err := s.git().listTreePaths(ctx, tree)
	if err != nil {
		return "", err
	}
	err = s.withTempIndex("", func(g gitRunner) error {
		if _, err := g.run(ctx, "read-tree", tree); err != nil {
			return err
		}
		filteredTree, err = g.writeTree(ctx, slices.DeleteFunc(paths, func(path string) bool { return !shouldRemove(path) }), nil)
		return err
	})
	return filteredTree, err
}
