package worktree

import (
	"io"
	"path"
	"path/filepath"
	"strings"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// Installed packages contain the absolute path of the checkout. Unless it is replaced, the tests in a tree
// would run the checkout's code.

// retargetLink returns the target for the tree's copy of link, a symlink in the checkout that points to
// target.
func (c *dependencyCopier) retargetLink(link, target string) string {
	resolved := target
	if !filepath.IsAbs(target) {
		resolved = filepath.Join(filepath.Dir(link), target)
		if fsutil.Contains(c.shadow.Root, resolved) {
			return target
		}
	}
	if resolved == c.shadow.Root {
		return c.dir.root
	}
	if inside := c.shadow.listContained(resolved); len(inside) > 0 {
		return filepath.Join(c.dir.root, inside[0])
	}
	return resolved
}

// maxRetargetedBytes is the maximum size of a build output in which paths are replaced, such as
// CMakeCache.txt.
const maxRetargetedBytes = 16 << 20

// mayContainCheckoutPath reports whether installers write absolute paths into this kind of file: scripts,
// and the metadata of editable installs.
func mayContainCheckoutPath(entry statcache.Entry) bool {
	dir, name := path.Split(entry.Path)
	switch {
	case entry.Size > 1<<20:
		return false
	case name == venvMarker, name == "direct_url.json", strings.HasPrefix(name, ".pnpm-workspace-state"), strings.Contains(name, "editable") && path.Ext(name) == ".py":
		return true
	}
	dirName, extension := path.Base(dir), path.Ext(name)
	return dirName == "bin" || dirName == ".bin" || dirName == "Scripts" || extension == ".pth" || extension == ".egg-link"
}

// isEditableBytecode reports whether name is the bytecode of an editable install, which contains the
// checkout's paths.
func isEditableBytecode(name string) bool {
	return path.Ext(name) == ".pyc" && strings.Contains(path.Base(name), "editable")
}

// copyRetargeted copies source to target. In text, it replaces the checkout's path by the tree's.
func (c *dependencyCopier) copyRetargeted(target io.Writer, source io.Reader) error {
	data, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	if !isBinary(data) {
		data = []byte(c.pathMap.Replace(string(data)))
	}
	_, err = target.Write(data)
	return err
}
