package worktree

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// isDependencyDir reports whether name is that of a directory into which a package manager installs.
func isDependencyDir(name string) bool {
	switch name {
	case "node_modules", "bower_components", "jspm_packages", ".yarn", ".venv", "venv", "__pypackages__", ".direnv", ".pixi",
		"vendor", ".bundle", "Pods", "deps", "elm-stuff", ".dart_tool":
		return true
	}
	return false
}

func isInDependencyDir(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if isDependencyDir(name) {
			return true
		}
	}
	return false
}

// venvMarker is a file that every virtualenv contains.
const venvMarker = "pyvenv.cfg"

// environmentMarkers are the entries that identify a directory as a Python environment.
var environmentMarkers = []string{venvMarker, "conda-meta"}

func isPythonEnvironment(dir string) bool {
	return slices.ContainsFunc(environmentMarkers, func(marker string) bool { return pathExists(filepath.Join(dir, marker)) })
}

// findLinkedDependency returns the target of root if root is a dependency directory that is a symlink to a
// directory outside the checkout, and otherwise "". The tree gets a copy of the target, so that an install
// cannot modify it.
func (c *dependencyCopier) findLinkedDependency(root string) string {
	link := filepath.Join(c.shadow.Root, root)
	if !isDependencyDir(path.Base(root)) {
		return ""
	}
	target := fsutil.RealPath(link)
	if info, err := os.Stat(target); err != nil || !info.IsDir() || fsutil.Contains(c.shadow.Root, target) || fsutil.Contains(target, c.shadow.Root) {
		return ""
	}
	return target
}

// findDependencyDirs returns the outermost dependency directories in files.
func findDependencyDirs(files statcache.Listing) pathSet {
	dirs := pathSet{}
	for _, entry := range files {
		dir, name := statcache.Split(entry.Path)
		switch {
		case !entry.Mode.IsRegular() && isDependencyDir(name) && !dirs.containsPathOrAncestor(dir):
			dirs[entry.Path] = true
		case dir != "" && slices.Contains(environmentMarkers, name) && !dirs.containsPathOrAncestor(dir):
			dirs[dir] = true
		}
	}
	return dirs
}

// findVirtualenvs returns the directories in files that contain an installed virtualenv.
func findVirtualenvs(files statcache.Listing) pathSet {
	dirs := pathSet{}
	for _, entry := range files {
		if dir, isMarker := strings.CutSuffix(entry.Path, "/"+venvMarker); isMarker && len(files.FilterByDir(dir+"/bin"))+len(files.FilterByDir(dir+"/Scripts")) > 0 {
			dirs[dir] = true
		}
	}
	return dirs
}

var manifestPatterns = []string{
	"package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml", "bun.lock", "bun.lockb",
	"deno.json", "deno.lock", "bower.json", "elm.json",
	"pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "*requirements*.in", "Pipfile", "Pipfile.lock", "poetry.lock", "uv.lock", "pdm.lock",
	"pylock*.toml", "environment.y*ml", "pixi.toml", "pixi.lock",
	"go.mod", "go.sum", "go.work", "Cargo.toml", "Cargo.lock", "Gemfile", "Gemfile.lock", "*.gemspec", "composer.json", "composer.lock",
	"mix.exs", "mix.lock", "Podfile", "Podfile.lock", "pubspec.yaml", "pubspec.lock",
}

// isManifest reports whether a file declares or locks a project's dependencies.
func isManifest(file string) bool {
	dir, name := path.Split(file)
	return path.Base(dir) == "requirements" && path.Ext(name) == ".txt" || slices.ContainsFunc(manifestPatterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}
