package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// ErrBranchExists is wrapped by the error for a branch name that is in use.
var ErrBranchExists = errors.New("a branch with that name already exists")

// BranchOptions configure the commit of a patch to a new branch.
type BranchOptions struct {
	// Name is the branch's name, without refs/heads/. CheckBranch does not use Message.
	Name, Message string
	Provenance    Provenance
}

// BranchResult is the outcome of committing a patch. Its paths are sorted and relative to the checkout's
// root. All lists are empty if Parent already contains the whole patch.
type BranchResult struct {
	// Commit is "" if no branch was created. Parent is "" in a repository without commits.
	Commit, Parent string
	// Files lists the paths that the commit changes or, if there are conflicts, every path of the patch.
	Files []string
	// Conflicts lists the paths that do not merge into Parent, except UncommittedDependencies.
	Conflicts []string
	// UncommittedDependencies lists the paths at which the patch changes an untracked file or uncommitted lines.
	UncommittedDependencies []string
	// OmittedChanges lists the files whose uncommitted changes were in the patch's base, but are not in Parent.
	// It is empty if Provenance.Tree is unknown or was pruned.
	OmittedChanges []string
}

func (r BranchResult) hasConflicts() bool { return len(r.Conflicts)+len(r.UncommittedDependencies) > 0 }

// CommitToBranch commits the changes of patch, and none of the user's uncommitted work, to a new branch of
// the user's repository. It uses their identity, signing settings and clean filters, and runs no hooks. It
// changes neither the working files, the index, HEAD, nor an existing ref.
//
// The parent is HEAD if that descends from Provenance.Head and the patch merges there, and otherwise
// Provenance.Head. On a branch other than Provenance.Branch, Provenance.Head is tried first. If it is "", the parent is HEAD.
func (s *Shadow) CommitToBranch(ctx context.Context, patch string, options BranchOptions) (BranchResult, error) {
	if strings.TrimSpace(options.Message) == "" {
		return BranchResult{}, fmt.Errorf("cannot create branch %q: the commit message is empty", options.Name)
	}
	return s.planBranch(ctx, patch, options, func(plan *commitPlan) (string, error) {
		tree, err := plan.writeTree(ctx)
		if err != nil {
			return "", err
		}
		return s.createBranch(ctx, tree, plan.parent, options)
	})
}

// CheckBranch performs the checks of CommitToBranch, and writes nothing to the user's repository. The commit
// is possible if Files is not empty, and Conflicts and UncommittedDependencies are.
func (s *Shadow) CheckBranch(ctx context.Context, patch string, options BranchOptions) (BranchResult, error) {
	return s.planBranch(ctx, patch, options, func(*commitPlan) (string, error) { return "", nil })
}

// planBranch checks options, and merges the patch text into a parent. If that changes files without a
// conflict, it calls commit, which returns the value for BranchResult.Commit.
func (s *Shadow) planBranch(ctx context.Context, text string, options BranchOptions, commit func(*commitPlan) (string, error)) (result BranchResult, err error) {
	defer func() {
		if err != nil {
			result, err = BranchResult{}, fmt.Errorf("cannot create branch %q: %w", options.Name, err)
		}
	}()
	if s.gitDir == "" {
		return result, fmt.Errorf("%s is not in a git repository; apply the patch to the files instead", s.Root)
	}
	patch, err := parseSafePatch(text)
	if err != nil {
		return result, err
	}
	if err := s.checkBranchName(ctx, options.Name); err != nil {
		return result, err
	}
	if err := s.checkIdentity(ctx); err != nil {
		return result, err
	}
	parents, err := s.listParentCandidates(ctx, options.Provenance)
	if err != nil {
		return result, err
	}
	unlock, err := s.lock(ctx) // creates the repository, in which merges run
	if err != nil {
		return result, err
	}
	unlock() // signing may wait for a passphrase, which must not block other runs
	scratchDir, err := s.createScratchDir()
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratchDir)
	converter, err := s.newFormConverter(ctx, scratchDir)
	if err != nil {
		return result, err
	}
	var plan *commitPlan
	for _, parent := range parents {
		plan = &commitPlan{shadow: s, converter: converter, provenance: options.Provenance, parent: parent}
		if result, err = plan.mergePatch(ctx, patch); err != nil || !result.hasConflicts() {
			break
		}
	}
	if err != nil || result.hasConflicts() || len(result.Files) == 0 {
		return result, err
	}
	if result.OmittedChanges, err = plan.listOmittedChanges(ctx); err != nil {
		return result, err
	}
	result.Commit, err = commit(plan)
	return result, err
}

