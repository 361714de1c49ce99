package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

// verify implements the worktree method that runs a test command on the worktree's changes. The argument
// restore lists files, such as tests, that are reset to their original content while the command runs.
func (t *treeValue) verify(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeVerify{Tree: t.id}
	err := call.Unpack("cmd", (*commandLine)(&request.CommandLine), "timeout_s??", (*durationSeconds)(&request.TimeoutS),
		"env??", (*envVariables)(&request.Env), "restore??", (*stringList)(&request.Restore))
	if err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{TreeVerify: &request})
	return newGate(result.Gate), err
}

// gateValue is the result of tree.verify. It is true when the command passed.
type gateValue struct {
	immutable
	command commandValue
	result  *effect.Gate
}

func newGate(result *effect.Gate) starlark.Value {
	if result == nil {
		return starlark.None
	}
	return &gateValue{command: commandValue{result: &result.Command}, result: result}
}

func (g *gateValue) Type() string         { return "gate" }
func (g *gateValue) String() string       { return fmt.Sprintf("<gate, %s>", g.result.Status) }
func (g *gateValue) Truth() starlark.Bool { return g.result.Status == effect.GatePassed }
func (g *gateValue) AttrNames() []string  { return append(g.jsonFields(), "stdout") }

func (g *gateValue) jsonFields() []string {
	return append(g.command.jsonFields(), "status", "why", "baseline", "excluded", "left_out", "builder_dependencies")
}

func (g *gateValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "ok":
		return g.Truth(), nil
	case "status":
		return NewString(string(g.result.Status)), nil
	case "why":
		return NewStringOrNone(g.result.Reason), nil
	case "baseline":
		return newGate(g.result.Baseline), nil
	case "excluded":
		return NewStringList(g.result.Excluded), nil
	case "left_out":
		return NewStringList(g.result.LeftOut), nil
	case "builder_dependencies":
		return starlark.Bool(g.result.UsesBuilderDependencies), nil
	}
	return g.command.Attr(name)
}
