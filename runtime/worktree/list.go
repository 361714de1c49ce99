package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// listFiles returns the metadata of the files under root that listNames returns, except those at or below
// excludedPaths. The files of a submodule or nested repository are included as plain files. The entries of
// previous, an earlier result, are refreshed concurrently with listNames.
func listFiles(ctx context.Context, root string, excludedPaths []string, previous statcache.Listing, listNames func() ([]string, error)) (statcache.Listing, error) {
	var refreshed statcache.Listing
	var group errgroup.Group
	group.Go(func() (err error) {
		refreshed, err = previous.Refresh(root)
		return err
	})
	names, err := listNames()
	if err := errors.Join(err, group.Wait()); err != nil {
		return nil, err
	}
	var files statcache.Listing
	for len(names) > 0 { // one iteration for each level of nested repositories
		var unknownNames []string
		known, rest := make(statcache.Listing, 0, min(len(names), len(refreshed))), refreshed
		for _, name := range names {
			for len(rest) > 0 && rest[0].Path != name && rest[0].Path < name {
				rest = rest[1:]
			}
			switch {
			case slices.ContainsFunc(excludedPaths, func(dir string) bool { return statcache.IsWithin(dir, name) }):
			case len(rest) > 0 && rest[0].Path == name && rest[0].IsFile():
				known = append(known, rest[0])
			default:
				unknownNames = append(unknownNames, name)
			}
		}
		// Stat omits the names that are deleted or outside a sparse checkout.
		others, err := statcache.Stat(root, unknownNames)
		if err != nil {
			return nil, err
		}
		files = statcache.Join(statcache.Join(known, others.Filter(statcache.Entry.IsFile)), files)
		if names, err = listNestedRepositories(ctx, root, others.Dirs()); err != nil {
			return nil, err
		}
	}
	// A nested repository and the outer one may track the same file.
	return slices.CompactFunc(files, func(a, b statcache.Entry) bool { return a.Path == b.Path }), nil
}

// listNestedRepositories returns the sorted paths, relative to root, of the unignored files in those of
// dirs that are git repositories.
func listNestedRepositories(ctx context.Context, root string, dirs statcache.Listing) (paths []string, err error) {
	for _, entry := range dirs {
		dir := filepath.Join(root, entry.Path)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
			continue
		}
		names, err := listUnignored(ctx, dir, true)
		if err != nil {
			return nil, fmt.Errorf("cannot list the files of the nested repository %s: %w", dir, err)
		}
		for _, name := range names {
			paths = append(paths, path.Join(entry.Path, name))
		}
	}
	slices.Sort(paths)
	return paths, nil
}

// listUnignored returns the sorted paths under dir that belong in a snapshot.
func listUnignored(ctx context.Context, dir string, isRepository bool) ([]string, error) {
	names, err := listRepository(ctx, dir, isRepository, envFileExcludes, "--cached", "--exclude-standard")
	if err != nil || !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "/"+venvMarker) }) {
		return names, err
	}
	// An untracked virtualenv contains the checkout's path, so it is copied as a dependency even if no rule
	// ignores it.
	markers, err := listRepository(ctx, dir, isRepository, []string{"--", "*/" + venvMarker}, "--exclude-standard")
	virtualenvs := pathSet{}
	for _, marker := range markers {
		virtualenvs[path.Dir(marker)] = true
	}
	return slices.DeleteFunc(names, virtualenvs.containsPathOrAncestor), err
}

// listRepository returns the sorted output of git ls-files --others with flags and rules. It uses the
// user's git configuration, so all their ignore rules apply. A nested repository is listed as one path.
func listRepository(ctx context.Context, dir string, isRepository bool, rules []string, flags ...string) ([]string, error) {
	g := newUserGit(dir)
	if !isRepository {
		var remove func()
		var err error
		if g, remove, err = newTempRepoGit(dir, nil); err != nil {
			return nil, err
		}
		defer remove()
	}
	names, err := g.listRecords(ctx, slices.Concat([]string{"ls-files", "-z", "--others"}, flags, rules)...)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// newTempRepoGit returns a runner with dir as the work tree of an empty temporary repository, whose
// info/exclude is exclude. It reads the user's global configuration, and none in dir. remove deletes the
// repository.
func newTempRepoGit(dir string, exclude []byte) (g gitRunner, remove func(), err error) {
	gitDir, err := os.MkdirTemp("", "cli-bridge-git-")
	if err != nil {
		return g, nil, err
	}
	remove = func() { os.RemoveAll(gitDir) }
	for _, name := range []string{"objects", "refs", "info"} {
		err = errors.Join(err, os.Mkdir(filepath.Join(gitDir, name), 0o700))
	}
	err = errors.Join(err, os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "info", "exclude"), exclude, 0o600))
	if err != nil {
		remove()
		return g, nil, err
	}
	return newUserGit(dir).withEnv("GIT_DIR="+gitDir).withWorkTree(dir, filepath.Join(gitDir, "index")), remove, nil
}

// readExcludeRules returns the content of the repository's info/exclude.
func (c *Checkout) readExcludeRules() []byte {
	if c.commonDir == "" {
		return nil
	}
	rules, _ := os.ReadFile(filepath.Join(c.commonDir, "info", "exclude"))
	return rules
}

// findIgnored returns those of paths, relative to root, that the .gitignore files under root or the user's
// exclude rules for the checkout match.
func (c *Checkout) findIgnored(ctx context.Context, root string, paths []string) (pathSet, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	g, remove, err := newTempRepoGit(root, c.readExcludeRules())
	if err != nil {
		return nil, err
	}
	defer remove()
	if file, err := newUserGit(c.Root).run(ctx, "config", "--path", "core.excludesFile"); err == nil {
		g = g.withConfig("core.excludesFile", file)
	}
	return g.matchIgnoreRules(ctx, paths)
}

// matchIgnoreRules returns those of paths that an ignore rule matches, even if they are tracked.
func (g gitRunner) matchIgnoreRules(ctx context.Context, paths []string) (pathSet, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	queries := make([]string, len(paths))
	for i, path := range paths {
		queries[i] = "./" + path // git would parse a leading colon as pathspec magic
	}
	matches, err := g.withEnv("GIT_FLUSH=0").pipeRecords(ctx, queries, "check-ignore", "--no-index", "-z", "--stdin")
	if isExitCode1(err) {
		return nil, nil
	}
	ignored := pathSet{}
	for _, path := range matches {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, err
}
