package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
)

// A project may refer to a sibling of its checkout, such as ../lib. The parent directories of a tree
// therefore mirror those of the checkout, with a symlink for each sibling.

const maxMirroredLevels = 3

// toolSettingNames are the dotfiles that build tools also search for in parent directories. Other dotfiles
// are not mirrored, because they contain repositories, secrets and lane settings.
var toolSettingNames = []string{".cargo", ".editorconfig", ".mise.toml", ".node-version", ".nvmrc", ".python-version", ".ruby-version", ".tool-versions"}

// listMirroredDirs returns the directories above root that are mirrored, nearest first.
func listMirroredDirs(root string) []string {
	dirs := []string{filepath.Dir(root)}
	for len(dirs) < maxMirroredLevels {
		last := dirs[len(dirs)-1]
		next := filepath.Dir(last)
		if IsHomeOrRoot(last) || next == filepath.Dir(next) || next == "/tmp" || next == fsutil.RealPath(os.TempDir()) {
			break
		}
		dirs = append(dirs, next)
	}
	return dirs
}

// getTreeRoot returns the path in the slot dir for the copy of the checkout at root.
func getTreeRoot(dir slotDir, root string) string {
	mirrored := listMirroredDirs(root)
	return filepath.Join(dir.join(filesName), strings.TrimPrefix(root, mirrored[len(mirrored)-1]))
}

// mirrorSiblings creates the symlinks to the checkout's siblings in the tree's parent directories, and
// deletes all other entries there.
func (c *dependencyCopier) mirrorSiblings() error {
	child := c.dir.root
	for _, source := range listMirroredDirs(c.shadow.Root) {
		if err := c.mirrorDir(source, filepath.Dir(child), filepath.Base(child)); err != nil {
			return err
		}
		child = filepath.Dir(child)
	}
	return nil
}

// mirrorDir makes mirror contain a symlink to each entry of source. The entry treeEntryName, which contains
// the tree, is not changed.
func (c *dependencyCopier) mirrorDir(source, mirror, treeEntryName string) error {
	targets := map[string]string{}
	entries, _ := os.ReadDir(source) // the user's tools cannot search an unreadable directory either
	for _, entry := range entries {
		name := entry.Name()
		if name == treeEntryName || name[0] == '.' && (IsHomeOrRoot(source) || !slices.Contains(toolSettingNames, name)) {
			continue
		}
		targets[name] = filepath.Join(source, name)
		if entry.Type()&os.ModeSymlink != 0 { // its target may be in the checkout
			targets[name] = c.pathMap.Replace(fsutil.RealPath(targets[name]))
		}
	}
	present, err := os.ReadDir(mirror)
	if err != nil {
		return err
	}
	for _, entry := range present {
		path := filepath.Join(mirror, entry.Name())
		if target, err := os.Readlink(path); err == nil && target == targets[entry.Name()] {
			delete(targets, entry.Name())
		} else if entry.Name() != treeEntryName {
			if err := fsutil.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	for name, target := range targets {
		_ = os.Symlink(target, filepath.Join(mirror, name)) // fails on Windows without Developer Mode
	}
	return nil
}
