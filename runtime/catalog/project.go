package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
)

// Project is a .cli-bridge directory. Its scripts and config are used only while they, and all files
// that they load, are unchanged since the user trusted them.
type Project struct {
	Dir            string
	Trusted        bool
	DistrustReason string // why it is not trusted

	files     *Files
	trustPath string // the JSON file that stores digests
	digests   digests
}

// digests maps each trusted file to a hash of its text.
type digests map[string]string

// FindProject returns the project in dir or its nearest ancestor, or nil. The search stops at the
// repository root, and excludes the home directory.
func FindProject(files *Files, dir, stateDir string) *Project {
	dirs, _ := listDirsUpToRepository(dir)
	for _, dir := range dirs {
		if projectDir := filepath.Join(dir, ".cli-bridge"); pathExists(projectDir) && !isSameFile(projectDir, stateDir) {
			p := &Project{Dir: projectDir, files: files, trustPath: filepath.Join(stateDir, "trust", hashText(projectDir)+".json")}
			p.DistrustReason = p.checkTrust()
			p.Trusted = p.DistrustReason == ""
			return p
		}
	}
	return nil
}

// FindRepositoryRoot returns the root of the repository that contains dir, or dir if there is none.
func FindRepositoryRoot(dir string) string {
	_, root := listDirsUpToRepository(dir)
	return cmp.Or(root, dir)
}

// listDirsUpToRepository returns dir and its ancestors up to repositoryRoot, which is "" outside a
// repository. It stops before the home directory and the file system root.
func listDirsUpToRepository(dir string) (dirs []string, repositoryRoot string) {
	home, _ := os.UserHomeDir()
	for ; !isSameFile(dir, home) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if pathExists(filepath.Join(dir, ".git")) {
			return dirs, dir
		}
	}
	return dirs, ""
}

// isSameFile reports whether a and b are the same file, following symlinks. It is false if either is
// missing.
func isSameFile(a, b string) bool {
	x, _ := os.Stat(a)
	y, _ := os.Stat(b)
	return os.SameFile(x, y)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func hashText(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// checkTrust loads the stored digests and returns the reason why the project is untrusted, or "". It
// parses no script: if no file has changed, neither has the set of loaded files.
func (p *Project) checkTrust() string {
	if data, err := os.ReadFile(p.trustPath); err != nil || json.Unmarshal(data, &p.digests) != nil {
		return "the project is not trusted"
	}
	for _, path := range slices.Concat(p.listFiles(), slices.Sorted(maps.Keys(p.digests))) {
		if text, err := p.files.readText(path); err != nil || hashText(text) != p.digests[path] {
			return path + " has changed since the project was trusted"
		}
	}
	return ""
}

// listFiles returns the paths of the project's current config and scripts.
func (p *Project) listFiles() (paths []string) {
	if pathExists(p.configPath()) {
		paths = append(paths, p.configPath())
	}
	entries, _ := os.ReadDir(filepath.Join(p.Dir, "workflows"))
	for _, entry := range entries {
		if isScript(entry) {
			paths = append(paths, filepath.Join(p.Dir, "workflows", entry.Name()))
		}
	}
	return paths
}

func (p *Project) configPath() string { return filepath.Join(p.Dir, "config.json") }

// Config returns the path and text of a trusted project's config, or "".
func (p *Project) Config() (path, text string) {
	if p == nil || !p.isFileTrusted(p.configPath()) {
		return "", ""
	}
	text, _ = p.files.readText(p.configPath()) // cached by checkTrust
	return p.configPath(), text
}

// IsTrustExpired reports whether the project has changed since it was trusted.
func (p *Project) IsTrustExpired() bool { return p != nil && !p.Trusted && p.digests != nil }

// LastTrustedConfig returns the config as it was last trusted if IsTrustExpired, and otherwise "".
func (p *Project) LastTrustedConfig() (path, text string) {
	if !p.IsTrustExpired() {
		return "", ""
	}
	for _, candidate := range []string{p.configPath(), p.savedConfigPath()} {
		if text, _ := p.files.readText(candidate); hashText(text) == p.digests[p.configPath()] {
			return p.configPath(), text
		}
	}
	return "", ""
}

func (p *Project) savedConfigPath() string {
	return strings.TrimSuffix(p.trustPath, ".json") + ".config"
}

// FormatTrustWarning returns a warning that an untrusted project is ignored, or "" if p is nil or trusted.
func (p *Project) FormatTrustWarning() string {
	if p == nil || p.Trusted {
		return ""
	}
	return fmt.Sprintf("%s is ignored, because %s; see cli-bridge trust --help", p.Dir, p.DistrustReason)
}

func (p *Project) isFileTrusted(path string) bool { return p.Trusted && p.digests[path] != "" }

// Trust records the digests of the project's current files, and returns their sorted paths.
func (p *Project) Trust() ([]string, error) {
	sources := map[string]string{}
	for _, path := range p.listFiles() {
		var err error
		if path == p.configPath() {
			sources[path], err = p.files.readText(path)
		} else {
			err = p.files.collectSources(path, sources, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	trusted := digests{}
	for path, text := range sources {
		if !strings.HasPrefix(path, signature.Presets) {
			trusted[path] = hashText(text)
		}
	}
	return slices.Sorted(maps.Keys(trusted)), p.saveTrust(trusted, sources[p.configPath()])
}

// saveTrust stores trusted, and a copy of configText for LastTrustedConfig.
func (p *Project) saveTrust(trusted digests, configText string) error {
	data, err := json.MarshalIndent(trusted, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.trustPath), 0o700); err != nil {
		return err
	}
	if configText != "" {
		if err := os.WriteFile(p.savedConfigPath(), []byte(configText), 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(p.trustPath, data, 0o600)
}

// RevokeTrust deletes the project's trust record, if there is one.
func (p *Project) RevokeTrust() error {
	for _, path := range []string{p.trustPath, p.savedConfigPath()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
