package builtins

import (
	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

func fsRead(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Read
	if err := call.Unpack("path", &request.Path); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Read: &request})
	return NewString(result.Text), err
}

func fsGlob(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Glob
	if err := call.Unpack("pattern", &request.Pattern, "ignored?", &request.Ignored); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Glob: &request})
	return NewStringList(result.Texts), err
}

func fsExists(call *BuiltinCall) (starlark.Value, error) { return call.checkExists(effect.Exists{}) }

func fsReadable(call *BuiltinCall) (starlark.Value, error) {
	return call.checkExists(effect.Exists{Readable: true})
}

func (call *BuiltinCall) checkExists(request effect.Exists) (starlark.Value, error) {
	if err := call.Unpack("path", &request.Path); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Exists: &request})
	return starlark.Bool(result.Bool), err
}

func saveArtifact(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Artifact
	if err := call.Unpack("name", &request.Name, "text", &request.Text); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Artifact: &request})
	return NewString(result.Text), err
}
