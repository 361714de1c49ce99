// Package configfile finds and reads the configuration files of the vendors' CLIs.
package configfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// ReadJSON merges the JSON file at path, which may have comments, into settings.
// A missing file is not an error.
func ReadJSON[Settings any](path string, settings *Settings) error {
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return MergeJSON(data, settings)
}

// MergeJSON merges data, which may have comments and trailing commas, into settings.
func MergeJSON[Settings any](data []byte, settings *Settings) error {
	data, err := hujson.Standardize(append(data, '\n'))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, settings)
}

// ReadTOML returns the settings in the file at path. It ignores a missing or invalid
// file, which the CLI reports.
func ReadTOML[Settings any](path string) (settings Settings) {
	content, _ := os.ReadFile(path)
	_ = toml.Unmarshal(content, &settings)
	return settings
}

// GetVersion returns a string that changes when the file at path is modified. It does not open the file.
func GetVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprint(path, info.ModTime().UnixNano(), info.Size())
}

// ListAncestors returns dir, and then each directory above it.
func ListAncestors(dir string) []string {
	dirs := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

// FindInProject returns the paths that patterns match in dir and its ancestors. The search
// stops below the home directory, whose files are the user's and not a project's.
func FindInProject(dir string, patterns ...string) (paths []string) {
	if len(patterns) == 0 {
		return nil
	}
	home, _ := os.Stat(os.Getenv("HOME"))
	for _, ancestor := range ListAncestors(dir) {
		if info, err := os.Stat(ancestor); err == nil && os.SameFile(info, home) {
			break
		}
		for _, pattern := range patterns {
			matches, _ := doublestar.Glob(os.DirFS(ancestor), pattern)
			for _, match := range matches {
				paths = append(paths, filepath.Join(ancestor, match))
			}
		}
	}
	return paths
}
