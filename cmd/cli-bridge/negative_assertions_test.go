package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// thirdPartyText lists the negated literals that other software defines.
var thirdPartyText = []string{
	"lacks the necessary blob", // an error of git apply --3way
	"ZgotmplZ",                 // html/template's placeholder for an unsafe value
	"<img", "href",             // HTML
	"outputSchema", "anyOf", // MCP and JSON Schema
}

// negatedMatch matches a txtar line that negates stdout, stderr or grep. Group 1 is
// the pattern if it is quoted, and group 2 if it is not.
var negatedMatch = regexp.MustCompile(`^(?:\[\S+\] )*! (?:stdout|stderr|grep) (?:'((?:[^']|'')*)'|(\S+))`)

// A negative assertion on text that nothing can print always passes. So each literal of a
// negated pattern must occur in the product's strings, in testdata/fixtures, or elsewhere
// in the same test file. Comments do not count.
func TestNegativeAssertions_CanFail(t *testing.T) {
	t.Parallel()
	sharedText := readProductText(t) + strings.Join(thirdPartyText, "\n")
	for glob, split := range map[string]func(string) ([]string, string){
		"testdata/scripts/*.txtar": splitScriptNegations,
		"cmd/cli-bridge/*_test.go": splitGoNegations,
	} {
		paths, err := filepath.Glob(filepath.Join(repoRoot, glob))
		requireNoError(t, err)
		patternCount := 0
		for _, path := range paths {
			source, err := os.ReadFile(path)
			requireNoError(t, err)
			patterns, otherText := split(string(source))
			patternCount += len(patterns)
			for _, pattern := range patterns {
				parsed, err := syntax.Parse(pattern, syntax.Perl)
				requireNoError(t, err)
				for _, literal := range listLiterals(parsed) {
					if !strings.Contains(otherText, literal) && !strings.Contains(sharedText, literal) {
						t.Errorf("%s: the negated pattern %#q cannot fail: %q is in neither the product nor the test's data; update it to the current message",
							filepath.Base(path), pattern, literal)
					}
				}
			}
		}
		if patternCount == 0 {
			t.Errorf("found no negated pattern in %s", glob)
		}
	}
}

// splitScriptNegations returns the negated patterns of a txtar script, and its other lines without comments.
func splitScriptNegations(source string) (patterns []string, otherText string) {
	var other strings.Builder
	for line := range strings.Lines(source) {
		if match := negatedMatch.FindStringSubmatch(line); match != nil {
			patterns = append(patterns, strings.ReplaceAll(match[1], "''", "'")+match[2])
		} else if !strings.HasPrefix(line, "#") {
			other.WriteString(line)
		}
	}
	return patterns, other.String()
}

// splitGoNegations returns the string literals of source that start with "!", without that
// prefix, and the text of its other string literals.
func splitGoNegations(source string) (patterns []string, otherText string) {
	var other []string
	for _, literal := range listGoStrings(source) {
		if pattern, negated := strings.CutPrefix(literal, "!"); negated {
			patterns = append(patterns, pattern)
		} else {
			other = append(other, literal)
		}
	}
	return patterns, strings.Join(other, "\n")
}

// listGoStrings returns the values of the string literals in Go source.
func listGoStrings(source string) (values []string) {
	var lexer scanner.Scanner
	lexer.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	for {
		switch _, kind, text := lexer.Scan(); kind {
		case token.EOF:
			return values
		case token.STRING:
			value, _ := strconv.Unquote(text) // the source compiles
			values = append(values, value)
		}
	}
}

// listLiterals returns the runs of literal text in a regular expression, without
// the separators that formatting code adds around a name.
func listLiterals(expression *syntax.Regexp) (literals []string) {
	if expression.Op == syntax.OpLiteral {
		return []string{strings.Trim(string(expression.Rune), ` ":(`)}
	}
	for _, sub := range expression.Sub {
		literals = append(literals, listLiterals(sub)...)
	}
	return literals
}

var commentLine = regexp.MustCompile(`(?m)^\s*(#|//).*$`)

// readProductText returns the string literals of the product's Go files, and the text
// of its presets, lane definitions and templates and of testdata/fixtures.
func readProductText(t *testing.T) string {
	var text strings.Builder
	for _, dir := range []string{"builtins", "cmd/internal", "lanes", "presets", "runtime", "testdata/fixtures"} {
		requireNoError(t, filepath.WalkDir(filepath.Join(repoRoot, dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains(entry.Name(), "_test.") {
				return err
			}
			source, err := os.ReadFile(path)
			if extension := filepath.Ext(path); extension == ".go" {
				text.WriteString(strings.Join(listGoStrings(string(source)), "\n") + "\n")
			} else if slices.Contains([]string{".star", ".json", ".html", ".sh"}, extension) {
				text.Write(commentLine.ReplaceAll(source, nil))
			}
			return err
		}))
	}
	return text.String()
}
