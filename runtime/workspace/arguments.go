package workspace

import (
	"maps"

	"cli-bridge/builtins"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
)

// Arguments are the validated arguments of one tool call.
type Arguments struct {
	Input       signature.Args   // as the caller passed them
	Params      signature.Args   // those of Input that are the tool's own parameters
	ParamValues signature.Values // Params, converted and with defaults
	Options     signature.Values
}

// Bind validates input against sig, the signature of tool. Every error is a job.UsageError.
func (w *Workspace) Bind(tool *catalog.Tool, sig *signature.Signature, input signature.Args) (Arguments, error) {
	args, err := w.bind(tool, sig, input)
	if err != nil {
		return args, job.UsageError{Err: err}
	}
	return args, nil
}

func (w *Workspace) bind(tool *catalog.Tool, sig *signature.Signature, input signature.Args) (args Arguments, err error) {
	args.Input, args.Params = input, maps.Clone(input)
	options := &signature.Signature{Params: listOptions(tool)}
	optionArgs := signature.Args{}
	for _, name := range options.Names() {
		isParam := sig.Param(name) != nil
		definesOwnFormats := isParam && name == "output_format"
		if arg, isSet := input[name]; isSet && !definesOwnFormats {
			optionArgs[name] = arg
		}
		if !isParam {
			delete(args.Params, name)
		}
	}
	if args.Options, err = options.Bind(optionArgs); err != nil {
		return args, err
	}
	if args.ParamValues, err = sig.Bind(args.Params); err != nil {
		return args, err
	}
	if err := w.checkLaneNames(sig, args.ParamValues); err != nil {
		return args, err
	}
	if tool.Path == "" {
		return args, nil
	}
	return args, w.CheckDirAllowed(w.Dir)
}

// checkLaneNames returns an error if a lane parameter names an unknown lane, so that
// the run fails before it pays for a call to any other lane.
func (w *Workspace) checkLaneNames(sig *signature.Signature, values signature.Values) error {
	for _, param := range sig.Params {
		isLaneList := param.Kind == signature.List && param.Items == signature.Lane
		if param.Kind != signature.Lane && !isLaneList {
			continue
		}
		for _, name := range values.Texts(param.Name) {
			if name == "" && !param.Required() && !isLaneList {
				continue // some hosts send "" for an omitted argument
			}
			if _, err := route.Find(w.Lanes, builtins.ParseLane(name).Key); err != nil {
				return &signature.ArgError{Name: param.Name, Problem: "is invalid: " + err.Error()}
			}
		}
	}
	return nil
}
