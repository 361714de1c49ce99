package builtins

import (
	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

func readBudget(call *BuiltinCall) (starlark.Value, error) {
	if err := call.Unpack(); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{Budget: &effect.Budget{}})
	if err != nil {
		return nil, err
	}
	getRemaining := func(limit, used float64, isZeroALimit bool) starlark.Value {
		if limit == 0 && !isZeroALimit {
			return starlark.None
		}
		return starlark.Float(max(0, limit-used))
	}
	usage := result.BudgetUsage
	return NewStruct(starlark.StringDict{
		"calls": starlark.MakeInt(usage.Calls), "max_calls": starlark.MakeInt(usage.MaxCalls), "calls_left": starlark.MakeInt(max(0, usage.MaxCalls-usage.Calls)),
		"credits": starlark.Float(usage.Credits), "credits_left": getRemaining(usage.MaxCredits, usage.Credits, usage.HasMaxCredits),
		"seconds": starlark.Float(usage.Seconds), "seconds_left": getRemaining(usage.DeadlineS, usage.Seconds, false),
	}), nil
}
