package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Provenance is the checkout's HEAD at the time that a worktree copied it. It is stored as CBOR, so its
// field names must not change.
type Provenance struct {
	Head   string `cbor:",omitempty"`
	Branch string `cbor:",omitempty"` // "" for a detached HEAD
	// Base is the commit that was copied instead of the checkout's files, or "".
	Base string `cbor:",omitempty"`
	// IsRewound is true if git was used in the tree to return to a commit before the user's uncommitted
	// changes.
	IsRewound bool `cbor:",omitempty"`
	// Tree is the ID of the git tree, in the shadow repository, of the checkout's files including uncommitted
	// changes. It is "" if Base is set, and in data of earlier releases.
	Tree string `cbor:",omitempty"`
}

// readProvenance returns the checkout's current HEAD and branch, or the zero value if it has no commit.
func (c *Checkout) readProvenance(ctx context.Context) (current Provenance, err error) {
	if current.Head, err = c.resolveCommit(ctx, "HEAD"); err != nil || current.Head == "" {
		return current, err
	}
	ref, err := newUserGit(c.Root).run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if isExitCode1(err) {
		return current, nil
	}
	current.Branch = strings.TrimPrefix(ref, "refs/heads/")
	return current, err
}

// describeMismatch returns a message if the checkout is not on the repository and branch of original, and
// otherwise "".
func (s *Shadow) describeMismatch(ctx context.Context, original Provenance) (string, error) {
	if original.Head == "" {
		return "", nil
	}
	current, err := s.readProvenance(ctx)
	switch {
	case err != nil:
		return "", err
	case current.Head != "" && current.Head == original.Base:
		return "", nil
	case current.Head != original.Head && !s.sharesHistory(ctx, original.Head, current.Head):
		return fmt.Sprintf("the patch was created in a different repository from the one now in %s", s.Root), nil
	case current.Branch != original.Branch, current.Branch == "" && !s.isAncestor(ctx, original.Head, current.Head):
		return fmt.Sprintf("the patch was created on %s, but the checkout is now on %s", original.formatDescription(), current.formatDescription()), nil
	}
	return "", nil
}

func (p Provenance) formatDescription() string {
	if p.Branch == "" {
		return fmt.Sprintf("detached commit %.12s", p.Head)
	}
	return "branch " + p.Branch
}

func (c *Checkout) isAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := newUserGit(c.Root).run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// sharesHistory reports whether the checkout, now at head, is the same repository that was at earlierHead.
func (s *Shadow) sharesHistory(ctx context.Context, earlierHead, head string) bool {
	if head == "" {
		return false
	}
	if found, _ := s.resolveCommit(ctx, earlierHead); found != "" {
		return true
	}
	// A history rewrite followed by git gc, or a new clone, may have removed the commit. Compare the root
	// commits.
	earlierRoots, _ := s.git().run(ctx, "rev-list", "--max-parents=0", earlierHead)
	roots, _ := newUserGit(s.Root).run(ctx, "rev-list", "--max-parents=0", head)
	return slices.ContainsFunc(strings.Fields(earlierRoots), func(root string) bool { return strings.Contains(roots, root) })
}
