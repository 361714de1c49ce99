package builtins

import (
	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

// The builtins in this file read cli-bridge's own state, and call no model.

func readSetting(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Setting
	if err := call.Unpack("key", &request.Key); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Setting: &request})
	if err != nil {
		return nil, err
	}
	return signature.DecodeJSON(result.Text)
}

func laneStates(call *BuiltinCall) (starlark.Value, error) {
	var request effect.LaneStates
	if err := call.Unpack("names??", (*stringList)(&request.Names), "login?", &request.Login); err != nil {
		return nil, err
	}
	if request.Names != nil && len(request.Names) == 0 {
		return starlark.NewList(nil), nil
	}
	result, err := call.performEffect(effect.Request{LaneStates: &request})
	return NewList(result.States, newLaneState), err
}

func newLaneState(s effect.LaneState) starlark.Value {
	return NewStruct(starlark.StringDict{
		"lane": newLane(s.Lane), "display": NewString(s.Display), "installed": starlark.Bool(s.Installed), "can_build": starlark.Bool(s.CanBuild),
		"login": NewString(s.Login), "login_hint": NewStringOrNone(s.LoginHint), "problem": NewStringOrNone(s.Problem),
	})
}
