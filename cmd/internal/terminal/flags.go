package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/textfile"
)

// toFlagName returns the flag name of the parameter name, which may be written with hyphens or underscores.
func toFlagName(name string) string {
	switch name = strings.ReplaceAll(name, "_", "-"); name {
	case "async":
		return "detach"
	case "resume-id":
		return "resume"
	}
	return name
}

// addParamFlags adds a flag for each parameter. The values are collected in args
// without validation, because the runtime validates them as it does those of an MCP host.
func addParamFlags(flags *pflag.FlagSet, params []signature.Param, args signature.Args) {
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		// --timeout is --timeout-s, and --architect is --architect-lane.
		for _, suffix := range []string{"", "-s", "-lane"} {
			if slices.ContainsFunc(params, func(p signature.Param) bool { return toFlagName(p.Name) == toFlagName(name)+suffix }) {
				return pflag.NormalizedName(toFlagName(name) + suffix)
			}
		}
		return pflag.NormalizedName(toFlagName(name))
	})
	for _, p := range params {
		if flags.Lookup(p.Name) != nil { // the script declares a parameter named detach or resume
			continue
		}
		flag := flags.VarPF(paramFlagValue{p, args}, toFlagName(p.Name), "", formatFlagHelp(p))
		flag.NoOptDefVal = p.NoOptDefault
		if p.Kind == signature.Bool {
			flag.NoOptDefVal = "true"
		}
	}
}

func (a *app) addCwdFlag(flags *pflag.FlagSet) {
	flags.StringVar(&a.cwd, "cwd", a.cwd, "Working directory")
}

// addOutputFlags adds --json, --mock and --quiet, except one whose name is already a parameter of the script.
func (a *app) addOutputFlags(flags *pflag.FlagSet) {
	outputFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	outputFlags.BoolVar(&a.asJSON, "json", false, "Print one JSON object")
	outputFlags.BoolVar(&a.engine.Mock, "mock", false, "Replace every lane with a mock that responds immediately")
	outputFlags.BoolVarP(&a.isQuiet, "quiet", "q", false, "Print no progress")
	flags.AddFlagSet(outputFlags)
}

func formatFlagHelp(p signature.Param) string {
	parts := []string{strings.ReplaceAll(p.Help, "`", "'")} // pflag takes backquoted text as the name of the value
	if p.Choices != nil {
		choices := make([]string, len(p.Choices))
		for i, choice := range p.Choices {
			choices[i] = signature.FormatValue(choice)
		}
		parts = append(parts, "("+strings.Join(choices, ", ")+")")
	}
	if p.Required() {
		parts = append(parts, "(required)")
	} else if p.HasDefault() && bool(p.Default.Truth()) {
		parts = append(parts, "(default: "+signature.FormatValue(p.Default)+")")
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// paramFlagValue is a pflag.Value that appends each occurrence of the flag of param to args.
type paramFlagValue struct {
	param signature.Param
	args  signature.Args
}

func (v paramFlagValue) Type() string   { return string(v.param.Kind) }
func (v paramFlagValue) String() string { return "" }

func (v paramFlagValue) Set(value string) error {
	v.args[v.param.Name] = signature.Arg{Strings: append(v.args[v.param.Name].Strings, value)}
	return nil
}

// joinFlagValues turns "--fast false" into "--fast=false". pflag would set
// the flag to true, and take "false" as a positional argument.
func joinFlagValues(flags *pflag.FlagSet, args []string) (joined []string) {
	for i := 0; i < len(args); i++ {
		name, isLong := strings.CutPrefix(args[i], "--")
		flag := flags.Lookup(name)
		switch {
		case args[i] == "--":
			return append(joined, args[i:]...)
		case !isLong || flag == nil || i+1 == len(args):
			joined = append(joined, args[i])
		case isFlagValue(flag, args[i+1]):
			joined = append(joined, args[i]+"="+args[i+1])
			i++
		default:
			joined = append(joined, args[i])
		}
	}
	return joined
}

// isFlagValue reports whether nextArg, which follows flag on the command line, is its value.
func isFlagValue(flag *pflag.Flag, nextArg string) bool {
	if flag.NoOptDefVal == "" { // the flag requires a value
		return true
	}
	if strings.EqualFold(nextArg, "true") || strings.EqualFold(nextArg, "false") {
		return true
	}
	isBool := flag.NoOptDefVal == "true"
	return !isBool && !strings.HasPrefix(nextArg, "-")
}

// listPositionalParams returns the parameters that positional arguments fill: the required
// ones and an optional task, except those that a flag has set in args.
func listPositionalParams(params []signature.Param, args signature.Args) []signature.Param {
	return slices.DeleteFunc(slices.Clone(params), func(p signature.Param) bool {
		_, isSet := args[p.Name]
		return isSet || !p.Required() && p.Name != "task"
	})
}

// bindPositionals adds positionals to args, in parameter order. If the last parameter is a string or a list, it
// takes all remaining ones. One extra argument may name a bool parameter to set, as in "doctor deep".
func bindPositionals(sig *signature.Signature, args signature.Args, positionals []string) error {
	params := listPositionalParams(sig.Params, args)
	for i, p := range params {
		if len(positionals) == 0 {
			break
		}
		values := positionals[:1]
		if i == len(params)-1 && (p.Kind == signature.List || p.Kind == signature.String) {
			values = positionals
		}
		positionals = positionals[len(values):]
		if p.Kind == signature.String {
			values = []string{strings.Join(values, " ")}
		}
		args[p.Name] = signature.Arg{Strings: values}
	}
	if len(positionals) == 0 {
		return nil
	}
	if p := sig.Param(positionals[0]); len(positionals) == 1 && p != nil && p.Kind == signature.Bool {
		args[positionals[0]] = signature.Arg{Strings: []string{"true"}}
		return nil
	}
	return job.Usagef("unexpected positional argument %.60q; quote a value that contains spaces, and pass optional parameters as flags", positionals[0])
}

// readStdinInto replaces the value "-" in args with the content of stdin. At most one value may be "-".
func readStdinInto(args signature.Args, maxBytes int) error {
	var stdinValues []*string
	for _, arg := range args {
		for i := range arg.Strings {
			if arg.Strings[i] == "-" {
				stdinValues = append(stdinValues, &arg.Strings[i])
			}
		}
	}
	if len(stdinValues) == 0 {
		return nil
	}
	if len(stdinValues) > 1 {
		return job.Usagef("%d arguments have the value -, but stdin can be read only once", len(stdinValues))
	}
	stdin := &io.LimitedReader{R: os.Stdin, N: int64(maxBytes) + 1}
	text, err := textfile.Decode(stdin)
	if stdin.N == 0 {
		return job.UsageError{Err: textfile.TooLargeError{Path: "stdin", Limit: maxBytes, Setting: "max_read_bytes"}}
	}
	if err != nil {
		return fmt.Errorf("cannot read stdin: %w", err)
	}
	*stdinValues[0] = text
	return nil
}
