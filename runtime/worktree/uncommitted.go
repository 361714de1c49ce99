package worktree

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/patchapply"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// repository is the checkout's own repository, a submodule, or a nested repository.
type repository struct {
	checkout *Checkout
	prefix   string // its directory, relative to the outer checkout's root, with a trailing slash
	commit   string // the commit against which changes count as uncommitted; "" if there is none
	// objects is a runner for a repository that contains commit.
	objects gitRunner
}

// findDiscarded returns the sorted paths at which a patch would discard uncommitted work: edits that delete
// a file with uncommitted content or revert its changes, and created files that the user had deleted.
func (s *Shadow) findDiscarded(ctx context.Context, edits []patchapply.Edit, created []string, provenance Provenance) (discarded []string, err error) {
	if provenance.IsRewound && provenance.Base == "" {
		deleted, _ := s.git().readFiles(ctx, provenance.Head, created) // fails if the shadow repository was pruned
		for path := range deleted {
			if _, err := os.Lstat(filepath.Join(s.Root, path)); err != nil {
				discarded = append(discarded, path)
			}
		}
	}
	editsByPrefix := map[string][]patchapply.Edit{}
	for _, edit := range edits {
		prefix := s.findRepositoryPrefix(edit.Path)
		edit.Path = strings.TrimPrefix(edit.Path, prefix)
		editsByPrefix[prefix] = append(editsByPrefix[prefix], edit)
	}
	for prefix, edits := range editsByPrefix {
		repo, err := s.openRepository(ctx, prefix, provenance)
		if err != nil {
			return nil, err
		}
		if repo.checkout.gitDir == "" { // without a repository, no change counts as uncommitted
			continue
		}
		paths, err := s.findDiscardedIn(ctx, repo, edits, provenance.IsRewound)
		if err != nil {
			return nil, err
		}
		discarded = append(discarded, paths...)
	}
	slices.Sort(discarded)
	return slices.Compact(discarded), nil
}

// findRepositoryPrefix returns the directory, with a trailing slash, of the innermost nested repository
// that contains path, or "" if there is none.
func (c *Checkout) findRepositoryPrefix(path string) string {
	for dir, _ := statcache.Split(path); dir != ""; dir, _ = statcache.Split(dir) {
		if _, err := os.Lstat(filepath.Join(c.Root, dir, ".git")); err == nil {
			return dir + "/"
		}
	}
	return ""
}

// openRepository returns the repository at prefix. The checkout's own is compared with the commit in
// provenance if the shadow repository has it; all others with their HEAD.
func (s *Shadow) openRepository(ctx context.Context, prefix string, provenance Provenance) (repo repository, err error) {
	repo = repository{checkout: s.Checkout, prefix: prefix, commit: cmp.Or(provenance.Base, provenance.Head), objects: s.git()}
	if prefix != "" {
		if repo.checkout, err = Locate(ctx, filepath.Join(s.Root, prefix)); err != nil {
			return repo, err
		}
	} else if repo.commit != "" {
		if _, err := s.git().run(ctx, "cat-file", "-e", repo.commit); err == nil {
			return repo, nil
		}
	}
	repo.objects = newUserGit(repo.checkout.Root)
	repo.commit, err = repo.checkout.resolveCommit(ctx, "HEAD")
	return repo, err
}

// findDiscardedIn is findDiscarded for the edits in one repository, whose paths are relative to it.
func (s *Shadow) findDiscardedIn(ctx context.Context, repo repository, edits []patchapply.Edit, isRewound bool) (discarded []string, err error) {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	committedFiles, err := repo.objects.readFiles(ctx, repo.commit, paths)
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		committed, isTracked := committedFiles[edit.Path]
		mayRevertMode := isRewound && edit.New != nil && edit.New.IsExecutable != edit.Old.IsExecutable
		keepsData := edit.New != nil && bytes.Equal(edit.New.Data, edit.Old.Data)
		wasCommitted := isTracked && isWorkingForm(edit.Old.Data, committed)
		if (keepsData || wasCommitted) && !mayRevertMode {
			continue
		}
		isDiscarded := edit.New == nil || isRewound && losesUncommittedChange(edit, committed)
		if isTracked && !isDiscarded {
			if isDiscarded, err = s.isReverted(edit, committed); err != nil {
				return nil, err
			}
		}
		if isDiscarded {
			isDiscarded = !repo.isCleanAfterFilter(ctx, edit.Path)
		} else { // a reset to an older commit also discards the changes
			isDiscarded = repo.hasInHistory(ctx, edit.Path, edit.New.Data)
		}
		if isDiscarded {
			discarded = append(discarded, repo.prefix+edit.Path)
		}
	}
	return discarded, nil
}

// isReverted reports whether edit reverts every difference between committed and edit.Old. It may also make
// other changes.
func (s *Shadow) isReverted(edit patchapply.Edit, committed []byte) (bool, error) {
	if isWorkingForm(edit.New.Data, committed) {
		return true, nil
	}
	edited := convertToLF(edit.New.Data)
	merged, isClean, err := s.mergeText(convertToLF(edit.Old.Data), edited, convertToLF(committed))
	return isClean && bytes.Equal(merged, edited), err
}

// hasInHistory reports whether some commit has data at path.
func (r repository) hasInHistory(ctx context.Context, path string, data []byte) bool {
	if r.commit == "" || len(data) == 0 {
		return false
	}
	g, id := newUserGit(r.checkout.Root), r.checkout.hashBlob(data)
	if _, err := g.run(ctx, "cat-file", "-e", id); err != nil { // avoids the history walk
		return false
	}
	commit, _ := g.withLiteralPaths().run(ctx, "log", "--all", "--max-count=1", "--format=%H", "--no-patch", "--no-show-signature", "--no-renames", "--find-object="+id, "--", path)
	return commit != ""
}

// isCleanAfterFilter reports whether the file at path differs from its committed version only by a filter,
// such as git-crypt. It runs no filter, and relies on the size and timestamps in git's index.
func (r repository) isCleanAfterFilter(ctx context.Context, path string) bool {
	if r.commit == "" || !r.checkout.findFiltered(ctx, []string{path})[path] {
		return false
	}
	scratchDir, err := os.MkdirTemp("", "cli-bridge-git-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratchDir)
	g, err := r.checkout.newReadOnlyGit(ctx, scratchDir)
	if err != nil {
		return false
	}
	_, untrackedErr := g.run(ctx, "cat-file", "-e", r.commit+":"+path)
	_, changedErr := g.withLiteralPaths().run(ctx, "diff-index", "--quiet", r.commit, "--", path)
	return untrackedErr == nil && changedErr == nil
}
