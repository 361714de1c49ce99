package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// newReadOnlyGit returns a runner for the checkout that writes only in scratchDir, which must be empty. It
// uses a copy of the index, because even git status and git diff rewrite it.
func (c *Checkout) newReadOnlyGit(ctx context.Context, scratchDir string) (gitRunner, error) {
	index := filepath.Join(scratchDir, "index")
	if err := copyFile(c.getIndexPath(), index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return gitRunner{}, err
	}
	g, err := disableLocalFilters(ctx, newUserGit(c.Root))
	return g.withEnv("GIT_INDEX_FILE="+index).withConfig("lfs.storage", filepath.Join(scratchDir, "lfs")), err // the LFS filter stores each file that it reads
}

// getIndexPath returns the path of the index that git would read. In a hook of git commit -a or git commit
// PATH, that is a temporary file next to the real index.
func (c *Checkout) getIndexPath() string {
	envPath := os.Getenv("GIT_INDEX_FILE")
	if dir, err := filepath.EvalSymlinks(filepath.Dir(envPath)); err == nil && dir == c.gitDir {
		return envPath
	}
	return filepath.Join(c.gitDir, "index")
}

// BuildReadOnlyEnv returns the environment variables with which a git command that reads the checkout writes only
// in scratchDir, fetches nothing, and runs no program that the repository configures. Diff drivers are the
// exception: the caller must disable them with flags.
func (c *Checkout) BuildReadOnlyEnv(ctx context.Context, scratchDir string) ([]string, error) {
	if c.gitDir == "" { // outside a repository, git diff compares arbitrary files
		return nil, fmt.Errorf("cannot run git: %s is not in a git repository", c.Root)
	}
	g, err := c.newReadOnlyGit(ctx, scratchDir)
	for _, key := range []string{"gpg.program", "gpg.openpgp.program", "gpg.x509.program", "gpg.ssh.program"} {
		g = g.withConfig(key, os.DevNull)
	}
	g = g.withConfig("log.showSignature", "false").withConfig("diff.submodule", "short").withConfig("status.submoduleSummary", "false").withConfig("color.ui", "false")
	gitVariables := slices.DeleteFunc(slices.Concat(g.env, g.buildConfigEnv()), func(variable string) bool { return !strings.HasPrefix(variable, "GIT_") })
	return append(gitVariables, "GIT_ALLOW_PROTOCOL=none"), err
}

// disableLocalFilters returns g with the filters of the repository's own configuration disabled. Filters
// are programs, which git runs even to compare a file.
func disableLocalFilters(ctx context.Context, g gitRunner) (gitRunner, error) {
	items, err := g.listRecords(ctx, "config", "-z", "--show-scope", "--name-only", "--get-regexp", `^filter\..+\.`)
	if isExitCode1(err) {
		return g, nil
	}
	for pair := range slices.Chunk(items, 2) {
		if scope, key := pair[0], pair[len(pair)-1]; scope == "local" || scope == "worktree" {
			driver := key[:strings.LastIndex(key, ".")]
			g = g.withConfig(driver+".clean", "").withConfig(driver+".smudge", "").withConfig(driver+".process", "").withConfig(driver+".required", "false")
		}
	}
	return g, err
}
