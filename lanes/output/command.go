package output

import (
	"strconv"
	"strings"
	"unicode"
)

// FormatCommand returns argv as a shell command line for display. An argument that
// contains a non-printable character is written as a Go string literal, so that
// no argument can hide text or appear as two.
func FormatCommand(argv []string) string {
	quoted := make([]string, len(argv))
	for i, arg := range argv {
		if HasNonPrintable(arg) {
			quoted[i] = strconv.Quote(arg)
		} else {
			quoted[i] = QuoteShellArg(arg)
		}
	}
	return strings.Join(quoted, " ")
}

// HasNonPrintable reports whether text contains a non-printable character or invalid UTF-8.
func HasNonPrintable(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// QuoteShellArg returns arg in a form that a POSIX shell reads as one literal argument.
func QuoteShellArg(arg string) string {
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+@:,=%", r)
	}
	if arg != "" && !strings.ContainsFunc(arg, needsQuotes) {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}
