package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
)

// backtraceEndFrames is the number of frames that are shown at each end of a long backtrace.
const backtraceEndFrames = 8

// branchError wraps the error of a child branch, whose call stack is appended to its parent's in a backtrace.
type branchError struct{ error }

func (e branchError) Unwrap() error { return e.error }

// FormatError renders a script's error with its file, line and backtrace, quoting
// from sources.
func FormatError(err error, sources map[string]string) string {
	return formatError(err, sources, Predeclared)
}

func formatError(err error, sources map[string]string, predeclared func() starlark.StringDict) string {
	var resolveErrs resolve.ErrorList
	var syntaxErr syntax.Error
	switch {
	case errors.As(err, &resolveErrs):
		messages := make([]string, len(resolveErrs))
		for i, e := range resolveErrs {
			name, undefined := strings.CutPrefix(e.Msg, "undefined: ")
			name, _, hinted := strings.Cut(name, " ")
			if fix := findNameHint(name); undefined && fix != "" {
				e.Msg = fmt.Sprintf("undefined: %s: %s", name, fix)
			} else if undefined && !hinted {
				e.Msg += cmp.Or(suggest.FormatHint(name, append(predeclared().Keys(), starlark.Universe.Keys()...)), ": define it, or load it from a file")
			}
			messages[i] = e.Error() + quoteSourceLine(e.Pos, sources)
		}
		return strings.Join(messages, "\n")
	case errors.As(err, &syntaxErr):
		line := quoteSourceLine(syntaxErr.Pos, sources)
		if fix := findSyntaxHint(syntaxErr.Msg, getSourceLine(syntaxErr.Pos, sources)); fix != "" {
			syntaxErr.Msg += ": " + fix
		}
		return syntaxErr.Error() + line
	}

	message, stack := unwindError(err)
	frames := slices.DeleteFunc(slices.Clone(stack), func(frame starlark.CallFrame) bool { return frame.Pos.Line == 0 })
	isUserFrame := func(frame starlark.CallFrame) bool {
		return !strings.HasPrefix(frame.Pos.Filename(), signature.Presets) || strings.HasSuffix(frame.Pos.Filename(), "_test.star")
	}
	// If a builtin fails and no frame is in the user's code, a backtrace of preset lines is of no use to the user.
	if len(frames) == 0 || stack.At(0).Pos.Line == 0 && !slices.ContainsFunc(frames, isUserFrame) {
		return strings.TrimPrefix(message, "fail: ")
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\nBacktrace (most recent call last):", frames[len(frames)-1].Pos, message)
	for i, frame := range frames {
		if i < backtraceEndFrames || i >= len(frames)-backtraceEndFrames {
			fmt.Fprintf(&b, "\n  %s: in %s%s", frame.Pos, frame.Name, quoteSourceLine(frame.Pos, sources))
		} else if i == backtraceEndFrames {
			fmt.Fprintf(&b, "\n  … %d more", len(frames)-2*backtraceEndFrames)
		}
	}
	return b.String()
}

// unwindError returns the innermost message of err, and the call stack across all branches. Frames of builtins
// have line 0.
func unwindError(err error) (message string, stack starlark.CallStack) {
	message = err.Error()
	var outer, inner starlark.CallStack
	for ; err != nil; err = errors.Unwrap(err) {
		switch err := err.(type) { //nolint:errorlint // the loop visits each link of the chain
		case branchError:
			outer, inner = append(outer, inner...), nil
			message = err.Error()
		case *starlark.EvalError:
			inner, message = err.CallStack, err.Msg
		}
	}
	return strings.TrimPrefix(message, "Starlark computation cancelled: "), append(outer, inner...)
}

func getSourceLine(pos syntax.Position, sources map[string]string) string {
	number := int32(0)
	for line := range strings.Lines(sources[pos.Filename()]) {
		number++
		if number == pos.Line {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

func quoteSourceLine(pos syntax.Position, sources map[string]string) string {
	if line := getSourceLine(pos, sources); line != "" {
		return fmt.Sprintf("\n    %.160s", line)
	}
	return ""
}
