package instructions

import (
	"regexp"
	"strings"
	"sync"
)

// maxImportDepth is the longest chain of imports that is followed.
const maxImportDepth = 5

var (
	importPattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)@((?:\\ |\S)+)`) })
	codeSpanPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("``.*?``|`[^`]*`") })
)

// findImports returns the path of each @path in Markdown text, except in code
// blocks and code spans. A path that ends in punctuation is also returned without it.
func findImports(text string) (targets []string) {
	var fence string // that opened the current code block
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "~~~") || strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
		case strings.Contains(line, "@"):
			for _, match := range importPattern().FindAllStringSubmatch(codeSpanPattern().ReplaceAllString(line, "_"), -1) {
				target, _, _ := strings.Cut(strings.ReplaceAll(match[1], `\ `, " "), "#")
				targets = append(targets, target, strings.TrimRight(target, ".,;:!?)"))
			}
		}
	}
	return deduplicate(targets)
}
