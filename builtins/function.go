package builtins

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// BuiltinCall is one call of a builtin by a script.
type BuiltinCall struct {
	Name   string // the builtin's qualified name, such as "fs.read"
	Args   starlark.Tuple
	Kwargs []starlark.Tuple

	branch *branch // the caller
}

// Unpack stores the arguments in the variables of pairs, as [starlark.UnpackArgs] does.
func (call *BuiltinCall) Unpack(pairs ...any) error {
	return starlark.UnpackArgs(call.Name, call.Args, call.Kwargs, pairs...)
}

// Errorf returns a formatted error that is prefixed with the builtin's name.
func (call *BuiltinCall) Errorf(format string, args ...any) error {
	return fmt.Errorf(call.Name+": "+format, args...)
}

// Function is the Go implementation of a builtin.
type Function func(*BuiltinCall) (starlark.Value, error)

func (f Function) newBuiltin(name string) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return f(&BuiltinCall{Name: name, Args: args, Kwargs: kwargs, branch: getBranch(thread)})
	})
}

// Functions is a table of builtins by name. They can be called only by a script
// that [Execute] or a [Module] runs.
type Functions map[string]Function

// NewBuiltins returns a Starlark builtin for each function. Errors show its name with prefix.
func (fs Functions) NewBuiltins(prefix string) starlark.StringDict {
	values := make(starlark.StringDict, len(fs))
	for name, f := range fs {
		values[name] = f.newBuiltin(prefix + name)
	}
	return values
}

// NewModule returns a Starlark module whose members are the functions.
func (fs Functions) NewModule(name string) *starlarkstruct.Module {
	return &starlarkstruct.Module{Name: name, Members: fs.NewBuiltins(name + ".")}
}
