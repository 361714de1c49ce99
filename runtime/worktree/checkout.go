// Package worktree creates private copies of a checkout, and diffs of them.
//
// Snapshots are stored in a shadow repository in the state directory. The user's repository
// is only read, except by [Shadow.CommitToBranch], and a directory that is not a repository
// works too. Only [Shadow.Apply], [Shadow.Undo] and [Shadow.UndoPatch] write to the checkout.
//
// A lane may write anything under a tree's Root. A tree's metadata is therefore stored outside
// Root, git never runs with the tree's own .git, and no symlink in the tree is followed.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Checkout is the user's directory that a worktree copies.
type Checkout struct {
	Root   string
	Prefix string // the run's directory, relative to Root

	// These are empty if Root is not in a git repository.
	gitDir, commonDir string
	objectFormat      string
}

// Locate returns the checkout that contains dir, which must be a path without symlinks. Outside a
// repository, the checkout is dir itself.
func Locate(ctx context.Context, dir string) (*Checkout, error) {
	nonRepository := &Checkout{Root: dir}
	g := newUserGit(dir)
	out, err := g.run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix")
	var gitErr *gitError
	if errors.As(err, &gitErr) && strings.Contains(gitErr.stderr, "not a git repository (or any") {
		return nonRepository, nil
	} else if err != nil {
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 5 {
		return nil, fmt.Errorf("cannot parse the output of git rev-parse in %q; worktrees require git 2.32 or later, and a path without newlines", dir)
	}
	c := &Checkout{Root: filepath.FromSlash(lines[0]), gitDir: filepath.FromSlash(lines[1]), commonDir: filepath.FromSlash(lines[2]), objectFormat: lines[3]}
	// Use the prefix that git reports, because dir may differ from it in letter case.
	c.Prefix = filepath.FromSlash(strings.TrimSuffix(lines[4], "/"))
	if c.Prefix == "" {
		root, _ := os.Stat(c.Root)
		if dirInfo, _ := os.Stat(dir); !os.SameFile(root, dirInfo) { // core.worktree points to another directory
			return nonRepository, nil
		}
		return c, nil
	}
	// dir is not part of a dotfiles repository in the home directory, or of a repository that ignores it.
	_, err = g.run(ctx, "check-ignore", "--quiet", ".")
	switch {
	case err == nil || IsHomeOrRoot(c.Root):
		return nonRepository, nil
	case isExitCode1(err):
		return c, nil
	}
	return nil, err
}

// IsHomeOrRoot reports whether dir is the home or the root directory. An MCP host starts its servers there
// when it has no project.
func IsHomeOrRoot(dir string) bool {
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	return dir == home || dir == filepath.Dir(dir)
}

// ProtectedDirs returns the root and the git directories of the checkout around dir. It does not run git,
// because it is called for every lane call.
func ProtectedDirs(dir string) []string {
	for root := dir; !IsHomeOrRoot(root); root = filepath.Dir(root) {
		info, err := os.Stat(filepath.Join(root, ".git"))
		switch {
		case err != nil:
		case info.IsDir():
			return []string{root, filepath.Join(root, ".git")} // .git may be a symlink
		default:
			gitDir := readPathFile(filepath.Join(root, ".git"), "gitdir: ")
			return []string{root, gitDir, readPathFile(filepath.Join(gitDir, "commondir"), "")}
		}
	}
	if IsHomeOrRoot(dir) {
		return nil
	}
	return []string{dir}
}

// readPathFile returns the absolute path that follows label in file, such as a .git or commondir file. If
// file does not exist, it returns the directory of file.
func readPathFile(file, label string) string {
	data, _ := os.ReadFile(file)
	path := strings.TrimPrefix(strings.TrimSpace(string(data)), label)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// resolveCommit returns the ID of the commit revision, or "" if there is none.
func (c *Checkout) resolveCommit(ctx context.Context, revision string) (string, error) {
	if c.gitDir == "" {
		return "", nil
	}
	commit, err := newUserGit(c.Root).run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	if isExitCode1(err) {
		return "", nil
	}
	return commit, err
}

// envFileExcludes are the ls-files flags that exclude untracked .env files, which usually contain secrets.
var envFileExcludes = []string{
	"--exclude=.env", "--exclude=.env.*", "--exclude=!.env.example", "--exclude=!.env.sample", "--exclude=!.env.template",
}

// toGitPath converts a clean relative path to forward slashes, and "." to "".
func toGitPath(path string) string {
	if path == "." {
		return ""
	}
	return filepath.ToSlash(path)
}

// listContained returns those of the absolute paths that are below Root, relative to it.
func (c *Checkout) listContained(paths ...string) (found []string) {
	for _, path := range paths {
		if real, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(real, filepath.Base(path))
		}
		if relative, err := filepath.Rel(c.Root, path); err == nil && relative != "." && filepath.IsLocal(relative) {
			found = append(found, toGitPath(relative))
		}
	}
	return found
}

// resolveFromRoot converts input, a path relative to the run's directory, to a path relative to the root.
// It fails if the result is outside the root.
func (c *Checkout) resolveFromRoot(input string) (string, error) {
	path := filepath.Join(c.Prefix, input)
	if filepath.IsAbs(input) || !filepath.IsLocal(path) {
		return "", fmt.Errorf("path %q is not inside the worktree; use a relative path", input)
	}
	return path, nil
}

// buildPathspecs converts paths relative to the run's directory to git pathspecs. A * also matches a slash.
func (c *Checkout) buildPathspecs(paths []string) (pathspecs []string, err error) {
	for _, input := range paths {
		path, err := c.resolveFromRoot(input)
		if err != nil {
			return nil, err
		}
		path = toGitPath(path)
		if strings.Contains(path, "*") {
			pathspecs = append(pathspecs, ":(top)"+strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`).Replace(path))
		} else { // literal, because names such as app/[id] are common
			pathspecs = append(pathspecs, ":(top,literal)"+path)
		}
	}
	return pathspecs, nil
}
