package worktree

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
)

// WriteChanges writes to w the patch from base (by default HEAD) to the checkout's files, including untracked
// ones, or to the index if staged is set. A base such as main...HEAD is a commit range. Git uses a copy of
// the index, and writes new objects to scratchDir, which must be empty. The result lists the untracked
// files that were omitted because their names indicate secrets.
func (c *Checkout) WriteChanges(ctx context.Context, base string, staged bool, scratchDir, stateDir string, w io.Writer) (omittedSecrets []string, err error) {
	if c.gitDir == "" {
		return nil, fmt.Errorf("cannot compute a diff: %s is not in a git repository; pass a patch instead", c.Root)
	}
	g, err := c.newReadOnlyGit(ctx, scratchDir)
	if err != nil {
		return nil, err
	}
	g = g.withScratchObjects(scratchDir, filepath.Join(c.commonDir, "objects"))

	// Each flag overrides a git setting that could alter the patch.
	args := []string{
		"diff", "--binary", "--full-index", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative",
		"--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--submodule=short",
	}
	if staged {
		if unmerged, _ := g.listRecords(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=U", "HEAD"); len(unmerged) > 0 {
			return nil, fmt.Errorf("cannot diff the staged changes: %s has a merge conflict; resolve it, or include the unstaged changes", unmerged[0])
		}
	}
	revisionArgs := []string{"--end-of-options", base}
	if base == "" {
		revisionArgs = nil
	}
	isRange := strings.Contains(base, "..")
	if !isRange {
		revisionArgs = append([]string{"--cached"}, revisionArgs...)
		if !staged {
			if omittedSecrets, err = c.stageAll(ctx, g, stateDir); err != nil {
				return nil, err
			}
		}
	}
	// A change to .gitattributes could mark text files as binary, which would hide them from a review.
	if changed, _ := g.run(ctx, slices.Concat([]string{"diff", "--name-only", "--no-renames"}, revisionArgs, []string{"--", ":(top,glob,icase)**/.gitattributes"})...); changed != "" {
		if !isRange {
			if revisionArgs, err = resolveDiffTrees(ctx, g, base); err != nil {
				return nil, err
			}
		}
		g = g.withEnv("GIT_DIR="+c.gitDir).withWorkTree(scratchDir, filepath.Join(scratchDir, "no-index")) // an empty work tree has no attributes
	}
	err = g.withConfig("core.quotePath", "false").stream(ctx, nil, w, slices.Concat(args, revisionArgs, []string{"--"})...)
	if err != nil && strings.Contains(err.Error(), "promisor") {
		return nil, fmt.Errorf("cannot compute a diff: the partial clone is missing required objects; run git diff once to fetch them: %w", err)
	}
	return omittedSecrets, err
}

// resolveDiffTrees returns the arguments for a diff from base to the index as two tree objects, so that the
// diff needs no index.
func resolveDiffTrees(ctx context.Context, g gitRunner, base string) ([]string, error) {
	staged, err := g.run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return nil, err
	}
	if base == "" {
		base, err = g.run(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	}
	if isExitCode1(err) { // there is no commit yet
		base, err = g.run(ctx, "mktree")
	}
	return []string{"--end-of-options", base, staged}, err
}

// stageAll is equivalent to git add -A, which is avoided because it runs git status in each submodule. It
// skips and returns the untracked files whose names indicate secrets.
func (c *Checkout) stageAll(ctx context.Context, g gitRunner, stateDir string) (omittedSecrets []string, err error) {
	entries, err := g.listRecords(ctx, "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if tag, name, _ := strings.Cut(entry, " "); tag == "?" && isSecretFile(name) {
			omittedSecrets = append(omittedSecrets, name)
		} else {
			paths = append(paths, name)
		}
	}
	var removed, present []string
	for _, name := range slices.Compact(paths) {
		fullPath := filepath.Join(c.Root, name)
		parent, _ := filepath.EvalSymlinks(filepath.Dir(fullPath))
		switch _, err := os.Lstat(fullPath); {
		case err != nil || parent != filepath.Dir(fullPath):
			removed = append(removed, name)
		case !strings.HasSuffix(name, "/") && !fsutil.Contains(stateDir, fullPath):
			present = append(present, name)
		}
	}
	if err := g.updateIndex(ctx, removed, "--force-remove"); err != nil {
		return nil, err
	}
	return omittedSecrets, g.withConfig("core.safecrlf", "false").updateIndex(ctx, present, "--add", "--remove", "--replace")
}
