package instructions

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cli-bridge/runtime/worktree"
)

const (
	maxSymlinkCount = 16
	maxRuleDirDepth = 8
	maxRuleDirCount = 256 // bounds a walk through symlinks that form a cycle
)

// errForbidden is the error of a symlink or import whose target must not be sent.
var errForbidden = errors.New("the target is outside the repository, or is a file that may contain secrets")

// project reads instruction files from a Source, and follows no path out of it.
type project struct {
	source   Source
	checkout worktree.RepositoryReader
	patterns []string // of the instruction files that the lane receives
	// queryStatus is checkout.QueryStatus, cached.
	queryStatus func(name string) worktree.TrackingStatus
}

func newProject(ctx context.Context, request Request) project {
	checkout, patterns := request.Checkout, slices.Concat(mainPatterns, request.Lane.LocalPatterns, rulePatterns)
	statuses := map[string]worktree.TrackingStatus{}
	return project{request.Source, checkout, patterns, func(name string) worktree.TrackingStatus {
		if _, isCached := statuses[name]; !isCached {
			statuses[name] = checkout.QueryStatus(ctx, name)
		}
		return statuses[name]
	}}
}

// resolvePath follows the symlinks in name.
func (p project) resolvePath(name string) (resolved string, fileType fs.FileMode, err error) {
	resolved, fileType = ".", fs.ModeDir
	pending := strings.Split(name, "/")
	for symlinkCount := 0; len(pending) > 0; {
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		if next == resolved {
			continue
		}
		if !filepath.IsLocal(next) || strings.Contains(next, `\`) {
			return "", 0, errForbidden
		}
		exists := true
		fileType = fs.ModeDir
		if next != "." {
			fileType, exists = p.source.FileType(next)
		}
		if !exists {
			return "", 0, fs.ErrNotExist
		}
		if fileType != fs.ModeSymlink {
			resolved = next
			continue
		}
		content, err := p.source.ReadFile(next)
		symlinkCount++
		if err != nil || symlinkCount > maxSymlinkCount {
			return "", 0, fs.ErrNotExist
		}
		target := string(content)
		if isAbsolute(target) {
			resolved, target = ".", p.makeRelative(target)
		}
		pending, fileType = append(strings.Split(target, "/"), pending...), fs.ModeDir
	}
	return resolved, fileType, nil
}

func isAbsolute(name string) bool { return path.IsAbs(name) || filepath.IsAbs(name) }

// makeRelative returns absolutePath relative to the checkout. The result starts with ".." if it is outside.
func (p project) makeRelative(absolutePath string) string {
	relative, err := filepath.Rel(p.checkout.Root, filepath.FromSlash(absolutePath))
	if err != nil {
		return ".."
	}
	return filepath.ToSlash(relative)
}

// readText returns the resolved path and the text of the file name.
func (p project) readText(name string) (resolved, text string, err error) {
	resolved, fileType, err := p.resolvePath(name)
	switch {
	case err != nil:
		return "", "", err
	case !fileType.IsRegular():
		return "", "", fs.ErrNotExist
	case !p.canSend(resolved):
		return "", "", errForbidden
	}
	content, err := p.source.ReadFile(resolved)
	return resolved, normalizeText(content), err
}

// canSend reports whether the file name may be sent to a model: an instruction file,
// a tracked file, or Markdown that is not ignored. Only the last two start git.
func (p project) canSend(name string) bool {
	if _, isInstructionFile := p.findScope(name); isInstructionFile {
		return true
	}
	if isDotenv(name) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return false
	}
	status := p.queryStatus(name)
	return status == worktree.StatusTracked || status == worktree.StatusUntracked && isMarkdown(name)
}

// expandPattern returns the names in dir that may match pattern. They need not exist.
func (p project) expandPattern(dir, pattern string) (names []string) {
	ruleDir, glob, isRecursive := strings.Cut(pattern, "/**/")
	if !isRecursive {
		return []string{path.Join(dir, pattern)}
	}
	dirCount := 0
	var visit func(name string, depth int)
	visit = func(name string, depth int) {
		resolved, fileType, err := p.resolvePath(name)
		switch {
		case err != nil:
		case !fileType.IsDir():
			if doublestar.MatchUnvalidated(glob, path.Base(name)) {
				names = append(names, name)
			}
		case depth < maxRuleDirDepth && dirCount < maxRuleDirCount:
			dirCount++
			for _, entry := range slices.Sorted(slices.Values(p.source.ListDir(resolved))) {
				visit(path.Join(name, entry), depth+1)
			}
		}
	}
	visit(path.Join(dir, ruleDir), 0)
	return names
}

// visitor receives one file of walkImports, and reports whether to follow its imports.
type visitor func(name, resolved, text string) bool

// walkImports calls visit for name and then for the files that it imports, depth
// first. It reports whether it found a file that exists and must not be sent.
func (p project) walkImports(name string, depth int, visit visitor) (hasForbidden bool) {
	resolved, text, err := p.readText(name)
	if err != nil || text == "" {
		return errors.Is(err, errForbidden)
	}
	followsImports := visit(name, resolved, text)
	if !followsImports || depth == maxImportDepth {
		return false
	}
	for _, target := range findImports(text) {
		if isAbsolute(target) {
			target = p.makeRelative(target)
		} else if !strings.HasPrefix(target, "~") {
			target = path.Join(path.Dir(resolved), target)
		}
		if filepath.IsLocal(target) {
			hasForbidden = p.walkImports(target, depth+1, visit) || hasForbidden
		}
	}
	return hasForbidden
}

func (p project) isIgnored(name string) bool { return p.queryStatus(name) == worktree.StatusIgnored }

func (p project) hasText(name, expected string) bool {
	_, actual, err := p.readText(name)
	return err == nil && actual == expected
}
