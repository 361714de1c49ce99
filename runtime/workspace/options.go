package workspace

import (
	"slices"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/catalog"
)

// Options that tools accept in addition to their own parameters. A script that has a
// parameter of the same name also receives the value. Callers must not modify these.
var (
	IncludePaidOption = NewOptionalParam("include_paid", signature.Bool, "Also use metered lanes")
	AsyncOption       = NewOptionalParam("async", signature.Bool, "Run in the background")
	// LimitOptions are kept by a resume, unless it overrides them.
	LimitOptions = []signature.Param{
		NewOptionalParam("max_calls", signature.Int, "Maximum lane calls"),
		NewOptionalParam("max_credits", signature.Float, "Maximum credits"),
		NewOptionalParam("deadline_s", signature.Float, "Seconds until the run pauses"),
		IncludePaidOption,
		NewOptionalParam("wait_for_limits", signature.Bool, "Wait for a rate limit to reset"),
	}
	// RunOptions are accepted by every script.
	RunOptions = slices.Concat(commonOptions, LimitOptions, []signature.Param{
		AsyncOption,
		NewOptionalParam("resume_id", signature.String, "A run to continue"),
		NewOptionalParam("dry_run", signature.Bool, "Only estimate the calls"),
	})

	outputFormatOption = NewOptionalParam("output_format", signature.String, "Result format").WithChoices("markdown", "text", "json")
	commonOptions      = []signature.Param{NewOptionalParam("cwd", signature.String, "Working directory"), outputFormatOption}
)

// NewRequiredParam returns a parameter that has no default.
func NewRequiredParam(name string, kind signature.Kind, help string) signature.Param {
	return signature.Param{Name: name, Kind: kind, Help: help}
}

// NewOptionalParam returns a parameter whose default is None. A numeric one must not be negative.
func NewOptionalParam(name string, kind signature.Kind, help string) signature.Param {
	param := signature.Param{Name: name, Kind: kind, Help: help, Default: starlark.None}
	if kind == signature.Int || kind == signature.Float {
		param.Min = new(0.0)
	}
	return param
}

// HasParam reports whether one of params is named name.
func HasParam(params []signature.Param, name string) bool {
	return slices.ContainsFunc(params, func(param signature.Param) bool { return param.Name == name })
}

// ListExtraOptions returns the options of tool that its signature sig does not declare as parameters.
func ListExtraOptions(tool *catalog.Tool, sig *signature.Signature) []signature.Param {
	return slices.DeleteFunc(slices.Clone(listOptions(tool)), func(option signature.Param) bool { return HasParam(sig.Params, option.Name) })
}

func listOptions(tool *catalog.Tool) []signature.Param {
	if tool.Path == "" && tool.Name != "workflow" { // workflow forwards the run options to a script
		return commonOptions
	}
	return RunOptions
}

// IsCustomFormat reports whether format is an output_format that only a script defines, such as "sarif".
func IsCustomFormat(format string) bool { return format != "" && !outputFormatOption.Accepts(format) }
