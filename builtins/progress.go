package builtins

import (
	"cli-bridge/builtins/effect"

	"go.starlark.net/starlark"
)

func logMessage(call *BuiltinCall) (starlark.Value, error) {
	return starlark.Universe["print"].(*starlark.Builtin).CallInternal(call.branch.thread, call.Args, call.Kwargs)
}

func reportPhase(call *BuiltinCall) (starlark.Value, error) {
	var name string
	if err := call.Unpack("name", &name); err != nil {
		return nil, err
	}
	call.branch.notify(effect.Notification{Text: name, Phase: true})
	return starlark.None, nil
}

func sleepForSeconds(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Sleep
	if err := call.Unpack("seconds", (*durationSeconds)(&request.Seconds)); err != nil {
		return nil, err
	}
	_, err := call.performEffect(effect.Request{Sleep: &request})
	return starlark.None, err
}
