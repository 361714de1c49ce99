package worktree

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// ignoredPaths classifies the ignored paths of the checkout. No path in it contains another.
type ignoredPaths struct {
	dependencies []string
	// generated maps each root of build output or generated code to its entries.
	generated map[string]statcache.Listing
	// others may contain secrets or be large. They are never copied for a lane, and are copied for a gate
	// within gateCopyLimits.
	others []string
}

var (
	generatedCopyLimits = Limits{Files: 20_000, Bytes: 512 << 20}
	gateCopyLimits      = Limits{Files: 5_000, Bytes: 128 << 20}
)

// classifyIgnored classifies those of paths, relative to the checkout, that git ignores.
func (c *dependencyCopier) classifyIgnored(ctx context.Context, paths []string) (kinds ignoredPaths, err error) {
	candidates, err := statcache.Stat(c.shadow.Root, slices.DeleteFunc(paths, isCache))
	if err != nil {
		return kinds, err
	}
	// Query a file inside each directory, to also detect a directory that its own .gitignore ignores.
	queries := candidates.Paths()
	for i, entry := range candidates {
		if entry.Mode.IsDir() {
			queries[i] += "/" + venvMarker
		}
	}
	isIgnored, err := c.shadow.findIgnored(ctx, c.shadow.Root, queries)
	if err != nil {
		return kinds, err
	}
	kinds.generated = map[string]statcache.Listing{}
	remaining := generatedCopyLimits
	for i, entry := range candidates {
		root, ignored := entry.Path, isIgnored[queries[i]]
		switch {
		case isEnvFile(root) && !entry.Mode.IsDir():
			kinds.others = append(kinds.others, root)
			continue
		case ignored && isInDependencyDir(root), entry.Mode.IsDir() && isPythonEnvironment(filepath.Join(c.shadow.Root, root)):
			kinds.dependencies = append(kinds.dependencies, root)
			continue
		case len(c.origin.Hidden) > 0, !ignored && !entry.Mode.IsDir(): // a build output may contain hidden code
			continue
		case ignored && isHiddenToolDir(entry):
			kinds.others = append(kinds.others, root)
			continue
		}
		files, isWithinLimits := c.listIgnoredRoot(root, remaining)
		if !ignored && !c.containsOnlyIgnored(ctx, files, isWithinLimits) {
			continue
		}
		if isWithinLimits && isGenerated(root, files) {
			kinds.generated[root], remaining = files, remaining.subtract(files)
		} else {
			kinds.others = append(kinds.others, root)
		}
	}
	return kinds, nil
}

// subtract returns the limits that remain after files are counted.
func (l Limits) subtract(files statcache.Listing) Limits {
	return Limits{Files: l.Files - len(files), Bytes: l.Bytes - int(files.TotalBytes())}
}

// containsOnlyIgnored reports whether git ignores every file in listing, the content of a directory that no
// ignore rule matches. It returns false unless isComplete.
func (c *dependencyCopier) containsOnlyIgnored(ctx context.Context, listing statcache.Listing, isComplete bool) bool {
	files := listing.Filter(statcache.Entry.IsFile).Paths()
	ignored, err := c.shadow.findIgnored(ctx, c.shadow.Root, files)
	return isComplete && err == nil && len(ignored) == len(files)
}

// listIgnoredRoot lists root, a path of the checkout, without caches, .env files and .git entries. It stops
// and returns false as soon as the result exceeds limits.
func (c *dependencyCopier) listIgnoredRoot(root string, limits Limits) (files statcache.Listing, isWithinLimits bool) {
	var paths []string
	var totalBytes int64
	internalDirs := newPathSet(c.shadow.internalDirs)
	isWithinLimits = true
	_ = filepath.WalkDir(filepath.Join(c.shadow.Root, root), func(fullPath string, entry fs.DirEntry, walkErr error) error {
		name := filepath.ToSlash(strings.TrimPrefix(fullPath, c.shadow.Root+string(filepath.Separator)))
		switch {
		case walkErr != nil: // the user's tests cannot read it either
		case entry.Name() == ".git" || internalDirs[name] || isCache(name) || isEnvFile(name) || entry.IsDir() && isRebuiltDir(fullPath):
			if entry.IsDir() {
				return fs.SkipDir
			}
		default:
			if info, err := entry.Info(); err == nil {
				paths, totalBytes = append(paths, name), totalBytes+info.Size()
			}
			if len(paths) > limits.Files || totalBytes > int64(limits.Bytes) {
				isWithinLimits = false
				return fs.SkipAll
			}
		}
		return nil //nolint:nilerr // see the first case
	})
	if !isWithinLimits {
		return nil, false
	}
	slices.Sort(paths)
	files, err := statcache.Stat(c.shadow.Root, paths)
	return files, err == nil
}

// isRebuiltDir reports whether dir is recreated by its tool when it is missing, or is a linked git
// worktree.
func isRebuiltDir(dir string) bool {
	switch filepath.Base(dir) {
	case ".tox", ".nox":
		return true
	}
	gitFile, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil && gitFile.Mode().IsRegular() || pathExists(filepath.Join(dir, "CACHEDIR.TAG"))
}

// isEnvFile reports whether envFileExcludes excludes file.
func isEnvFile(file string) bool {
	name := path.Base(file)
	return (name == ".env" || strings.HasPrefix(name, ".env.")) && !slices.Contains(envFileExcludes, "--exclude=!"+name)
}

// isHiddenToolDir reports whether an entry is a dot directory other than a framework's output.
func isHiddenToolDir(entry statcache.Entry) bool {
	name := path.Base(entry.Path)
	return entry.Mode.IsDir() && name[0] == '.' && !slices.Contains([]string{".nuxt", ".svelte-kit", ".astro", ".react-router", ".generated"}, name)
}

var (
	outputDirNames = []string{"dist", "build", "gen", "generated", "__generated__"}
	codeExtensions = strings.Fields(`.js .mjs .cjs .jsx .ts .mts .cts .tsx .css .wasm .node .py .pyi .pyd .go .rs .rb .php .dart .swift .ex .erl
		.c .cc .cpp .h .hpp .inc .cmake .mk .java .kt .cs .class .jar .a .so .dylib .dll`)
)

// isGenerated reports whether an ignored root is build output, contains code, or selects the
// versions of dependencies and toolchains.
func isGenerated(root string, files statcache.Listing) bool {
	name := path.Base(root)
	if len(files) > 1 && (slices.Contains(outputDirNames, name) || path.Ext(name) == ".egg-info") ||
		len(files) == 1 && (isManifest(root) || slices.Contains(toolSettingNames, name)) {
		return true
	}
	return slices.ContainsFunc(files, func(entry statcache.Entry) bool {
		return entry.IsFile() && slices.Contains(codeExtensions, path.Ext(entry.Path))
	})
}
