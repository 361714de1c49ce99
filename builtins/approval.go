package builtins

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

func requestApproval(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Approve
	if err := call.Unpack("question", &request.Question); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Approve: &request})
	return starlark.Bool(result.Bool), err
}

func readInbox(call *BuiltinCall) (starlark.Value, error) {
	if err := call.Unpack(); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Inbox: &effect.Inbox{}})
	return NewStringList(result.Texts), err
}

func approveAndExecuteCommands(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Act
	var commands starlark.Value
	if err := call.Unpack("commands", &commands, "why", &request.Reason); err != nil {
		return nil, err
	}
	if err := call.checkWriteAllowed(); err != nil {
		return nil, err
	}
	for _, item := range toValueList(commands) {
		var line commandLine
		if err := line.Unpack(item); err != nil {
			return nil, call.Errorf("commands: %w", err)
		}
		request.Commands = append(request.Commands, effect.CommandLine(line))
	}
	if lines := request.Commands; len(lines) > 1 && lines[0].Argv == nil && !strings.Contains(lines[0].Shell, " ") {
		return nil, call.Errorf(`commands must be a list of commands; to pass the arguments of one command, nest the list: [[%q, …]]`, lines[0].Shell)
	}
	if len(request.Commands) == 0 {
		return &actionValue{approved: true}, nil // an empty list needs no approval
	}
	result, err := call.performEffect(effect.Request{Act: &request})
	return &actionValue{approved: result.Bool, commands: result.Commands}, err
}

// actionValue is the result of act. It is true if the user approved and every command succeeded.
type actionValue struct {
	immutable
	approved bool
	commands []effect.CommandResult
}

func (a *actionValue) Type() string         { return "action" }
func (a *actionValue) String() string       { return fmt.Sprintf("<action, ok=%s>", a.Truth()) }
func (a *actionValue) jsonFields() []string { return []string{"ok", "approved", "results"} }
func (a *actionValue) AttrNames() []string  { return a.jsonFields() }

func (a *actionValue) Truth() starlark.Bool {
	return starlark.Bool(a.approved && !slices.ContainsFunc(a.commands, func(c effect.CommandResult) bool { return c.Code != 0 }))
}

func (a *actionValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "ok":
		return a.Truth(), nil
	case "approved":
		return starlark.Bool(a.approved), nil
	case "results":
		return NewList(a.commands, func(c effect.CommandResult) starlark.Value { return &commandValue{result: &c} }), nil
	}
	return nil, nil
}
