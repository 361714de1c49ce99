package builtins

import (
	"cmp"
	"errors"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

func loadRun(call *BuiltinCall) (starlark.Value, error) {
	var request effect.LoadRun
	if err := call.Unpack("id", &request.ID); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{LoadRun: &request})
	if err != nil {
		return nil, err
	}
	return newStoredRun(*result.Run)
}

func newStoredRun(run effect.StoredRun) (starlark.Value, error) {
	args, argsErr := signature.DecodeJSON(cmp.Or(run.Args, "{}"))
	result, resultErr := signature.DecodeJSON(cmp.Or(run.Result, "null"))
	var diff starlark.Value = starlark.None
	if run.Diff != nil {
		diff = &diffValue{diff: run.Diff}
	}
	return NewStruct(starlark.StringDict{
		"id": NewString(run.ID), "tool": NewString(run.Tool), "status": NewString(run.Status), "outcome": NewStringOrNone(run.Outcome),
		"args": args, "result": result, "parent": NewStringOrNone(run.Parent), "diff": diff, "applied": starlark.Bool(run.IsApplied),
		"builder": NewStringOrNone(run.Builder), "checks": NewList(run.Checks, newCheck),
	}), errors.Join(argsErr, resultErr)
}

func newCheck(check effect.Check) starlark.Value {
	command := NewString(check.Line.Shell)
	if check.Line.Argv != nil {
		command = NewStringList(check.Line.Argv)
	}
	return NewStruct(starlark.StringDict{"command": command, "status": NewString(string(check.Status)), "output": NewString(check.Output)})
}
