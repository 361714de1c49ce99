// Package environ reads and edits an environment in the form of os.Environ.
// Names are compared case-insensitively on Windows.
package environ

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Get returns the value of name in env, or "".
func Get(env []string, name string) string {
	for _, variable := range env {
		if other, value, _ := strings.Cut(variable, "="); isSameName(name, other) {
			return value
		}
	}
	return ""
}

// Set returns env with name set to value. It may modify env.
func Set(env []string, name, value string) []string {
	return append(Unset(env, name), name+"="+value)
}

// Unset returns env without the variables in names. It may modify env.
func Unset(env []string, names ...string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(names, func(other string) bool { return isSameName(name, other) })
	})
}

// ResolvePath joins path to the directory in the variable dirVariable or, if that
// is unset, to defaultDir, which is relative to HOME.
func ResolvePath(env []string, dirVariable, defaultDir, path string) string {
	if dir := Get(env, dirVariable); dir != "" {
		return filepath.Join(dir, path)
	}
	return filepath.Join(Get(env, "HOME"), defaultDir, path)
}

func isSameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
