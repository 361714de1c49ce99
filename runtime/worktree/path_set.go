package worktree

import "cli-bridge/runtime/worktree/internal/statcache"

// pathSet is a set of slash-separated relative paths.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	s := make(pathSet, len(paths))
	for _, path := range paths {
		s[path] = true
	}
	return s
}

// containsPathOrAncestor reports whether the set contains path or one of its ancestors.
func (s pathSet) containsPathOrAncestor(path string) bool {
	if len(s) == 0 {
		return false
	}
	for ancestor := range statcache.Ancestors(path) {
		if s[ancestor] {
			return true
		}
	}
	return false
}
