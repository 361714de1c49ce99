package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Fingerprint returns a hash of the file metadata of the checkout around dir. It excludes the files that
// git ignores, and those at or below the absolute paths in excludedPaths. It reads no file content and
// needs no shadow repository. If git is missing or rejects the repository, every file under dir is
// included.
func Fingerprint(ctx context.Context, dir string, excludedPaths []string) (string, error) {
	if IsHomeOrRoot(dir) {
		return "", fmt.Errorf("cannot fingerprint %s: expected a project directory, not the home or root directory", dir)
	}
	var files statcache.Listing
	c, err := Locate(ctx, dir)
	if err == nil {
		files, err = listFiles(ctx, c.Root, c.listContained(excludedPaths...), nil, func() ([]string, error) { return listUnignored(ctx, c.Root, c.gitDir != "") })
	}
	if err != nil {
		files, err = listWithoutGit(ctx, dir, (&Checkout{Root: dir}).listContained(excludedPaths...))
	}
	if err != nil {
		return "", err
	}
	time.Sleep(files.RacyWindow(time.Now())) // so that every change after the return alters the hash
	data, err := files.MarshalBinary()
	return fmt.Sprintf("%.16x", sha256.Sum256(data)), err
}

// listWithoutGit lists the files under root, except .git and excludedPaths. It skips unreadable
// directories, which a lane cannot read either.
func listWithoutGit(ctx context.Context, root string, excludedPaths []string) (statcache.Listing, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, walkErr error) error {
		switch {
		case walkErr != nil:
		case entry.Name() == ".git" || slices.Contains(excludedPaths, name):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			names = append(names, name)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return statcache.Stat(root, names)
}
