package history

import (
	"cmp"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
)

// Invocation is the script and the arguments that a run was started with. Its field names are stored.
type Invocation struct {
	Origin  catalog.Origin
	Program effect.Program
	Dir     string
	Client  string
	Args    signature.Args // including the options
	Mock    bool
	Dry     bool
}

// Task returns the argument that describes the run's work, or "".
func (i Invocation) Task() string {
	return cmp.Or(i.Args.Text("task"), i.Args.Text("instruction"), i.Args.Text("prompt"), i.Args.Text("question"), i.Args.Text("job_id"))
}

// EncodeParams returns the script's parameters as a JSON object, with defaults and without the run's options.
func (i Invocation) EncodeParams() (string, error) {
	file, err := signature.Dialect.Parse(i.Program.Main, i.Program.Sources[i.Program.Main], 0)
	if err != nil {
		return "", err
	}
	sig, err := signature.ParseSignature(file)
	if err != nil {
		return "", err
	}
	args := signature.Args{}
	for name, arg := range i.Args {
		if sig.Param(name) != nil {
			args[name] = arg
		}
	}
	values, err := sig.Bind(args)
	if err != nil {
		return "", err
	}
	params := starlark.NewDict(len(values))
	for _, name := range sig.Names() {
		if value := values[name]; value != nil {
			_ = params.SetKey(starlark.String(name), value) // a string is always hashable
		}
	}
	return builtins.EncodeJSON(params)
}

// LoadInvocation returns the script and the arguments of the run's latest execution.
func (r Run) LoadInvocation() (invocation Invocation, err error) {
	encoded, err := r.store.Invocation(r.ID)
	if err != nil {
		return invocation, err
	}
	err = effect.Unmarshal(encoded, &invocation)
	return invocation, err
}
