package builtins

import (
	"cmp"
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

// ExecutionRequest is a script to execute, with its arguments.
type ExecutionRequest struct {
	Program effect.Program
	Args    signature.Args
	Limits  Limits
	// Consent is a question that the user must approve before the script starts, or "".
	Consent string
}

// Limits bound one execution, with all the scripts that it calls.
type Limits struct {
	Steps         uint64
	ParallelItems int
	CallDepth     int
}

// ExecutionResult is the result of an execution.
type ExecutionResult struct {
	JSON    string // the return value of main
	Text    string // the return value, rendered for users and MCP hosts
	Outcome string // the "outcome" member of the return value
	Error   string // the script's error with its backtrace, or ""
}

// Execute runs a script until it finishes, and passes its effects to handler. A script can exhaust memory or crash
// the Go runtime, so call Execute only in a dedicated process.
func Execute(request ExecutionRequest, handler effect.Handler) ExecutionResult {
	lib := newLibrary()
	var execution ExecutionResult
	err := newScheduler(handler, request.Limits).run(func(b *branch) (starlark.Value, error) {
		main, err := lib.add(request.Program)
		if err != nil {
			return nil, err
		}
		args, err := main.sig.Bind(request.Args)
		if err != nil {
			return nil, err
		}
		if request.Consent != "" {
			answer, err := (&BuiltinCall{branch: b}).performEffect(effect.Request{Approve: &effect.Approve{Question: request.Consent}})
			if !answer.Bool {
				return nil, cmp.Or(err, errors.New("the user denied approval, so the script was not started"))
			}
		}
		b.script = &script{library: lib, canWrite: main.sig.Writes}
		globals, result, err := b.runMain(main, args)
		if err != nil {
			return nil, err
		}
		// A stale run is not approved, so render it as inconclusive. If render fails on that outcome, use the original
		// result.
		if downgraded := downgradeApproval(result); b.scheduler.isStale && downgraded != nil {
			if err := execution.renderResult(b.thread, downgraded, globals["render"]); err == nil {
				return nil, nil
			}
		}
		return nil, execution.renderResult(b.thread, result, globals["render"])
	})
	if err != nil {
		execution.Error = FormatError(err, lib.sources)
	}
	return execution
}

// downgradeApproval returns a copy of result with the outcome "inconclusive", or nil if its outcome is not
// "approved".
func downgradeApproval(result starlark.Value) starlark.Value {
	if outcome, _ := starlark.AsString(getMember(result, "outcome")); outcome != "approved" {
		return nil
	}
	inconclusive := starlark.String("inconclusive")
	switch result := result.(type) {
	case *starlark.Dict:
		downgraded := result.Union(new(starlark.Dict))
		_ = downgraded.SetKey(starlark.String("outcome"), inconclusive) // the copy is not frozen
		return downgraded
	case *starlarkstruct.Struct:
		fields := starlark.StringDict{}
		result.ToStringDict(fields)
		fields["outcome"] = inconclusive
		return NewStruct(fields)
	}
	return nil
}

// renderResult sets JSON, Outcome and Text from main's result. Text comes from render if that is callable.
func (e *ExecutionResult) renderResult(thread *starlark.Thread, result, render starlark.Value) (err error) {
	e.JSON, err = EncodeJSON(result)
	if errors.As(err, new(failedReplyError)) {
		return err
	}
	if err != nil {
		return fmt.Errorf("return value of main: %w", err)
	}
	if outcome, ok := getMember(result, "outcome").(starlark.String); ok {
		e.Outcome = string(outcome)
	}
	if _, ok := render.(starlark.Callable); !ok {
		e.Text = formatMarkdown(result)
		return nil
	}
	rendered, err := starlark.Call(thread, render, starlark.Tuple{result}, nil)
	if err != nil {
		return err
	}
	text, ok := rendered.(starlark.String)
	if !ok {
		return fmt.Errorf("render returned %s, expected a string", rendered.Type())
	}
	e.Text = string(text)
	return nil
}
