package treeenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/pathmap"
)

// shellSyntax contains the characters that a shell interprets in an unquoted path.
const shellSyntax = " \t\n'\"\\$`;&|<>()*?[]{}#~!"

// RetargetCommand replaces the checkout's paths in a command with the worktree's. It may create files in tempDir.
func (e *Environment) RetargetCommand(command effect.CommandLine, tempDir string) (retargeted effect.CommandLine, err error) {
	if retargeted.Shell, err = e.retargetShellLine(command.Shell, tempDir); err != nil {
		return retargeted, err
	}
	for i, arg := range command.Argv {
		isShellLine := i >= 2 && strings.HasSuffix(command.Argv[0], "sh") && strings.HasSuffix(command.Argv[i-1], "c") // as in bash -lc LINE
		if !isShellLine {
			arg = e.ReplaceCheckoutPaths(arg)
		} else if arg, err = e.retargetShellLine(arg, tempDir); err != nil {
			return retargeted, err
		}
		retargeted.Argv = append(retargeted.Argv, arg)
	}
	return retargeted, nil
}

// retargetShellLine replaces the checkout's paths in a shell command line with the worktree's. It also matches paths that start with ~ or $HOME,
// or have escaped spaces. If a replacement contains shell syntax, a symlink to it in tempDir is used
// instead.
func (e *Environment) retargetShellLine(line, tempDir string) (string, error) {
	var paths pathmap.Map
	home := fsutil.RealPath(e.variables["HOME"])
	for _, mapping := range e.paths.WithAliases(line) {
		variants := []string{mapping.From, strings.ReplaceAll(mapping.From, " ", `\ `)}
		if rest, isInHome := strings.CutPrefix(mapping.From, home+"/"); isInHome {
			variants = append(variants, "~/"+rest, "$HOME/"+rest, "${HOME}/"+rest)
		}
		variants = slices.DeleteFunc(variants, func(variant string) bool { return !strings.Contains(line, variant) })
		target := filepath.ToSlash(mapping.To)
		if len(variants) > 0 && mapping.From != mapping.To && strings.ContainsAny(target, shellSyntax) {
			linkDir, err := os.MkdirTemp(tempDir, "")
			if err != nil {
				return "", err
			}
			target = filepath.Join(linkDir, "link")
			if err := os.Symlink(mapping.To, target); err != nil {
				return "", err
			}
		}
		for _, variant := range variants {
			if mapping.From == mapping.To {
				target = variant
			}
			paths = append(paths, pathmap.Mapping{From: variant, To: target})
		}
	}
	return paths.Replace(line), nil
}
