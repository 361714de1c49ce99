package builtins

import (
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
)

// script is the state of one running script: the run's main script, or one that call() started.
type script struct {
	library   *library
	canWrite  bool // this script and all its callers declare meta(writes = True)
	callDepth int  // the number of enclosing call() invocations
	loaded    map[string]starlark.StringDict
}

// runMain executes the top level of file, and then its main function if it has one. The globals are not frozen, so
// main may modify them.
func (b *branch) runMain(file *compiledFile, args signature.Values) (globals starlark.StringDict, result starlark.Value, err error) {
	if globals, err = file.program.Init(b.thread, b.script.library.predeclared); err != nil || !globals.Has("main") {
		return globals, starlark.None, err
	}
	var kwargs []starlark.Tuple
	for _, name := range file.sig.Names() {
		kwargs = append(kwargs, starlark.Tuple{starlark.String(name), shallowCopy(args[name])})
	}
	result, err = starlark.Call(b.thread, globals["main"], nil, kwargs)
	return globals, result, err
}

// shallowCopy copies a list or dict, so that main cannot modify a default value for later calls. It returns other
// values unchanged.
func shallowCopy(value starlark.Value) starlark.Value {
	switch value := value.(type) {
	case *starlark.List:
		return starlark.NewList(slices.Collect(value.Elements()))
	case *starlark.Dict:
		return value.Union(new(starlark.Dict))
	}
	return value
}

// load implements the load statement. Each script executes a module at most once.
func (b *branch) load(module string) (starlark.StringDict, error) {
	s := b.script
	path := signature.Resolve(b.thread.CallFrame(0).Pos.Filename(), module)
	if globals, ok := s.loaded[path]; ok {
		return globals, nil
	}
	globals, err := s.library.compiled[path].program.Init(b.thread, s.library.predeclared)
	if err != nil {
		return nil, err
	}
	globals.Freeze()
	if s.loaded == nil {
		s.loaded = map[string]starlark.StringDict{}
	}
	s.loaded[path] = globals
	return globals, nil
}

// callScript implements call(name, **args).
func callScript(call *BuiltinCall) (starlark.Value, error) {
	var name string
	if err := starlark.UnpackPositionalArgs(call.Name, call.Args, nil, 1, &name); err != nil {
		return nil, fmt.Errorf("%w (pass the script's name, then its arguments by keyword)", err)
	}
	caller := call.branch.script
	if caller.callDepth >= call.branch.scheduler.limits.CallDepth {
		return nil, call.Errorf("nesting exceeded max_call_depth (%d); check for infinite recursion, or raise the setting", call.branch.scheduler.limits.CallDepth)
	}
	found, err := call.performEffect(effect.Request{Script: &effect.Script{Name: name}})
	if err != nil {
		return nil, err
	}
	lib := caller.library
	if lib.conflictsWith(*found.Program) {
		lib = newLibrary()
	}
	file, err := lib.add(*found.Program)
	if err != nil {
		return nil, err
	}
	keywordArgs := signature.Values{}
	for _, pair := range call.Kwargs {
		keywordArgs[string(pair[0].(starlark.String))] = pair[1]
	}
	args, err := file.sig.BindValues(keywordArgs)
	if err != nil {
		return nil, call.Errorf("%s: %w", name, err)
	}
	call.branch.script = &script{library: lib, canWrite: caller.canWrite && file.sig.Writes, callDepth: caller.callDepth + 1}
	defer func() { call.branch.script = caller }()
	_, result, err := call.branch.runMain(file, args)
	return result, err
}
