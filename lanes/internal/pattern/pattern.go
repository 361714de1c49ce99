// Package pattern defers the compilation of regular expressions, which would slow the program's start.
package pattern

import (
	"regexp"
	"sync"
)

// New returns a function that compiles expr, case-insensitively, on its first call.
func New(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + expr) })
}
