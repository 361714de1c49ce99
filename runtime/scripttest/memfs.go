package scripttest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"
)

// memFS maps the clean, slash-separated path of each file to its content. Directories are implicit.
type memFS map[string]string

// applyEdits writes and deletes the files of edits, whose paths are relative to dir.
func (f memFS) applyEdits(dir string, edits fileEdits) {
	for name, text := range edits {
		if text == nil {
			delete(f, path.Join(dir, name))
		} else {
			f[path.Join(dir, name)] = *text
		}
	}
}

func (f memFS) readFile(name string) (string, error) {
	text, exists := f[path.Clean(name)]
	if !exists {
		return "", fmt.Errorf("%s: no such file", name)
	}
	return text, nil
}

func (f memFS) writeFile(name, text string) error {
	if _, isFile := f[name]; !isFile && f.hasPath(name) {
		return fmt.Errorf("cannot write %s: the path is a directory", name)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, isFile := f[dir]; isFile {
			return fmt.Errorf("cannot write %s: %s is not a directory", name, dir)
		}
	}
	f[name] = text
	return nil
}

// hasPath reports whether name is a file or a directory.
func (f memFS) hasPath(name string) bool {
	return len(f.listPaths(func(file string) bool { return isUnder(file, path.Clean(name)) })) > 0
}

// listPaths returns the sorted paths that isSelected accepts.
func (f memFS) listPaths(isSelected func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return !isSelected(name) })
}

func (f memFS) countBytes() (byteCount int) {
	for _, text := range f {
		byteCount += len(text)
	}
	return byteCount
}

// toDict returns the files as a Starlark dict, sorted by path.
func (f memFS) toDict() *starlark.Dict {
	dict := starlark.NewDict(len(f))
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_ = dict.SetKey(starlark.String(name), starlark.String(f[name])) // a string is always hashable
	}
	return dict
}

// isUnder reports whether name is dir or is below it. Both must be clean.
func isUnder(name, dir string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }

// matchesAny reports whether one of patterns, each a path or a glob, matches the file name or one of its parent directories.
func matchesAny(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = path.Clean(pattern)
		return isUnder(name, pattern) || doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// escapesRoot reports whether the relative path name leaves its root directory through "..".
func escapesRoot(name string) bool { return isUnder(path.Clean(name), "..") }
