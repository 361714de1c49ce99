package treeenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"cli-bridge/lanes/fsutil"
)

// outputVariables specify directories of build output that is not keyed by source content. Two worktrees
// that shared one would test each other's code.
var outputVariables = []string{
	"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "CARGO_LLVM_COV_TARGET_DIR",
	"MIX_BUILD_PATH", "MIX_BUILD_ROOT", "CABAL_BUILDDIR", "DUNE_BUILD_DIR", "SWIFTPM_BUILD_DIR", "ZIG_LOCAL_CACHE_DIR",
	"KBUILD_OUTPUT", "SKBUILD_BUILD_DIR", "TOX_WORK_DIR", "UV_PROJECT_ENVIRONMENT",
	"BUILD_DIR", "BUILDDIR", "BUILD_PATH",
}

// redirectBuildOutput replaces each output directory outside the tree by a private one.
func (e *Environment) redirectBuildOutput() error {
	e.copyCargoSettings()
	for _, name := range outputVariables {
		if !e.isShared(e.variables[name]) {
			continue
		}
		private := filepath.Join(e.dir, name)
		if strings.HasPrefix(name, "CARGO_") {
			private = filepath.Join(e.cargoDir, name)
		}
		if err := os.MkdirAll(private, 0o777); err != nil {
			return err
		}
		e.variables[name] = private
	}
	return e.redirectGoBin()
}

// isShared reports whether dir is not empty, is outside both the tree and this layer, and is not an
// ancestor of the checkout.
func (e *Environment) isShared(dir string) bool {
	if dir != "" && !filepath.IsAbs(dir) {
		dir = filepath.Join(e.project.WorkDir, dir)
	}
	return dir != "" && !fsutil.AnyContains([]string{e.project.TreeRoot, e.dir}, filepath.Clean(dir)) &&
		!fsutil.Contains(fsutil.RealPath(dir), e.project.CheckoutRoot)
}

// copyCargoSettings copies the output directories in Cargo's configuration files to environment variables,
// because only a variable can override them.
func (e *Environment) copyCargoSettings() {
	if e.project.findProjectDirs("Cargo.toml") == nil {
		return
	}
	var configDirs []string
	for dir := e.project.CheckoutRoot; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		configDirs = append(configDirs, filepath.Join(dir, ".cargo"))
	}
	configDirs = append(configDirs, cmp.Or(e.variables["CARGO_HOME"], filepath.Join(e.variables["HOME"], ".cargo")))
	for _, dir := range configDirs { // the nearest file has precedence
		for _, name := range []string{"config", "config.toml"} {
			var config struct {
				Build struct {
					TargetDir string `toml:"target-dir"`
					BuildDir  string `toml:"build-dir"`
				}
			}
			readTOML(filepath.Join(dir, name), &config)
			for variable, value := range map[string]string{"CARGO_BUILD_TARGET_DIR": config.Build.TargetDir, "CARGO_BUILD_BUILD_DIR": config.Build.BuildDir} {
				if value == "" || e.variables[variable] != "" {
					continue
				}
				if !filepath.IsAbs(value) {
					value = filepath.Join(filepath.Dir(dir), value)
				}
				e.variables[variable] = e.ReplaceCheckoutPaths(value)
			}
		}
	}
}

// readTOML decodes the file at path into config. A missing or invalid file is ignored, because the tool
// that owns it reports that.
func readTOML[T any](path string, config *T) {
	data, _ := os.ReadFile(path)
	_ = toml.Unmarshal(data, config)
}

// redirectGoBin sets GOBIN to a private directory with a symlink to each program in the shared one.
func (e *Environment) redirectGoBin() error {
	shared := e.variables["GOBIN"]
	if !e.isShared(shared) || e.project.findProjectDirs("go.mod") == nil {
		return nil
	}
	private := filepath.Join(e.dir, "gobin")
	if err := os.Mkdir(private, 0o777); err != nil {
		return err
	}
	programs, _ := os.ReadDir(shared) // it does not exist before the first go install
	for _, program := range programs {
		_ = os.Symlink(filepath.Join(shared, program.Name()), filepath.Join(private, program.Name())) // may fail on Windows; the shared directory is still on PATH
	}
	e.variables["GOBIN"] = private
	searchPath := filepath.SplitList(e.variables["PATH"])
	if index := slices.Index(searchPath, shared); index >= 0 {
		e.variables["PATH"] = joinPathList(slices.Insert(searchPath, index, private))
	}
	return nil
}
