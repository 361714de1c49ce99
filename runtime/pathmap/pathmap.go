// Package pathmap replaces directory paths in text, so that references to the checkout become references to
// a worktree.
package pathmap

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"cli-bridge/lanes/fsutil"
)

// Mapping replaces the directory From by To. A mapping with From equal to To exempts that directory from
// shorter mappings.
type Mapping struct{ From, To string }

// Map is a set of mappings, of which the longest that matches applies.
type Map []Mapping

// Replace returns text with each mapped directory replaced. With a mapping from /src/app
// it changes /src/app/x and -I/src/app, but neither /src/app2 nor /old/src/app.
func (m Map) Replace(text string) string {
	present := slices.DeleteFunc(slices.Clone(m), func(mapping Mapping) bool { return !strings.Contains(text, mapping.From) })
	if len(present) == 0 {
		return text
	}
	slices.SortStableFunc(present, func(a, b Mapping) int { return cmp.Compare(len(b.From), len(a.From)) })
	var replaced strings.Builder
	for start := 0; start < len(text); {
		index := slices.IndexFunc(present, func(mapping Mapping) bool {
			end := start + len(mapping.From)
			return strings.HasPrefix(text[start:], mapping.From) && isPathStart(text, start) && (end == len(text) || !isNameByte(text[end]))
		})
		if index < 0 {
			replaced.WriteByte(text[start])
			start++
			continue
		}
		replaced.WriteString(present[index].To)
		start += len(present[index].From)
	}
	return replaced.String()
}

func isNameByte(char byte) bool {
	return char > unicode.MaxASCII || unicode.IsLetter(rune(char)) || unicode.IsDigit(rune(char)) || strings.IndexByte("._-", char) >= 0
}

// isPathStart reports whether a path can start at text[index]: it is preceded by a separator, or only by a
// flag such as -I.
func isPathStart(text string, index int) bool {
	start := index
	for start > 0 && isNameByte(text[start-1]) {
		start--
	}
	return start == index || text[start] == '-' && (start == 0 || text[start-1] != '/')
}

var absolutePathPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/[^\s:;,'"=|&<>()]+`) })

// WithAliases adds a mapping for each path in text that reaches a mapped directory
// through a symlink.
func (m Map) WithAliases(text string) Map {
	extended := slices.Clone(m)
	for _, path := range absolutePathPattern().FindAllString(text, -1) {
		path = filepath.Clean(path)
		if fsutil.RealPath(path) == path {
			continue
		}
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			resolved := fsutil.RealPath(path)
			if target := m.Replace(resolved); target != resolved && path != resolved {
				extended = append(extended, Mapping{path, target})
			}
		}
	}
	return extended
}
