package worktree

import (
	"context"
	"os/exec"
	"path/filepath"
)

// FileSetCache caches, by directory, the paths that a snapshot of the directory would contain.
type FileSetCache map[string]pathSet

// Has reports whether a snapshot of dir would contain path. It also returns true if path is outside dir, if
// dir is the home or root directory, or if git is not installed.
func (m FileSetCache) Has(ctx context.Context, dir, path string) (bool, error) {
	names, isCached := m[dir]
	if !isCached {
		var err error
		if names, err = listSnapshotPaths(ctx, dir); err != nil {
			return false, err
		}
		m[dir] = names
	}
	name, _ := filepath.Rel(dir, path)
	return names == nil || !filepath.IsLocal(name) || names[toGitPath(name)], nil
}

// listSnapshotPaths returns the paths that a snapshot of dir would contain, or nil if no snapshot is
// possible.
func listSnapshotPaths(ctx context.Context, dir string) (pathSet, error) {
	if program, _ := exec.LookPath("git"); program == "" || IsHomeOrRoot(dir) {
		return nil, nil
	}
	c, err := Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	files, err := listFiles(ctx, dir, nil, nil, func() ([]string, error) { return listUnignored(ctx, dir, c.gitDir != "") })
	names := make(pathSet, len(files))
	for _, file := range files {
		names[file.Path] = true
	}
	return names, err
}
