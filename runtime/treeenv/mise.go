package treeenv

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"cli-bridge/lanes/fsutil"
)

const miseTrustVariable = "MISE_TRUSTED_CONFIG_PATHS"

// extendMiseTrust makes mise trust the paths in the tree that the user has trusted in the checkout.
// Otherwise every mise shim fails on the copy of the project's mise.toml.
func (e *Environment) extendMiseTrust() {
	home := e.variables["HOME"]
	configDir := cmp.Or(e.variables["MISE_CONFIG_DIR"], filepath.Join(cmp.Or(e.variables["XDG_CONFIG_HOME"], filepath.Join(home, ".config")), "mise"))
	stateDir := cmp.Or(e.variables["MISE_STATE_DIR"], filepath.Join(cmp.Or(e.variables["XDG_STATE_HOME"], filepath.Join(home, ".local", "state")), "mise"))
	var config struct {
		Settings struct {
			TrustedPaths []string `toml:"trusted_config_paths"`
		}
	}
	readTOML(filepath.Join(configDir, "config.toml"), &config)
	prefixes := filepath.SplitList(e.variables[miseTrustVariable])
	if len(prefixes) == 0 { // the variable overrides the setting
		for _, path := range config.Settings.TrustedPaths {
			if rest, isInHome := strings.CutPrefix(path, "~"); isInHome {
				path = home + rest
			}
			prefixes = append(prefixes, path)
		}
	}
	var added []string
	if fsutil.AnyContains(fsutil.RealPaths(prefixes), e.project.CheckoutRoot) {
		added = append(added, e.project.TreeRoot)
	}
	links, _ := os.ReadDir(filepath.Join(stateDir, "trusted-configs")) // mise trust creates one symlink for each path
	for _, link := range links {
		trusted := fsutil.RealPath(filepath.Join(stateDir, "trusted-configs", link.Name()))
		if relative, err := filepath.Rel(e.project.CheckoutRoot, trusted); err == nil && filepath.IsLocal(relative) && link.Type()&os.ModeSymlink != 0 {
			added = append(added, filepath.Join(e.project.TreeRoot, relative))
		}
	}
	if added != nil {
		e.variables[miseTrustVariable] = joinPathList(append(added, prefixes...))
	}
}
