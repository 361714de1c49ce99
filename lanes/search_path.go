package lanes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes/internal/pattern"
)

// FindProgram returns the path of bin, or "". It searches PATH and then extraDirs, which may be globs.
func FindProgram(bin string, extraDirs []string) string {
	if path, err := exec.LookPath(bin); err == nil || strings.ContainsRune(bin, os.PathSeparator) {
		return path
	}
	for _, dir := range expandDirs(extraDirs) {
		// LookPath adds the program's extension on Windows.
		if path, err := exec.LookPath(filepath.Join(dir, bin)); err == nil {
			return path
		}
	}
	return ""
}

// expandDirs returns the existing directories that patterns match, the newest version first.
func expandDirs(patterns []string) (dirs []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Clean(pattern))
		slices.SortFunc(matches, func(a, b string) int { return CompareVersions(b, a) })
		dirs = append(dirs, matches...)
	}
	return dirs
}

var numberPattern = pattern.New(`\d+`)

// CompareVersions compares a and b as strings, except that numbers compare by value: v9 precedes v22.
func CompareVersions(a, b string) int { return strings.Compare(padNumbers(a), padNumbers(b)) }

func padNumbers(text string) string {
	return numberPattern().ReplaceAllStringFunc(text, func(number string) string { return strings.Repeat("0", max(0, 10-len(number))) + number })
}

// extendSearchPath returns searchPath for a program that was found outside it. Such a
// program is often a script or a shim, which needs node or a version manager.
func (l *Lane) extendSearchPath(searchPath string) string {
	dirs, programDir := filepath.SplitList(searchPath), filepath.Dir(l.Path())
	if slices.Contains(dirs, programDir) {
		return searchPath
	}
	added := slices.DeleteFunc(append([]string{programDir}, expandDirs(l.extraDirs)...), func(dir string) bool { return slices.Contains(dirs, dir) })
	// The user's node must precede the system's, which is often too old.
	systemIndex, userIndex := slices.IndexFunc(dirs, hasNode), slices.IndexFunc(added, hasNode)
	if systemIndex >= 0 && userIndex >= 0 && (userIndex == 0 || isSystemDir(dirs[systemIndex])) {
		dirs = slices.Insert(dirs, systemIndex, added[userIndex])
	}
	for _, dir := range added {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, string(os.PathListSeparator))
}

func hasNode(dir string) bool {
	_, err := exec.LookPath(filepath.Join(dir, "node"))
	return err == nil
}

func isSystemDir(dir string) bool {
	return slices.Contains([]string{"/bin", "/usr/bin", "/usr/local/bin"}, dir)
}
