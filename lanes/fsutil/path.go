// Package fsutil has the path and file operations that several packages share.
package fsutil

import (
	"path/filepath"
	"slices"
	"strings"
)

// RealPath resolves the symlinks in the longest existing prefix of path.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if path == filepath.Dir(path) { // a nonexistent drive
		return path
	}
	path = filepath.Clean(path) // the Dir of a path with a trailing slash is the path itself
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}

// RealPaths applies [RealPath] to each path.
func RealPaths(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = RealPath(path)
	}
	return resolved
}

// Contains reports whether path is dir or a descendant of it. Both must be clean.
func Contains(dir, path string) bool {
	const separator = string(filepath.Separator)
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// AnyContains reports whether one of dirs [Contains] path.
func AnyContains(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Contains(dir, path) })
}
