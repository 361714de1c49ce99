package supervisor

import (
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/lanes/fsutil"
)

// SandboxPolicy restricts a program's file access if [IsSandboxSupported]. With no Writable path, the
// program is unrestricted.
type SandboxPolicy struct {
	// Writable are the only paths that the program may change.
	Writable []string
	// Protected are excluded from the Writable directories above them. A Writable
	// path at or below one stays writable.
	Protected []string
	// Unreadable are directories whose files cannot be opened, except those under
	// Readable or Writable.
	Unreadable, Readable []string
}

// IsEnforced reports whether the policy restricts a program on this machine.
func (p SandboxPolicy) IsEnforced() bool { return len(p.Writable) > 0 && IsSandboxSupported() }

// DeniesWrite reports whether the policy, and not the file mode, prevents writing to path.
func (p SandboxPolicy) DeniesWrite(path string) bool {
	path = fsutil.RealPath(path)
	return p.IsEnforced() && !fsutil.AnyContains(p.listWritablePaths(), path) && canUserWrite(path)
}

// DeniesRead reports whether the policy prevents reading the file at path.
func (p SandboxPolicy) DeniesRead(path string) bool {
	path = fsutil.RealPath(path)
	return p.IsEnforced() && fsutil.AnyContains(fsutil.RealPaths(p.Unreadable), path) && !fsutil.AnyContains(p.listReadablePaths(), path)
}

// ListWritableDirs returns the Writable directories that contain no Protected path,
// for a sandbox that takes no exceptions.
func (p SandboxPolicy) ListWritableDirs() []string {
	granted := p.listWritablePaths()
	return slices.DeleteFunc(fsutil.RealPaths(p.Writable), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir() || !slices.Contains(granted, path)
	})
}

func (p SandboxPolicy) listWritablePaths() []string { return subtractPaths(p.Writable, p.Protected) }

func (p SandboxPolicy) listReadablePaths() []string {
	return subtractPaths(slices.Concat([]string{"/"}, p.Readable, p.Writable), p.Unreadable)
}

// subtractPaths returns paths that cover roots without the excluded paths below them.
// Landlock can only grant a whole hierarchy, so a directory above an excluded path is
// replaced by its present entries.
func subtractPaths(roots, excluded []string) (paths []string) {
	excluded = fsutil.RealPaths(excluded)
	isAncestor := map[string]bool{}
	for _, path := range excluded {
		for path != filepath.Dir(path) {
			path = filepath.Dir(path)
			isAncestor[path] = true
		}
	}
	var visit func(path string)
	visit = func(path string) {
		if !isAncestor[path] {
			paths = append(paths, path)
			return
		}
		entries, _ := os.ReadDir(path) // a directory that cannot be listed stays denied
		for _, entry := range entries {
			if child := filepath.Join(path, entry.Name()); !slices.Contains(excluded, child) {
				visit(child)
			}
		}
	}
	for _, root := range fsutil.RealPaths(roots) {
		visit(root)
	}
	return paths
}
