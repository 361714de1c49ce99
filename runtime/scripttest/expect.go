package scripttest

import (
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"cli-bridge/builtins"
	"cli-bridge/lanes/output"
)

// maxQuotedBytes limits each value in a failure message.
const maxQuotedBytes = 3000

// formatValue formats value for a failure message. A multi-line string becomes an unquoted, indented block.
func formatValue(value starlark.Value) string {
	text, isText := starlark.AsString(value)
	if !isText || !strings.Contains(text, "\n") {
		text = value.String()
	}
	if len(text) > maxQuotedBytes {
		text = output.Head(text, maxQuotedBytes) + "…"
	}
	if strings.Contains(text, "\n") {
		return "\n  | " + strings.ReplaceAll(text, "\n", "\n  | ")
	}
	return text
}

func expectEqual(call *builtins.BuiltinCall) (starlark.Value, error) {
	var actual, expected starlark.Value
	if err := call.Unpack("got", &actual, "want", &expected); err != nil {
		return nil, err
	}
	isEqual, err := starlark.EqualDepth(actual, expected, 100)
	if err != nil || isEqual {
		return starlark.None, err
	}
	actualText, separator := formatValue(actual), ", "
	if strings.Contains(actualText, "\n") {
		separator = "\n"
	}
	return nil, fmt.Errorf("got %s%sexpected %s", actualText, separator, formatValue(expected))
}

func expectTrue(call *builtins.BuiltinCall) (starlark.Value, error) {
	var actual starlark.Value
	if err := call.Unpack("got", &actual); err != nil {
		return nil, err
	}
	if !actual.Truth() {
		return nil, fmt.Errorf("got %s, expected a true value", formatValue(actual))
	}
	return starlark.None, nil
}

func expectContains(call *builtins.BuiltinCall) (starlark.Value, error) {
	return checkMembership(call, true)
}
func expectLacks(call *builtins.BuiltinCall) (starlark.Value, error) {
	return checkMembership(call, false)
}

// checkMembership checks that the first argument contains every other argument, or none of them if shouldContain is false.
func checkMembership(call *builtins.BuiltinCall, shouldContain starlark.Bool) (starlark.Value, error) {
	if len(call.Args) < 2 || len(call.Kwargs) > 0 {
		return nil, call.Errorf("expected a string, list or dict, followed by one or more items to search for, as positional arguments")
	}
	for _, part := range call.Args[1:] {
		found, err := starlark.Binary(syntax.IN, part, call.Args[0])
		switch {
		case err != nil:
			return nil, call.Errorf("%w", err)
		case found == shouldContain:
		case bool(shouldContain):
			return nil, fmt.Errorf("%s is not in %s", formatValue(part), formatValue(call.Args[0]))
		default:
			return nil, fmt.Errorf("expected no %s in %s", formatValue(part), formatValue(call.Args[0]))
		}
	}
	return starlark.None, nil
}

func expectMatches(call *builtins.BuiltinCall) (starlark.Value, error) {
	var text, pattern string
	if err := call.Unpack("text", &text, "pattern", &pattern); err != nil {
		return nil, err
	}
	isMatch, err := regexp.MatchString(pattern, text)
	if err != nil || isMatch {
		return starlark.None, err
	}
	return nil, fmt.Errorf("the pattern `%s` does not match %s", pattern, formatValue(starlark.String(text)))
}
