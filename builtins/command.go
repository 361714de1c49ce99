package builtins

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

// commandLine unpacks a list of arguments, or a string for the shell.
type commandLine effect.CommandLine

func (c *commandLine) Unpack(value starlark.Value) error {
	if line, ok := value.(starlark.String); ok {
		c.Shell = string(line)
	} else if err := (*stringList)(&c.Argv).Unpack(value); err != nil {
		return err
	}
	// A shell exits 0 on an empty line, which would count as passing tests.
	if strings.TrimSpace(c.Shell) == "" && len(c.Argv) == 0 {
		return errors.New("the command is empty")
	}
	return nil
}

func executeCommand(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Exec
	var line commandLine
	if err := call.Unpack("argv", &line, "timeout_s??", (*durationSeconds)(&request.TimeoutS)); err != nil {
		return nil, err
	}
	request.Argv = line.Argv
	if request.Argv == nil {
		return nil, call.Errorf(`argv must be a list such as ["git", "status"], because exec does not use a shell`)
	}
	result, err := call.performEffect(effect.Request{Exec: &request})
	return &commandValue{result: result.Command}, err
}

// envVariables unpacks a dict of strings as NAME=value.
type envVariables []string

func (v *envVariables) Unpack(value starlark.Value) error {
	dict, ok := value.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %s, expected a dict", value.Type())
	}
	for key, item := range dict.Entries() {
		name, _ := starlark.AsString(key)
		text, ok := starlark.AsString(item)
		if !ok || name == "" || strings.Contains(name, "=") {
			return fmt.Errorf("got %s: %s, expected a variable name and a string value", key, item)
		}
		*v = append(*v, name+"="+text)
	}
	return nil
}

// commandValue is the result of a command. A failed one is false, and reading its stdout is an error.
type commandValue struct {
	immutable
	result *effect.CommandResult
}

func (c *commandValue) Type() string   { return "command" }
func (c *commandValue) String() string { return "<command that " + c.formatExitStatus() + ">" }
func (c *commandValue) Truth() starlark.Bool {
	return c.result.Code == 0 && !starlark.Bool(c.result.TimedOut)
}
func (c *commandValue) jsonFields() []string { return []string{"ok", "code", "timed_out", "output"} }
func (c *commandValue) AttrNames() []string  { return append(c.jsonFields(), "stdout") }

func (c *commandValue) formatExitStatus() string {
	if c.result.TimedOut {
		return "timed out"
	}
	return fmt.Sprintf("exited with code %d", c.result.Code)
}

func (c *commandValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "ok":
		return c.Truth(), nil
	case "code":
		return starlark.MakeInt(c.result.Code), nil
	case "timed_out":
		return starlark.Bool(c.result.TimedOut), nil
	case "output":
		return NewString(c.result.Output), nil
	case "stdout":
		if !c.Truth() {
			outputTail := strings.TrimSpace(strings.ToValidUTF8(c.result.Output[max(0, len(c.result.Output)-1000):], ""))
			return nil, fmt.Errorf("cannot read .stdout: the command %s (check .ok first, or read .output): %s", c.formatExitStatus(), outputTail)
		}
		return NewString(c.result.Stdout), nil
	}
	return nil, nil
}
