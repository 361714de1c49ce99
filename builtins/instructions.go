package builtins

import (
	"strings"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

// setInstructions applies value, the instructions argument of ask or build, to request.
func (call *BuiltinCall) setInstructions(request *effect.Call, value starlark.Value) error {
	const expected = `True, False, "committed", a diff or the text of a patch`
	switch value := value.(type) {
	case nil:
	case starlark.Bool:
		request.NoInstructions = !bool(value)
	case *diffValue:
		request.InstructionsBeforePatch = value.diff.Path
	case starlark.String:
		if value == "committed" {
			request.CommittedInstructions = true
			return nil
		}
		if lines := "\n" + string(value); !strings.Contains(lines, "\ndiff --git ") && !strings.Contains(lines, "\n+++ ") {
			return call.Errorf("instructions is %.40q, expected %s; pass custom instructions in prompt or role", string(value), expected)
		}
		saved, err := call.saveDiff(string(value))
		request.InstructionsBeforePatch = saved.diff.Path
		return err
	default:
		return call.Errorf("instructions is a %s, expected %s", value.Type(), expected)
	}
	return nil
}
