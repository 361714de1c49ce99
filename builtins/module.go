package builtins

import (
	"errors"
	"maps"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

// Module is a compiled file whose functions are called individually, such as a test file. Like [Execute], it must
// be used only in a dedicated process.
type Module struct {
	lib    *library
	file   *compiledFile
	limits Limits
}

// Compile compiles the main file of request, with extraNames predeclared in addition to [Predeclared].
func Compile(request ExecutionRequest, extraNames starlark.StringDict) (*Module, error) {
	m := &Module{limits: request.Limits, lib: newLibrary()}
	maps.Copy(m.lib.predeclared, extraNames)
	var err error
	if m.file, err = m.lib.add(request.Program); err != nil {
		return nil, errors.New(m.FormatError(err))
	}
	return m, nil
}

// Run executes the file's top level with new globals, and then calls the named function.
func (m *Module) Run(function string, handler effect.Handler) error {
	return m.run(handler, func(b *branch) (starlark.Value, error) {
		globals, err := m.file.program.Init(b.thread, m.lib.predeclared)
		if err != nil {
			return nil, err
		}
		return starlark.Call(b.thread, globals[function], nil, nil)
	})
}

// Call calls a function value that the file passed to a builtin. It may be called while Run is waiting for an
// effect.
func (m *Module) Call(function starlark.Callable, argument starlark.Value, handler effect.Handler) (result starlark.Value, err error) {
	err = m.run(handler, func(b *branch) (_ starlark.Value, err error) {
		result, err = starlark.Call(b.thread, function, starlark.Tuple{argument}, nil)
		return result, err
	})
	return result, err
}

func (m *Module) run(handler effect.Handler, body func(*branch) (starlark.Value, error)) error {
	return newScheduler(handler, m.limits).run(func(b *branch) (starlark.Value, error) {
		b.script = &script{library: m.lib, canWrite: true}
		return body(b)
	})
}

// FormatError renders an error of Run or Call, with its backtrace.
func (m *Module) FormatError(err error) string {
	return formatError(err, m.lib.sources, func() starlark.StringDict { return m.lib.predeclared })
}
