package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

func (t *treeValue) merge(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeMerge{Tree: t.id}
	var argument starlark.Value
	if err := call.Unpack("diff", &argument, "markers?", &request.Markers); err != nil {
		return nil, err
	}
	switch argument := argument.(type) {
	case *diffValue:
		request.Patch, request.Authors = argument.diff.Patch, argument.diff.Authors
		if argument.diff.IsAbridged {
			request.Path = argument.diff.Path
		}
	case starlark.String:
		request.Patch = restoreTrailingNewlines(string(argument))
	default:
		return nil, call.Errorf("got a %s, expected a diff or the text of a patch", argument.Type())
	}
	result, err := call.performEffect(effect.Request{TreeMerge: &request})
	return &applyResultValue{result: result.Apply}, err
}

func (t *treeValue) apply(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeApply{Tree: t.id}
	if err := call.Unpack("zone??", (*stringList)(&request.Zone)); err != nil {
		return nil, err
	}
	if request.Zone != nil && len(request.Zone) == 0 {
		return nil, call.Errorf("zone is an empty list; pass a directory, or None to allow every path")
	}
	result, err := call.performEffect(effect.Request{TreeApply: &request})
	return &applyResultValue{result: result.Apply}, err
}

// applyResultValue is the result of tree.merge or tree.apply. It is true if the whole patch was applied.
type applyResultValue struct {
	immutable
	result *effect.ApplyResult
}

func (a *applyResultValue) Type() string         { return "landing" }
func (a *applyResultValue) String() string       { return fmt.Sprintf("<landing, ok=%s>", a.Truth()) }
func (a *applyResultValue) Truth() starlark.Bool { return starlark.Bool(a.result.Done) }
func (a *applyResultValue) jsonFields() []string {
	return []string{"ok", "files", "conflicts", "outside", "why", "needs_force"}
}
func (a *applyResultValue) AttrNames() []string { return a.jsonFields() }

func (a *applyResultValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "ok":
		return a.Truth(), nil
	case "files":
		return NewStringList(a.result.Files), nil
	case "conflicts":
		return NewStringList(a.result.Conflicts), nil
	case "outside":
		return NewStringList(a.result.Outside), nil
	case "needs_force":
		return starlark.Bool(a.result.IsForceable), nil
	case "why":
		return NewStringOrNone(a.result.FailureReason()), nil
	}
	return nil, nil
}