// checkBranchName returns an error unless name is valid for a new branch.
func (c *Checkout) checkBranchName(ctx context.Context, name string) error {
	g, ref := newUserGit(c.Root), "refs/heads/"+name
	_, err := g.run(ctx, "check-ref-format", ref)
	if isExitCode1(err) || strings.HasPrefix(name, "-") || strings.ContainsRune(name, 0) || name == "HEAD" || name == "@" {
		return errors.New("the name is not a valid branch name; see git help check-ref-format")
	} else if err != nil {
		return err
	}
	branches, err := g.run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads")
	if err != nil {
		return err
	}
	// A work tree may be on a branch that has no commit yet. Creating that branch would change its HEAD.
	existing := strings.Split(branches, "\n")
	workTrees, err := g.run(ctx, "worktree", "list", "--porcelain")
	for line := range strings.SplitSeq(workTrees, "\n") {
		if checkedOut, isBranch := strings.CutPrefix(line, "branch "); isBranch {
			existing = append(existing, checkedOut)
		}
	}
	for _, other := range existing {
		switch {
		case other == ref:
			return fmt.Errorf("%w; choose another name", ErrBranchExists)
		case other != "" && (statcache.IsWithin(other, ref) || statcache.IsWithin(ref, other)):
			return fmt.Errorf("the name conflicts with the existing branch %q; choose another name", strings.TrimPrefix(other, "refs/heads/"))
		}
	}
	return err
}

// newCommitterGit returns a runner that uses the identity in the user's configuration or environment, and
// never one that git derives from the host name.
func (c *Checkout) newCommitterGit() gitRunner {
	g := newUserGit(c.Root).withConfig("user.useConfigOnly", "true")
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "GIT_AUTHOR_") || strings.HasPrefix(variable, "GIT_COMMITTER_") {
			g = g.withEnv(variable)
		}
	}
	return g
}

func (c *Checkout) checkIdentity(ctx context.Context) error {
	for _, variable := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		_, err := c.newCommitterGit().run(ctx, "var", variable)
		if errors.As(err, new(*gitError)) {
			return errors.New("no git identity is configured; set user.name and user.email with git config")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// listParentCandidates returns the commits on which to try a patch that was created at provenance, in
// order of preference. "" means a commit without a parent.
func (c *Checkout) listParentCandidates(ctx context.Context, provenance Provenance) ([]string, error) {
	current, err := c.readProvenance(ctx)
	head, originalHead := current.Head, provenance.Head
	if err != nil || originalHead == "" || originalHead == head {
		return []string{head}, err
	}
	original, err := c.resolveCommit(ctx, originalHead)
	switch {
	case err != nil:
		return nil, err
	case original == "":
		return nil, fmt.Errorf("the patch was created on commit %.12s, which is not in the repository in %s; fetch that commit, or apply the patch to the files instead", originalHead, c.Root)
	case head == "" || !c.isAncestor(ctx, original, head):
		return []string{original}, nil
	case current.Branch != provenance.Branch: // the commits of another branch are included only if the patch needs them
		return []string{original, head}, nil
	}
	return []string{head, original}, nil
}

// ContainsCommit reports whether HEAD descends from commit, or from a commit with the same changes, as after a rebase or a squash merge.
func (c *Checkout) ContainsCommit(ctx context.Context, commit string) bool {
	if c.isAncestor(ctx, commit, "HEAD") {
		return true
	}
	line, err := newUserGit(c.Root).run(ctx, "cherry", "HEAD", commit, commit+"^")
	return err == nil && strings.HasPrefix(line, "-")
}

// createBranch commits tree on parent, which may be "", and creates the branch at that commit.
func (c *Checkout) createBranch(ctx context.Context, tree, parent string, options BranchOptions) (commit string, err error) {
	g, args := c.newCommitterGit(), []string{"commit-tree", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	mustSign, err := g.run(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign") // commit-tree ignores this setting
	if err != nil {
		return "", err
	}
	if mustSign == "true" {
		args = append(args, "--gpg-sign")
	}
	var output strings.Builder
	if err := g.stream(ctx, strings.NewReader(strings.TrimSpace(options.Message)+"\n"), &output, args...); err != nil {
		return "", err
	}
	commit = strings.TrimSpace(output.String())
	// The empty old value makes git fail if another process has created the branch since the check.
	_, err = g.run(ctx, "update-ref", "--no-deref", "-m", "branch: Created by cli-bridge", "refs/heads/"+options.Name, commit, "")
	if err == nil {
		return commit, nil
	}
	if nameErr := c.checkBranchName(ctx, options.Name); nameErr != nil {
		return "", nameErr
	}
	return "", err
}
