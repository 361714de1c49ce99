package lanetest

import (
	"regexp"
	"strings"
)

// narrowRunPattern returns a -run pattern that selects only the named test, and
// those of its subtests that pattern selects.
func narrowRunPattern(pattern, testName string) string {
	names := strings.Split(testName, "/")
	exact := "^" + strings.ReplaceAll(regexp.QuoteMeta(testName), "/", "$/^") + "$"
	var narrowed []string
	for _, alternative := range splitOutsideBrackets(pattern, '|') {
		levels := splitOutsideBrackets(alternative, '/')
		if !levelsMatch(levels, names) {
			continue
		}
		if len(levels) <= len(names) {
			return exact
		}
		narrowed = append(narrowed, exact+"/"+strings.Join(levels[len(names):], "/"))
	}
	if len(narrowed) == 0 {
		return exact
	}
	return strings.Join(narrowed, "|")
}

func levelsMatch(levels, names []string) bool {
	for i := range min(len(levels), len(names)) {
		// Package testing writes spaces in names and patterns as underscores.
		if matched, _ := regexp.MatchString(strings.ReplaceAll(levels[i], " ", "_"), names[i]); !matched {
			return false
		}
	}
	return true
}

func splitOutsideBrackets(pattern string, separator byte) []string {
	var parts []string
	start, groupDepth, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass:
			inClass = c != ']'
		case c == '[':
			inClass = true
		case c == '(':
			groupDepth++
		case c == ')':
			groupDepth--
		case c == separator && groupDepth == 0:
			parts = append(parts, pattern[start:i])
			start = i + 1
		}
	}
	return append(parts, pattern[start:])
}
