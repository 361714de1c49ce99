package scripttest

import (
	"fmt"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

// run implements the builtin run, which fails the test if the script fails.
func (s *suite) run(call *builtins.BuiltinCall) (starlark.Value, error) {
	run, result, err := s.executeScript(call)
	if err != nil {
		return nil, err
	}
	if result.Error != "" {
		return nil, fmt.Errorf("%s failed: %s", call.Args[0], formatValue(starlark.String(result.Error)))
	}
	return run.toValue(result)
}

// runFailing implements the builtin run_failing, which fails the test if the script succeeds.
func (s *suite) runFailing(call *builtins.BuiltinCall) (starlark.Value, error) {
	run, result, err := s.executeScript(call)
	if err != nil {
		return nil, err
	}
	if result.Error == "" {
		return nil, fmt.Errorf("expected %s to fail, but it returned %s", call.Args[0], formatValue(starlark.String(result.Text)))
	}
	return run.toValue(builtins.ExecutionResult{Error: result.Error})
}

// executeScript runs the script that call names. Its keyword arguments are passed as JSON, like those of an MCP host.
func (s *suite) executeScript(call *builtins.BuiltinCall) (run *fakeRun, result builtins.ExecutionResult, err error) {
	var name string
	if err := starlark.UnpackPositionalArgs(call.Name, call.Args, nil, 1, &name); err != nil {
		return nil, result, fmt.Errorf("%w (expected the script's name, followed by keyword arguments)", err)
	}
	program, err := s.scripts.load(name)
	if err != nil {
		return nil, result, call.Errorf("%w", err)
	}
	sig, err := parseSignature(*program)
	if err != nil {
		return nil, result, call.Errorf("%w", err)
	}
	run = s.newRun()
	run.maxCalls, run.includePaid = sig.MaxCalls, s.fixture.settings.Profile.Value == "max"
	args, err := run.bindArguments(sig, call.Kwargs)
	if err != nil {
		return nil, result, call.Errorf("%w", err)
	}
	result = builtins.Execute(builtins.ExecutionRequest{Program: *program, Args: args, Limits: s.limits}, newScheduler(run))
	return run, result, run.fixtureErr
}

func parseSignature(program effect.Program) (*signature.Signature, error) {
	file, err := signature.Dialect.Parse(program.Main, program.Sources[program.Main], 0)
	if err != nil {
		return nil, err
	}
	return signature.ParseSignature(file)
}

// bindArguments sets the run options in kwargs, and returns the script's arguments. They include each option that sig declares.
func (r *fakeRun) bindArguments(sig *signature.Signature, kwargs []starlark.Tuple) (signature.Args, error) {
	args := signature.Args{}
	for _, pair := range kwargs {
		name, value := string(pair[0].(starlark.String)), pair[1]
		isOption, err := r.setOption(name, value)
		if err != nil {
			return nil, err
		}
		encoded, err := builtins.EncodeJSON(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if !isOption || sig.Param(name) != nil {
			args[name] = signature.Arg{JSON: encoded}
		}
	}
	return args, nil
}

// setOption sets the run option name. It returns false if name is not an option that tests support.
func (r *fakeRun) setOption(name string, value starlark.Value) (isOption bool, err error) {
	switch name {
	case "include_paid":
		r.includePaid = bool(value.Truth())
	case "max_calls":
		if starlark.AsInt(value, &r.maxCalls) != nil {
			return true, fmt.Errorf("max_calls is %s, expected an integer", value)
		}
	case "max_credits":
		credits, ok := starlark.AsFloat(value)
		if !ok || credits < 0 {
			return true, fmt.Errorf("max_credits is %s, expected a non-negative number", value)
		}
		r.maxCredits = &credits
	default:
		return false, nil
	}
	return true, nil
}

// toValue returns the struct that run and run_failing return to a test.
func (r *fakeRun) toValue(result builtins.ExecutionResult) (_ starlark.Value, err error) {
	var decoded starlark.Value = starlark.None
	if result.JSON != "" {
		if decoded, err = signature.DecodeJSON(result.JSON); err != nil {
			return nil, err
		}
	}
	return builtins.NewStruct(starlark.StringDict{
		"result": decoded, "text": starlark.String(result.Text),
		"outcome": builtins.NewStringOrNone(result.Outcome), "error": builtins.NewStringOrNone(result.Error),
		"calls": builtins.NewList(r.calls, (*laneCall).toValue), "commands": builtins.NewStringList(r.commandLines),
		"questions": builtins.NewStringList(r.questions), "logs": builtins.NewStringList(r.logs),
		"files": r.fixture.checkout.toDict(), "artifacts": r.artifacts.toDict(), "seconds": starlark.Float(r.elapsedSeconds),
	}), nil
}
