package sandbox

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/lanes/supervisor"
)

// Denial is an access that the sandbox refused.
type Denial struct {
	Path   string
	IsRead bool
	// IsInProtectedAncestor is true if Path is allowed by the policy, but its parent directory is an ancestor of a
	// protected path. Landlock cannot allow a new file there.
	IsInProtectedAncestor bool
}

// FormatHint returns a message with the denied path and the setting that allows it.
func (d Denial) FormatHint() string {
	if d.IsRead {
		return fmt.Sprintf("the sandbox denied reading %s, which is in the checkout and not in the worktree; "+
			"refer to it by a relative path, or add it to the setting sandbox_writable", d.Path)
	}
	if d.IsInProtectedAncestor {
		return fmt.Sprintf("the sandbox denied creating %s, because its parent directory contains the checkout, the home directory or the state directory; "+
			"write to $TMPDIR, or create a directory there and add it to the setting sandbox_writable", d.Path)
	}
	return fmt.Sprintf("the sandbox denied a write to %s; to allow it, add an existing directory that contains the path "+
		"to the setting sandbox_writable (CLI_BRIDGE_SANDBOX_WRITABLE)", d.Path)
}

const (
	// contextLineCount is the maximum number of lines between a path and its error, as in cargo's "Caused by".
	contextLineCount = 4
	// maxCheckedPaths limits the file system lookups for one output.
	maxCheckedPaths = 200
)

var (
	denialPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`Permission denied|permission denied|EACCES|AccessDeniedException|[Cc]ould not create|[Uu]nable to create`)
	})
	// pathPattern matches a quoted path or a bare one, which is absolute or starts with "../".
	pathPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("['\"`‘]((?:\\.\\.)?/[^'\"`’]+)['\"`’]|(?:^|[\\s(\\[=])((?:\\.\\.)?/[^\\s:,'\"`)\\]]+)")
	})
)

// FindDenial returns the last failed access in output that policy denies, or nil. Landlock does not report
// denials, so the program's error message is the only evidence. dir is the program's working directory.
func FindDenial(policy supervisor.SandboxPolicy, dir, output string) *Denial {
	if !policy.IsEnforced() {
		return nil
	}
	lines := strings.Split(output, "\n")
	isChecked := map[string]bool{}
	for i := len(lines) - 1; i >= 0 && len(isChecked) < maxCheckedPaths; i-- {
		if !denialPattern().MatchString(lines[i]) {
			continue
		}
		paths := findPaths(lines[i])
		for j := i - 1; paths == nil && j >= max(0, i-contextLineCount) && !strings.Contains(lines[i], "/"); j-- {
			paths = findPaths(lines[j])
		}
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			if isChecked[path] {
				continue
			}
			isChecked[path] = true
			if isRead := policy.DeniesRead(path); isRead || policy.DeniesWrite(path) {
				path = fsutil.RealPath(path)
				isAllowed := fsutil.AnyContains(fsutil.RealPaths(policy.Writable), path) && !fsutil.AnyContains(fsutil.RealPaths(policy.Protected), path)
				return &Denial{Path: path, IsRead: isRead, IsInProtectedAncestor: isAllowed}
			}
		}
	}
	return nil
}

// findPaths returns the paths in line, except that of the program that printed it, such as /bin/sh in
// "/bin/sh: 1: cannot create /etc/x".
func findPaths(line string) (paths []string) {
	if program, message, found := strings.Cut(line, ": "); found && filepath.IsAbs(program) && strings.Contains(message, ": ") {
		line = message
	}
	for _, match := range pathPattern().FindAllStringSubmatch(line, -1) {
		paths = append(paths, match[1]+match[2])
	}
	return paths
}
