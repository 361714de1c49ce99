package scriptgen

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
)

// option is a flag that a help text describes.
type option struct {
	flag    string // its longest spelling
	kind    signature.Kind
	choices []string
	help    string
}

// helpParser parses the help layouts of cobra, kubectl, argparse, clap, getopt, git and Go's flag.
type helpParser struct {
	// declaration matches the spellings at the start of a line, each with any value.
	declaration, spelling, choices, usage *regexp.Regexp
}

func newHelpParser() helpParser {
	const flag = `--?(?:\[no-\])?[A-Za-z0-9][\w-]*`
	const value = `(?:\[=\S+\]|=\S*[^\s,]| <[^>]*>\S*| [^\s-](?:\S*[^\s,])?)?`
	return helpParser{
		declaration: regexp.MustCompile(`^(` + flag + value + `(?:, ` + flag + value + `)*)(?:$|\t|  +)(.*)`),
		spelling:    regexp.MustCompile(`(` + flag + `)(` + value + `)`),
		choices:     regexp.MustCompile(`\{([\w-]+(?:[|,][\w-]+)+)\}`),
		usage:       regexp.MustCompile(`(?i)usage:?\s+(.*)`),
	}
}

// parseOptions returns the flags that a help text describes, in order, except --help and --version.
func (h helpParser) parseOptions(text string) (all []option) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		match := h.declaration.FindStringSubmatch(strings.TrimSpace(lines[i]))
		if match == nil || measureIndent(lines[i]) == 0 {
			continue
		}
		// A description continues on lines that are indented more than a sibling flag would be.
		words := []string{match[2]}
		for depth := measureIndent(lines[i]); i+1 < len(lines) && h.isContinuation(lines[i+1], depth); i++ {
			words = append(words, lines[i+1])
		}
		o := h.parseOption(match[1], strings.Join(words, " "))
		if o.flag != "--help" && o.flag != "--version" && !slices.ContainsFunc(all, func(other option) bool { return other.flag == o.flag }) {
			all = append(all, o)
		}
	}
	return all
}

func (h helpParser) isContinuation(line string, depth int) bool {
	trimmed := strings.TrimSpace(line)
	isFlag := h.declaration.MatchString(trimmed) && measureIndent(line) <= depth+len("-x, ")
	return trimmed != "" && measureIndent(line) > depth && !isFlag
}

func measureIndent(line string) int {
	return len(strings.ReplaceAll(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t", "        "))
}

func (h helpParser) parseOption(declaration, description string) (o option) {
	var value string
	for _, match := range h.spelling.FindAllStringSubmatch(declaration, -1) {
		if flag := strings.Replace(match[1], "[no-]", "", 1); len(flag) > len(o.flag) {
			o.flag = flag
		}
		if match[2] != "" {
			value = strings.Trim(match[2], " =:<>[]")
			if value == "" { // kubectl's =[]:
				value = "strings"
			}
		}
	}
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(description), " "), ". ")
	o.help, o.kind = output.TruncateLine(sentence, 120), inferKind(value)
	if match := h.choices.FindStringSubmatch(value + " " + description); match != nil && o.kind == signature.String {
		o.choices = strings.FieldsFunc(match[1], func(r rune) bool { return r == '|' || r == ',' })
	}
	return o
}

// inferKind infers a flag's type from value, which is its placeholder or its default.
func inferKind(value string) signature.Kind {
	_, parseErr := strconv.Atoi(value)
	switch word := strings.ToLower(value); {
	case slices.Contains([]string{"", "true", "false"}, word):
		return signature.Bool
	case parseErr == nil || slices.Contains([]string{"int", "uint", "int32", "int64", "n", "num", "number"}, word):
		return signature.Int
	case slices.Contains([]string{"strings", "stringarray", "list"}, word) || word != "..." && strings.HasSuffix(word, "..."):
		return signature.List
	}
	return signature.String
}

// takesOperands reports whether the usage line is missing, or has any word besides command and its
// flags.
func (h helpParser) takesOperands(text string, command []string) bool {
	match := h.usage.FindStringSubmatch(text)
	if match == nil {
		return true
	}
	return slices.ContainsFunc(strings.Fields(match[1]), func(word string) bool {
		word = strings.ToLower(strings.Trim(word, "[]<>()|."))
		return word != "" && word[0] != '-' && !slices.Contains(command, word) && !slices.Contains([]string{"flags", "option", "options"}, word)
	})
}

// findSummary returns the first line of prose in a help text, or "".
func findSummary(text string) string {
	afterHeading := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		isUsage := strings.HasPrefix(strings.ToLower(trimmed), "usage")
		if trimmed != "" && !isUsage && !afterHeading && measureIndent(line) == 0 && !strings.HasSuffix(trimmed, ":") && strings.Contains(trimmed, " ") {
			return output.TruncateLine(trimmed, 200)
		}
		afterHeading = isUsage && strings.HasSuffix(trimmed, ":")
	}
	return ""
}
