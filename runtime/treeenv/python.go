package treeenv

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"cli-bridge/lanes/fsutil"
)

// An editable install records the checkout's path in a Python environment. Two
// mechanisms isolate a worktree from an environment outside it:
//
//   - retarget.py runs when each interpreter starts, and redirects its imports to the tree.
//   - overlay.py creates an empty virtualenv that inherits the environment's packages, so
//     that an install changes only the overlay.
var (
	//go:embed retarget.py
	retargetScript string
	//go:embed overlay.py
	overlayScript string
)

func (e *Environment) isolatePython(ctx context.Context) error {
	isPython := func(file string) bool {
		return strings.HasSuffix(file, ".py") || filepath.Base(file) == "pyproject.toml"
	}
	if e.variables["VIRTUAL_ENV"] == "" && !slices.ContainsFunc(e.project.Files, isPython) {
		return nil
	}
	if err := e.writeStartupHook(); err != nil {
		return err
	}
	if err := e.overlayActiveInterpreter(ctx); err != nil {
		return err
	}
	for _, manager := range environmentManagers {
		if err := e.overlayManagedEnvironments(ctx, manager); err != nil {
			return err
		}
	}
	return nil
}

func (e *Environment) getHookPath() string {
	return filepath.Join(e.dir, "python-startup", "sitecustomize.py")
}

func (e *Environment) writeStartupHook() error {
	hookDir := filepath.Dir(e.getHookPath())
	if err := os.Mkdir(hookDir, 0o700); err != nil {
		return err
	}
	paths, _ := json.Marshal(map[string]string{"checkout": e.project.CheckoutRoot, "tree": e.project.TreeRoot, "state": e.project.StateDir})
	if err := os.WriteFile(filepath.Join(hookDir, "paths.json"), paths, 0o600); err != nil {
		return err
	}
	e.prependPath("PYTHONPATH", hookDir)
	return os.WriteFile(e.getHookPath(), []byte(retargetScript), 0o600)
}

// overlayActiveInterpreter creates an overlay of the activated virtualenv or, if there is none and the
// project is installable, of the first interpreter on PATH.
func (e *Environment) overlayActiveInterpreter(ctx context.Context) error {
	overlayDir := filepath.Join(e.dir, "python")
	if venv := e.variables["VIRTUAL_ENV"]; venv != "" && pathExists(getInterpreterPath(venv)) {
		if e.hasCopyInTree(getInterpreterPath(venv)) {
			return nil
		}
		e.addMapping(filepath.Clean(venv), overlayDir)
		_, err := e.createOverlay(ctx, getInterpreterPath(venv), overlayDir)
		return err
	}
	if e.project.findProjectDirs("pyproject.toml") == nil && e.project.findProjectDirs("setup.py") == nil {
		return nil
	}
	searchPath := filepath.SplitList(e.variables["PATH"])
	for index, dir := range searchPath {
		interpreter, err := exec.LookPath(filepath.Join(dir, "python3"))
		if err != nil {
			interpreter, err = exec.LookPath(filepath.Join(dir, "python"))
		}
		if err != nil || !filepath.IsAbs(interpreter) {
			continue
		}
		if e.hasCopyInTree(interpreter) {
			return nil
		}
		prefix, err := e.createOverlay(ctx, interpreter, overlayDir)
		if err != nil { // a stub, or a shim with no version selected, which no command can use either
			return context.Cause(ctx)
		}
		e.variables["PATH"] = joinPathList(slices.Insert(searchPath, index, filepath.Dir(getInterpreterPath(overlayDir))))
		if conda := e.variables["CONDA_PREFIX"]; conda != "" && fsutil.RealPath(conda) == prefix {
			e.variables["VIRTUAL_ENV"] = overlayDir // uv and Poetry prefer it to CONDA_PREFIX
		}
		return nil
	}
	return nil
}

// hasCopyInTree reports whether an interpreter's environment is in the tree, or was copied there.
func (e *Environment) hasCopyInTree(interpreter string) bool {
	copied := e.ReplaceCheckoutPaths(filepath.Dir(interpreter))
	_, err := os.Lstat(filepath.Join(copied, filepath.Base(interpreter)))
	return err == nil && fsutil.Contains(e.project.TreeRoot, copied)
}

func getInterpreterPath(venv string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(venv, "Scripts", "python.exe")
	}
	return filepath.Join(venv, "bin", "python")
}

// createOverlay creates a virtualenv in overlayDir over the environment of interpreter,
// and returns that environment's prefix.
func (e *Environment) createOverlay(ctx context.Context, interpreter, overlayDir string) (prefix string, err error) {
	// -E and -S prevent it from running the project's code, or code that a lane has installed.
	cmd := exec.CommandContext(ctx, interpreter, "-B", "-E", "-S", "-c", overlayScript, overlayDir, e.getHookPath())
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = e.project.WorkDir, e.Environ(), &stderr // a version manager reads the directory's .python-version
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("create a virtualenv with %s: %w: %.500s", interpreter, err, bytes.TrimSpace(stderr.Bytes()))
	}
	prefix = fsutil.RealPath(strings.TrimSpace(string(stdout)))
	e.PythonPrefixes = append(e.PythonPrefixes, prefix)
	return prefix, nil
}
