package treeenv

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// environmentManager is a tool that stores virtualenvs in one directory, each named by a hash of its
// project's path. In a worktree it would create a new, empty virtualenv.
type environmentManager struct {
	manifest string
	// hashesManifest is true if the tool hashes the path of the manifest instead of its directory.
	hashesManifest bool
	// variable is the environment variable that overrides the directory from findDefaultDir.
	variable       string
	findDefaultDir func(e *Environment, projectDir string) string
}

var environmentManagers = []environmentManager{
	{manifest: "pyproject.toml", variable: "POETRY_VIRTUALENVS_PATH", findDefaultDir: findPoetryDir},
	{manifest: "Pipfile", hashesManifest: true, variable: "WORKON_HOME", findDefaultDir: findPipenvDir},
}

func (m environmentManager) hashProject(dir string) string {
	if m.hashesManifest {
		dir = filepath.Join(dir, m.manifest)
	} else if runtime.GOOS == "windows" {
		dir = strings.ToLower(dir)
	}
	sum := sha256.Sum256([]byte(dir))
	return base64.URLEncoding.EncodeToString(sum[:])[:8]
}

// overlayManagedEnvironments points m at a private directory. That contains an overlay of each of the
// project's environments, named by the hash of the worktree's path.
func (e *Environment) overlayManagedEnvironments(ctx context.Context, m environmentManager) error {
	projectDirs := e.project.findProjectDirs(m.manifest)
	if projectDirs == nil {
		return nil
	}
	privateDir := filepath.Join(e.dir, strings.ToLower(m.variable))
	if err := os.Mkdir(privateDir, 0o700); err != nil {
		return err
	}
	var sharedDir string
	var renames []string
	for _, dir := range projectDirs {
		checkoutDir := filepath.Join(e.project.CheckoutRoot, dir)
		treeHash := m.hashProject(filepath.Join(e.project.TreeRoot, dir))
		renames = append(renames, m.hashProject(checkoutDir), treeHash)
		sharedDir = cmp.Or(e.variables[m.variable], m.findDefaultDir(e, checkoutDir))
		entries, _ := os.ReadDir(sharedDir) // the manager may never have run
		for _, entry := range entries {
			name := strings.Replace(entry.Name(), m.hashProject(checkoutDir), treeHash, 1)
			base, overlay := filepath.Join(sharedDir, entry.Name()), filepath.Join(privateDir, name)
			if !strings.Contains(name, "-"+treeHash) || !pathExists(getInterpreterPath(base)) {
				continue
			}
			if _, err := e.createOverlay(ctx, getInterpreterPath(base), overlay); err != nil {
				return err
			}
		}
	}
	e.variables[m.variable] = privateDir
	// Poetry records here which of a project's environments is selected.
	const selectionFile = "envs.toml"
	selections, _ := os.ReadFile(filepath.Join(sharedDir, selectionFile))
	if len(selections) == 0 {
		return nil
	}
	return os.WriteFile(filepath.Join(privateDir, selectionFile), []byte(strings.NewReplacer(renames...).Replace(string(selections))), 0o600)
}

func findPoetryDir(e *Environment, projectDir string) string {
	configHome, _ := os.UserConfigDir()
	cacheHome, _ := os.UserCacheDir()
	var config struct {
		CacheDir    string `toml:"cache-dir"`
		Virtualenvs struct{ Path string }
	}
	readTOML(filepath.Join(cmp.Or(e.variables["POETRY_CONFIG_DIR"], filepath.Join(configHome, "pypoetry")), "config.toml"), &config)
	readTOML(filepath.Join(projectDir, "poetry.toml"), &config)
	cacheDir := filepath.Join(cacheHome, "pypoetry")
	if runtime.GOOS == "windows" {
		cacheDir = filepath.Join(cacheDir, "Cache")
	}
	cacheDir = cmp.Or(e.variables["POETRY_CACHE_DIR"], config.CacheDir, cacheDir)
	dir := strings.ReplaceAll(cmp.Or(config.Virtualenvs.Path, "{cache-dir}/virtualenvs"), "{cache-dir}", cacheDir)
	if rest, isInHome := strings.CutPrefix(dir, "~/"); isInHome {
		return filepath.Join(e.variables["HOME"], rest)
	}
	return dir
}

func findPipenvDir(e *Environment, _ string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(e.variables["HOME"], ".virtualenvs")
	}
	return filepath.Join(cmp.Or(e.variables["XDG_DATA_HOME"], filepath.Join(e.variables["HOME"], ".local", "share")), "virtualenvs")
}
