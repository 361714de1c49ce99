package worktree

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// fileListKey is the cache key for git's list of the checkout's files: while it is unchanged, so is the
// list. The zero value never produces a cache hit. It is stored as CBOR.
type fileListKey struct {
	Rules []byte            // git's settings, and the ignore rules from outside the checkout
	Index statcache.Listing // the index file; empty if there is none yet
	Dirs  statcache.Listing `cbor:"Folders"` // each directory that git reads, and its .gitignore
}

func (key fileListKey) equal(other fileListKey) bool {
	return slices.Equal(key.Rules, other.Rules) && slices.Equal(key.Index, other.Index) && slices.Equal(key.Dirs, other.Dirs)
}

// listNamesCached returns the result of listUnignored for the checkout, and its cache key. It reuses the
// list in cached if the key is unchanged.
func (s *Shadow) listNamesCached(ctx context.Context, cached snapshotCache) (names []string, current fileListKey, err error) {
	started := time.Now()
	current, isKnown := s.readFileListKey(ctx, cached.ListKey.Dirs.Paths())
	if isKnown && len(current.Dirs) > 0 && current.equal(cached.ListKey) {
		return cached.Files.Paths(), current, nil
	}
	if names, err = listUnignored(ctx, s.Root, s.gitDir != ""); err != nil || !isKnown {
		return names, fileListKey{}, err
	}
	current.Index, current.Dirs = current.Index.MarkRacy(started), s.listSearchedDirs(ctx, names).MarkRacy(started)
	return names, current, nil
}

// readFileListKey returns the current key for dirs. isKnown is false outside a repository and after an
// error.
func (s *Shadow) readFileListKey(ctx context.Context, dirs []string) (key fileListKey, isKnown bool) {
	if s.gitDir == "" {
		return key, false
	}
	settings, err := newUserGit(s.Root).listRecords(ctx, "config", "-z", "--type=path", "--get-regexp", `^core\.(excludesfile|ignorecase|precomposeunicode|sparsecheckout)$`)
	if err != nil && !isExitCode1(err) {
		return key, false
	}
	excludes := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", "ignore")
	for _, setting := range settings {
		if file, ok := strings.CutPrefix(setting, "core.excludesfile\n"); ok {
			excludes = file
		}
	}
	if !filepath.IsAbs(excludes) {
		excludes = filepath.Join(s.Root, excludes)
	}
	global, _ := os.ReadFile(excludes) // git also ignores an unreadable file
	key.Rules = []byte(strings.Join(append(settings, string(global), string(s.readExcludeRules())), "\x00"))
	if key.Index, err = statcache.Stat(s.gitDir, []string{"index"}); err != nil {
		return key, false
	}
	key.Dirs, err = statcache.Stat(s.Root, dirs)
	return key, err == nil
}

// listSearchedDirs returns the directories in which a new file could extend names, and their .gitignore
// files. It returns nil if their metadata is not sufficient to detect every change.
func (s *Shadow) listSearchedDirs(ctx context.Context, names []string) statcache.Listing {
	seen, level := pathSet{"": true}, []string{""}
	for _, name := range names { // a tracked file is listed even in an ignored directory
		for dir, _ := statcache.Split(name); !seen[dir]; dir, _ = statcache.Split(dir) {
			seen[dir] = true
			level = append(level, dir)
		}
	}
	internalDirs := newPathSet(s.internalDirs)
	var searched statcache.Listing
	for len(level) > 0 {
		dirs, err := statcache.Stat(s.Root, slices.Sorted(slices.Values(slices.DeleteFunc(level, internalDirs.containsPathOrAncestor))))
		if err != nil {
			return nil
		}
		subdirs, ruleFiles, hasRepository := listChildren(s.Root, dirs)
		rules, err := statcache.Stat(s.Root, ruleFiles)
		if err != nil || hasRepository { // a nested repository has its own index and ignore rules
			return nil
		}
		searched = statcache.Join(searched, statcache.Join(dirs, rules))
		level = slices.DeleteFunc(subdirs, func(dir string) bool { return seen[dir] })
		ignored, err := newUserGit(s.Root).matchIgnoreRules(ctx, level)
		if err != nil {
			return nil
		}
		level = slices.DeleteFunc(level, func(dir string) bool {
			_, isSubmodule := slices.BinarySearch(names, dir)
			return ignored[dir] && !isSubmodule
		})
	}
	// FAT and some network file systems do not reliably update the timestamps of a directory.
	if root, _ := searched.Find(""); root.IsCoarse() {
		return nil
	}
	return searched
}

// listChildren returns the subdirectories and the .gitignore files of dirs, and whether one of dirs, other
// than root, contains .git.
func listChildren(root string, dirs statcache.Listing) (subdirs, ruleFiles []string, hasRepository bool) {
	var mu sync.Mutex
	statcache.ForEachChild(root, dirs, func(parent string, child os.DirEntry) {
		name := child.Name()
		isRules := strings.EqualFold(name, ".gitignore")
		if !child.IsDir() && !isRules && name != ".git" {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case name == ".git":
			hasRepository = hasRepository || parent != ""
		case child.IsDir():
			subdirs = append(subdirs, path.Join(parent, name))
		default:
			ruleFiles = append(ruleFiles, path.Join(parent, name))
		}
	})
	slices.Sort(ruleFiles)
	return subdirs, ruleFiles, hasRepository
}
