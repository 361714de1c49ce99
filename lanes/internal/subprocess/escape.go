package subprocess

import (
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cli-bridge/lanes"
)

// escapePrompt prevents a CLI that has no option for it from running a leading /command
// in prompt, and from attaching the file in dir that an @mention names.
func escapePrompt(spec *lanes.Spec, prompt, dir string) string {
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		prompt = spec.SlashPrefix + prompt
	}
	if spec.AtEscape == "" || !strings.Contains(prompt, "@") {
		return prompt
	}
	isMention := startsWithWord
	if !spec.AtSearches {
		isMention = newPathMatcher(dir)
	}
	var escaped strings.Builder
	for {
		before, after, found := strings.Cut(prompt, "@")
		escaped.WriteString(before)
		prompt = after
		switch {
		case !found:
			return escaped.String()
		case isMention(after):
			escaped.WriteString(spec.AtEscape)
		default:
			escaped.WriteByte('@')
		}
	}
}

func startsWithWord(text string) bool { return text != "" && !strings.ContainsAny(text[:1], " \t\r\n") }

// newPathMatcher returns a function that reports whether text may start with a path from dir.
// It checks only the first component, so it does not depend on how a CLI finds the end of a path.
func newPathMatcher(dir string) func(text string) bool {
	entries, _ := os.ReadDir(dir) // on an error, the CLI finds no file there either
	return func(text string) bool {
		return text != "" && strings.ContainsAny(text[:1], `/.~!"'\`) || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			word, _, _ := strings.Cut(entry.Name(), " ")
			if word == "" || len(text) < len(word) || !strings.EqualFold(text[:len(word)], word) {
				return false
			}
			next, _ := utf8.DecodeRuneInString(text[len(word):])
			return next > unicode.MaxASCII || !unicode.IsLetter(next) && !unicode.IsDigit(next)
		})
	}
}
