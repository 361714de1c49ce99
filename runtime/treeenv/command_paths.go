package treeenv

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/fsutil"
)

var (
	// outputOptionPattern captures an output directory that a command line passes to a build tool.
	outputOptionPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\b(?:` + strings.Join(outputVariables, "|") + `)=|--target-dir[= ]+)["']?((?:/|~/|\$\{?HOME\}?/)[^\s"';&|]+)`)
	})
	// programDirPattern captures the parent of a bin directory, which may be a virtualenv.
	programDirPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[\s"'=(;&|])((?:/|~/|\$\{?HOME\}?/)[^\s"';&|:]+)/bin(?:/|:)`)
	})
)

// IsolateNamedPaths maps each shared output directory and each virtualenv whose path occurs in command to a
// private one in the layer. RetargetCommand then replaces those paths.
func (e *Environment) IsolateNamedPaths(ctx context.Context, command effect.CommandLine) error {
	line := command.Shell + strings.Join(command.Argv, " ")
	for _, dir := range e.findSharedDirs(outputOptionPattern(), line) {
		e.addMapping(dir, filepath.Join(e.cargoDir, "named-"+strings.ReplaceAll(strings.Trim(dir, "/"), "/", "-")))
	}
	for index, dir := range e.findSharedDirs(programDirPattern(), line) {
		if _, err := os.Stat(e.getHookPath()); err != nil || !pathExists(filepath.Join(dir, "pyvenv.cfg")) {
			continue
		}
		overlayDir := filepath.Join(e.dir, "python-named-"+strconv.Itoa(index))
		if _, err := e.createOverlay(ctx, getInterpreterPath(dir), overlayDir); err != nil {
			return err
		}
		e.addMapping(dir, overlayDir)
	}
	return nil
}

// findSharedDirs returns the shared directories that pattern captures in line, and that are not mapped yet.
func (e *Environment) findSharedDirs(pattern *regexp.Regexp, line string) (dirs []string) {
	home := fsutil.RealPath(e.variables["HOME"]) + "/"
	expandHome := strings.NewReplacer("~/", home, "$HOME/", home, "${HOME}/", home)
	for _, match := range pattern.FindAllStringSubmatch(line, -1) {
		if dir := filepath.Clean(expandHome.Replace(match[1])); e.ReplaceCheckoutPaths(dir) == dir && e.isShared(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
