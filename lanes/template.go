package lanes

import (
	"os"
	"slices"
	"strings"

	"cli-bridge/lanes/internal/pattern"
)

// MaxArgumentBytes is Linux's limit on the length of one command-line argument.
const MaxArgumentBytes = 128<<10 - 1

// optionalPlaceholders have no value in some calls, and in no query such as Spec.Version.
var optionalPlaceholders = []string{"model", "effort", "session", "files"}

var placeholderPattern = pattern.New(`\$\{(?-i:[A-Z_][A-Z0-9_]*)\}|\{[a-z_]+\}`)

// Expand replaces each {name} in template by values[name], if present, and each ${VARIABLE} by its
// value in the environment. It makes one pass, so the text of a prompt is never expanded.
func Expand(template string, values map[string]string) string {
	if !strings.Contains(template, "{") {
		return template
	}
	return placeholderPattern().ReplaceAllStringFunc(template, func(placeholder string) string {
		name := strings.Trim(placeholder, "${}")
		if placeholder[0] == '$' {
			return os.Getenv(name)
		}
		if value, ok := values[name]; ok {
			return value
		}
		return placeholder
	})
}

// ExpandAll applies Expand to each of templates.
func ExpandAll(templates []string, values map[string]string) []string {
	expanded := make([]string, len(templates))
	for i, template := range templates {
		expanded[i] = Expand(template, values)
	}
	return expanded
}

// HasPlaceholder reports whether one of templates contains {name}.
func HasPlaceholder(templates []string, name string) bool {
	return slices.ContainsFunc(templates, func(template string) bool { return strings.Contains(template, "{"+name+"}") })
}

// HasPromptPlaceholder reports whether one of templates contains the prompt.
func HasPromptPlaceholder(templates []string) bool {
	return HasPlaceholder(templates, "task") || HasPlaceholder(templates, "task_json")
}
