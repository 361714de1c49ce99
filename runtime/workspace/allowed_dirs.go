package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/worktree"
)

// CheckStrict returns an error if MOONBRIDGE_STRICT requires a list of allowed directories and there is none.
func (w *Workspace) CheckStrict() error {
	if w.Config.Moonbridge.Strict && len(w.Config.Moonbridge.AllowedDirs) == 0 {
		return errors.New("MOONBRIDGE_STRICT is set, but MOONBRIDGE_ALLOWED_DIRS is empty; list the allowed directories in it")
	}
	return nil
}

// CheckDirAllowed returns an error if MOONBRIDGE_ALLOWED_DIRS excludes dir, whose symlinks must be resolved.
func (w *Workspace) CheckDirAllowed(dir string) error {
	allowedDirs := w.Config.Moonbridge.AllowedDirs
	if len(allowedDirs) == 0 || isInAnyDir(dir, allowedDirs...) {
		return w.CheckStrict()
	}
	return fmt.Errorf("%s is outside the directories in the environment variable MOONBRIDGE_ALLOWED_DIRS (%s), which cli-bridge also enforces; use one of them, or add this one", dir, strings.Join(allowedDirs, ", "))
}

// RestrictZone returns the zone for applying a patch in the checkout at root. If zone is empty and
// only a subdirectory of root is allowed, the patch may change only the directory it was made in.
func (w *Workspace) RestrictZone(root string, zone []string) []string {
	if len(zone) == 0 && w.CheckDirAllowed(root) != nil {
		return []string{"."}
	}
	return zone
}

// ResolveReadablePath returns the real path of inputPath, which need not exist. It returns an error
// unless the path is in Dir, in the setting allowed_dirs, or in outputDir, which contains the run's own files.
func (w *Workspace) ResolveReadablePath(inputPath, outputDir string) (string, error) {
	path := fsutil.RealPath(textfile.ResolvePath(w.Dir, inputPath))
	switch {
	case isInAnyDir(path, w.Config.AllowedDirs...) || isInAnyDir(path, outputDir):
		return path, nil
	case isInAnyDir(path, w.Dir):
		return path, checkProjectDir(w.Dir)
	}
	return "", fmt.Errorf("%s is outside the working directory %s; to read it, add its directory to the setting allowed_dirs", path, w.Dir)
}

// checkProjectDir returns an error if dir is the home or the root directory.
func checkProjectDir(dir string) error {
	if worktree.IsHomeOrRoot(dir) {
		return fmt.Errorf("the working directory %s is the home or root directory; set cwd to a project directory", dir)
	}
	return nil
}

// isInAnyDir reports whether realPath is one of dirs or is below one. dirs may contain symlinks.
func isInAnyDir(realPath string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		relative, err := filepath.Rel(fsutil.RealPath(dir), realPath)
		return err == nil && filepath.IsLocal(relative)
	})
}
