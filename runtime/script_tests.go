package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/scriptproc"
	"cli-bridge/runtime/scripttest"
	"cli-bridge/runtime/workspace"
)

// TestedFile contains the results of the tests in one *_test.star file.
type TestedFile struct {
	Path  string              `json:"path"`
	Error string              `json:"error,omitempty"` // why the tests could not all run
	Tests []scripttest.Result `json:"tests"`
}

// RunScriptTests runs the tests in file that isSelected accepts. It starts no run, and calls no lane.
func RunScriptTests(ctx context.Context, w *workspace.Workspace, file *catalog.Tool, isSelected func(name string) bool) TestedFile {
	results, err := executeTests(ctx, w, file, isSelected)
	tested := TestedFile{Path: file.Path, Tests: append([]scripttest.Result{}, results...)}
	if err != nil {
		tested.Error = err.Error()
	}
	return tested
}

func executeTests(ctx context.Context, w *workspace.Workspace, file *catalog.Tool, isSelected func(name string) bool) (results []scripttest.Result, err error) {
	names, err := file.ListTestNames()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("the file has no function whose name starts with test_")
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isSelected(name) })
	if len(names) == 0 {
		return nil, nil
	}
	program, err := file.Program()
	if err != nil {
		return nil, err
	}
	process, err := scriptproc.Start()
	if err != nil {
		return nil, err
	}
	defer process.Close()
	loader := &testScriptLoader{workspace: w, testFile: file}
	result, err := process.Test(ctx, builtins.ExecutionRequest{Program: program, Limits: w.ScriptLimits()}, names, w.ProcessLimits(), loader)
	if err != nil {
		return nil, fmt.Errorf("in %s, %w", loader.currentTest, err)
	}
	if result.Error != "" {
		return nil, errors.New(result.Error)
	}
	err = json.Unmarshal([]byte(result.JSON), &results)
	return results, err
}

// testScriptLoader is the effect.Handler of a test file, whose only effect is to load a script by name.
type testScriptLoader struct {
	workspace   *workspace.Workspace
	testFile    *catalog.Tool
	currentTest string
}

// Notify receives the name of each test before it starts.
func (l *testScriptLoader) Notify(notification effect.Notification) {
	l.currentTest = notification.Text
}

func (l *testScriptLoader) Next(batch effect.Batch) (effect.Response, error) {
	program, err := l.loadProgram(batch.Start[0].Request.Script.Name)
	result := effect.Result{Program: &program}
	if err != nil {
		result.FatalError = err.Error()
	}
	return effect.Response{Result: result}, nil
}

// loadProgram returns the script name. A file in the test file's directory takes precedence over the catalog.
func (l *testScriptLoader) loadProgram(name string) (_ effect.Program, err error) {
	tool := l.workspace.Catalog.FindSibling(l.testFile, name)
	if tool == nil {
		if tool, err = l.workspace.FindCallee(l.testFile, name); err != nil {
			return effect.Program{}, err
		}
	}
	return l.workspace.LoadProgram(tool)
}
