package worktree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"cli-bridge/runtime/worktree/internal/patchapply"
)

// ThreeWay is a patch that git apply --3way can merge in the user's repository.
type ThreeWay struct {
	Patch string
	// Unstaged lists the paths that must be passed to git add first.
	Unstaged []string
}

// PrepareThreeWay converts the patch text for git apply --3way. It returns nil if git cannot write conflict
// markers for conflicts. Git needs the base blob of each file, and uncommitted content exists only in the
// shadow repository, so such a file is rewritten as a change to its committed version.
func (s *Shadow) PrepareThreeWay(ctx context.Context, text string, conflicts []string) (*ThreeWay, error) {
	patch, err := patchapply.Parse(text)
	if err != nil || s.gitDir == "" || len(s.findFiltered(ctx, patch.Paths())) > 0 {
		return nil, err
	}
	g := newUserGit(s.Root)
	head, err := s.resolveCommit(ctx, "HEAD")
	committed, committedErr := g.readFiles(ctx, head, patch.Paths())
	bases, basesErr := s.git().readBlobs(ctx, patch.Blobs())
	inRepository, presentErr := g.readBlobs(ctx, patch.Blobs())
	unstaged, unstagedErr := g.listForPaths(ctx, patch.Paths(), "ls-files", "-z", "--modified", "--others")
	if err := errors.Join(err, committedErr, basesErr, presentErr, unstagedErr); err != nil {
		return nil, err
	}
	var merged strings.Builder
	for _, file := range patch {
		path := file.OldName
		if file.IsNew {
			path = file.NewName
		}
		current, err := os.ReadFile(filepath.Join(s.Root, path))
		isConflict := slices.Contains(conflicts, path) || slices.Contains(conflicts, file.NewName)
		isTextEdit := err == nil && len(file.TextFragments) > 0 && !file.IsDelete && !file.IsRename && !isBinary(current)
		if isMissing := errors.Is(err, fs.ErrNotExist); isConflict && !isTextEdit || isMissing && !file.IsNew || s.findRepositoryPrefix(path) != "" {
			return nil, nil
		}
		_, isPresent := inRepository[file.OldOIDPrefix]
		if base, isKnown := bases[file.OldOIDPrefix]; isKnown && !isPresent && !bytes.Equal(base, current) {
			if !isTextEdit {
				return nil, nil
			}
			if file, err = s.rebaseOnCommitted(file, base, current, committed); err != nil {
				return nil, err
			}
		}
		merged.WriteString(file.String())
	}
	return &ThreeWay{Patch: merged.String(), Unstaged: slices.Compact(unstaged)}, nil
}

// rebaseOnCommitted applies file to base, merges the result into current, and returns that as a change to
// the file's version in committed, or as a new file.
func (s *Shadow) rebaseOnCommitted(file *gitdiff.File, base, current []byte, committed map[string][]byte) (*gitdiff.File, error) {
	var patched bytes.Buffer
	if err := gitdiff.Apply(&patched, bytes.NewReader(base), file); err != nil {
		return nil, err
	}
	target, _, err := s.mergeTextWithFlags([]string{"--theirs"}, base, current, patched.Bytes())
	if err != nil {
		return nil, err
	}
	rebased, hunk := *file, &gitdiff.TextFragment{}
	old, isTracked := committed[file.OldName]
	rebased.OldOIDPrefix, rebased.NewOIDPrefix, rebased.TextFragments = s.hashBlob(old), s.hashBlob(target), []*gitdiff.TextFragment{hunk}
	if !isTracked {
		rebased.IsNew, rebased.OldName, rebased.OldOIDPrefix = true, "", strings.Repeat("0", len(rebased.NewOIDPrefix))
		rebased.OldMode, rebased.NewMode = 0, max(file.OldMode, file.NewMode)
	}
	for line := range strings.Lines(string(old)) {
		hunk.Lines = append(hunk.Lines, gitdiff.Line{Op: gitdiff.OpDelete, Line: line})
		hunk.OldLines++
		hunk.OldPosition = 1
	}
	for line := range strings.Lines(string(target)) {
		hunk.Lines = append(hunk.Lines, gitdiff.Line{Op: gitdiff.OpAdd, Line: line})
		hunk.NewLines++
		hunk.NewPosition = 1
	}
	return &rebased, nil
}
