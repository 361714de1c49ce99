// Package treeenv builds the environment variables of the programs that run in a worktree. With the user's
// variables, a program would read the checkout's code, install into the user's Python environment, or share
// build output with other worktrees.
package treeenv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/pathmap"
)

// Project describes a worktree and the checkout that it copies.
type Project struct {
	CheckoutRoot, TreeRoot string
	// WorkDir is where commands start, at or below TreeRoot.
	WorkDir string
	// StateDir contains TreeRoot. It may be inside the checkout, and is never retargeted.
	StateDir string
	// Files are the slash-separated paths of the tree's source files.
	Files []string
}

// Environment is one layer of variables and private directories. Packages that a program installs are
// written to its layer, and are visible to the layers forked from it.
type Environment struct {
	// WritableDirs are the tree's root and the layer's private directories.
	WritableDirs []string
	// PythonPrefixes are the prefixes of the user's Python environments that the layer reads.
	PythonPrefixes []string

	dir       string
	cargoDir  string
	project   Project
	variables map[string]string
	paths     pathmap.Map
}

// newUserEnvironment returns the parent of a project's first layer. environ contains NAME=value pairs.
func newUserEnvironment(project Project, environ []string) *Environment {
	e := &Environment{project: project, variables: map[string]string{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		e.variables[name] = value
	}
	e.paths = pathmap.Map{{From: project.CheckoutRoot, To: project.TreeRoot}, {From: project.StateDir, To: project.StateDir}}
	return e
}

// fork creates a layer in dir, which must not exist. cargoDir receives Cargo's output if
// the user's settings put that outside the project; it may outlive the layer.
func (e *Environment) fork(ctx context.Context, project Project, dir, cargoDir string) (*Environment, error) {
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(cargoDir, 0o700)); err != nil {
		return nil, err
	}
	layer := &Environment{
		WritableDirs: []string{project.TreeRoot, dir, cargoDir}, PythonPrefixes: slices.Clone(e.PythonPrefixes),
		dir: dir, cargoDir: cargoDir, project: project, variables: maps.Clone(e.variables), paths: slices.Clone(e.paths),
	}
	layer.extendMiseTrust() // before isolatePython, because the interpreter may be a mise shim
	if err := layer.isolatePython(ctx); err != nil {
		return nil, fmt.Errorf("cannot create the worktree's Python environment: %w", err)
	}
	layer.retargetVariables()
	if err := layer.redirectBuildOutput(); err != nil {
		return nil, fmt.Errorf("cannot create the worktree's build directory: %w", err)
	}
	return layer, nil
}

// Environ returns the variables as NAME=value pairs, sorted.
func (e *Environment) Environ() []string {
	environ := make([]string, 0, len(e.variables))
	for name, value := range e.variables {
		environ = append(environ, name+"="+value)
	}
	slices.Sort(environ)
	return environ
}

// ReplaceCheckoutPaths returns text with each path inside the checkout, or inside a directory that the layer replaces,
// changed to the corresponding path in the tree or the layer.
func (e *Environment) ReplaceCheckoutPaths(text string) string {
	return e.paths.WithAliases(text).Replace(text)
}

// addMapping maps the directory from to to, and redirects the mappings whose target was from.
func (e *Environment) addMapping(from, to string) {
	for i, mapping := range e.paths {
		if mapping.To == from {
			e.paths[i].To = to
		}
	}
	e.paths = append(e.paths, pathmap.Mapping{From: from, To: to}, pathmap.Mapping{From: fsutil.RealPath(from), To: to})
}

// retargetVariables applies ReplaceCheckoutPaths to each variable, except HOME, XDG_* and CLI_BRIDGE_*.
func (e *Environment) retargetVariables() {
	for name, value := range e.variables {
		if name == "HOME" || strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "CLI_BRIDGE_") {
			continue
		}
		// An ignored file, such as a certificate, has no copy in the tree.
		if retargeted := e.ReplaceCheckoutPaths(value); retargeted != value && (pathExists(retargeted) || !isRegularFile(value)) {
			e.variables[name] = retargeted
		}
	}
}

// prependPath inserts dir at the start of the path list in the variable name.
func (e *Environment) prependPath(name, dir string) {
	e.variables[name] = joinPathList(append([]string{dir}, filepath.SplitList(e.variables[name])...))
}

func joinPathList(dirs []string) string { return strings.Join(dirs, string(os.PathListSeparator)) }

// findProjectDirs returns the directories, relative to the root, that contain a source file called name.
func (p Project) findProjectDirs(name string) (dirs []string) {
	for _, file := range p.Files {
		if file == name || strings.HasSuffix(file, "/"+name) {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	return dirs
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
