package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
)

// rawArguments are the arguments of a tool call, by name, before they are validated.
type rawArguments map[string]json.RawMessage

// parseArguments decodes a JSON object. It drops null values, and wait_for_previous, which Gemini CLI adds to every tool.
func parseArguments(raw json.RawMessage) (rawArguments, error) {
	args := rawArguments{}
	if len(raw) > 0 && json.Unmarshal(raw, &args) != nil {
		return nil, errors.New("the arguments must be a JSON object")
	}
	maps.DeleteFunc(args, func(name string, value json.RawMessage) bool {
		return string(value) == "null" || name == "wait_for_previous"
	})
	return args, nil
}

// getString returns the argument name if it is a string, and otherwise "".
func (a rawArguments) getString(name string) (value string) {
	_ = json.Unmarshal(a[name], &value) // bindArguments reports any other type
	return value
}

// bindArguments validates raw against the signature of t. Some hosts add arguments of their own, so an unknown
// name is only returned in ignored. It is an error if it resembles a parameter, or if it requests a dry run.
func (t exposedTool) bindArguments(raw rawArguments) (args signature.Args, ignored []string, err error) {
	sig, err := t.buildSignature()
	if err != nil {
		return nil, nil, err
	}
	args = signature.Args{}
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		value := string(raw[name])
		switch param := sig.Param(name); {
		case param != nil && value == `""` && !param.Required() && (param.Kind != signature.String || param.Choices != nil):
			// Some models send "" for an optional parameter that they do not set.
		case param != nil:
			args[name] = signature.Arg{JSON: value}
		case suggest.FindNearest(name, sig.Names()) != "" || name == "dry_run" && value != "false":
			err = fmt.Errorf("%s has no parameter %s%s; its parameters are %s", t.name, name, suggest.FormatHint(name, sig.Names()), strings.Join(sig.Names(), ", "))
		default:
			ignored = append(ignored, name)
		}
	}
	if err == nil && args.Text("resume_id") == "" { // a resume uses the run's stored arguments
		_, err = sig.Bind(args)
	}
	maps.Copy(args, t.fixedArgs)
	return args, ignored, err
}
