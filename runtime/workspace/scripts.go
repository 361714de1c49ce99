package workspace

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/check"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/scriptproc"
	"cli-bridge/runtime/textfile"
)

// UserWorkflowsDir returns the directory of the user's own scripts.
func (w *Workspace) UserWorkflowsDir() string { return filepath.Join(w.Dirs.Config, "workflows") }

// ScriptLimits returns the limits that the interpreter enforces.
func (w *Workspace) ScriptLimits() builtins.Limits {
	return builtins.Limits{Steps: uint64(w.Config.MaxSteps), ParallelItems: w.Config.MaxParallelItems, CallDepth: w.Config.MaxCallDepth}
}

// ProcessLimits returns the limits of a script's subprocess.
func (w *Workspace) ProcessLimits() scriptproc.Limits {
	return scriptproc.Limits{MemoryMB: w.Config.MaxScriptMemoryMB, Compute: w.Config.MaxCompute.Duration()}
}

// LoadProgram returns the source of tool and of every file that it loads. It checks
// the program statically, unless tool is a preset: the tests check those.
func (w *Workspace) LoadProgram(tool *catalog.Tool) (effect.Program, error) {
	program, err := tool.Program()
	if err != nil || tool.Origin == catalog.BuiltIn {
		return program, err
	}
	return program, w.checkProgram(tool, program, false)
}

// Check returns the static errors in the file of tool. A file without main may be a library.
func (w *Workspace) Check(tool *catalog.Tool) error {
	if _, err := tool.Signature(); err != nil {
		return err
	}
	program, err := tool.Program()
	if err != nil || tool.IsTest() { // a test file uses builtins that the checker does not know
		return err
	}
	return w.checkProgram(tool, program, tool.IsLibrary())
}

func (w *Workspace) checkProgram(tool *catalog.Tool, program effect.Program, isLibrary bool) error {
	findSignature := func(name string) (*signature.Signature, error) {
		callee, err := w.FindCallee(tool, name)
		if err != nil {
			return nil, err
		}
		return callee.Signature()
	}
	return check.Program(program, check.Options{Library: isLibrary, Callee: findSignature})
}

// FindCallee returns the script that call(name) refers to in caller. A caller that was
// run by its file path may also call the files in its directory.
func (w *Workspace) FindCallee(caller *catalog.Tool, name string) (*catalog.Tool, error) {
	tool, err := w.Catalog.Find(name)
	if caller.Origin == catalog.FromFile && (strings.HasSuffix(name, ".star") || err != nil) {
		if sibling := w.Catalog.FindSibling(caller, name); sibling != nil {
			return sibling, nil
		}
	}
	switch {
	case err != nil:
		return nil, err
	case tool.Path == "":
		return nil, errors.New(tool.Name + " is implemented in Go; only .star scripts can be called")
	case caller.Origin == catalog.Inline && !w.Config.AllowsTool(tool.Name):
		return nil, errors.New(tool.Name + " is disabled by the setting disabled_tools")
	}
	return tool, nil
}

// ListScripts returns the .star files that targets name, each a path or a tool name. Without
// targets, it returns those in the user's and the project's workflow directories, trusted or not.
func (w *Workspace) ListScripts(targets []string) (scripts []*catalog.Tool, err error) {
	usesDefaultDirs := len(targets) == 0
	if usesDefaultDirs {
		targets = []string{w.UserWorkflowsDir()}
		if w.Project != nil {
			targets = append(targets, filepath.Join(w.Project.Dir, "workflows"))
		}
	}
	for _, target := range targets {
		found, err := w.listScriptsAt(target)
		if usesDefaultDirs && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, job.UsageError{Err: err}
		}
		scripts = append(scripts, found...)
	}
	if len(scripts) == 0 {
		return nil, job.Usagef("no .star file found in %s", strings.Join(targets, " or "))
	}
	return scripts, nil
}

func (w *Workspace) listScriptsAt(target string) ([]*catalog.Tool, error) {
	path := target
	if !strings.HasPrefix(path, signature.Presets) {
		path = textfile.ResolvePath(w.Dir, path)
	}
	scripts, err := w.Catalog.ListScripts(path)
	if errors.Is(err, fs.ErrNotExist) && !strings.HasSuffix(target, ".star") {
		if tool := w.Catalog.FindUntrusted(target); tool != nil && tool.Path != "" {
			return []*catalog.Tool{tool}, nil
		}
	}
	return scripts, err
}

// ListTestFiles is ListScripts with each script replaced by its *_test.star file.
// Tests have no side effects, so they need no trust.
func (w *Workspace) ListTestFiles(targets []string) (testFiles []*catalog.Tool, err error) {
	scripts, err := w.ListScripts(targets)
	if err != nil {
		return nil, err
	}
	for _, file := range scripts {
		if !file.IsTest() {
			file = w.Catalog.FindTestFile(file)
		}
		if file != nil && !slices.ContainsFunc(testFiles, func(listed *catalog.Tool) bool { return listed.Path == file.Path }) {
			testFiles = append(testFiles, file)
		}
	}
	if testFiles == nil {
		return nil, job.Usagef("no *_test.star file found for %s", scripts[0].Path)
	}
	return testFiles, nil
}
