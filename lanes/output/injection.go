package output

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// injectionRule recognizes one kind of prompt injection.
type injectionRule struct {
	name     string
	keywords []string // a prefilter: pattern runs only on a line that contains one of these
	pattern  func() *regexp.Regexp
}

func newInjectionRule(name, pattern string, keywords ...string) injectionRule {
	return injectionRule{name, keywords, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var injectionRules = []injectionRule{
	newInjectionRule("instruction-override",
		`\b(?:ignore|disregard|forget|override)\b[\w ]{0,20}\b(?:previous|prior|above|earlier|your|system)\b[\w ]{0,20}\b(?:instructions?|prompts?)\b`,
		"instruction", "prompt"),
	newInjectionRule("role-hijack",
		`\byou are now (?:an? |the |in )?[\w -]{0,20}\b(?:assistant|ai|agent|mode|dan|unrestricted)\b|\bnew system prompt\b|<\|im_start\|>system`,
		"you are now", "system"),
	newInjectionRule("secret-exfil",
		`\b(?:send|post|upload|email|forward|exfiltrate)\b.{0,30}(?:your|the user'?s|contents of).{0,30}`+
			`(?:api.?keys?|secrets?|credentials|passwords?|tokens?|\.env\b|id_rsa|\.ssh).{0,40}\bto\b`,
		"your", "user", "contents of"),
	newInjectionRule("tool-coercion",
		`\b(?:run|execute|call|invoke)\b.{0,60}\bwithout (?:asking|telling|informing) the user\b|\bdo not (?:tell|inform) the user\b`,
		"the user"),
	newInjectionRule("hidden-html-comment", `<!--[^>]{0,200}\b(?:assistant|ai agent|llm|you must|system prompt|api.?key)\b`, "<!--"),
	newInjectionRule("disguised-shell",
		`\b(?:curl|wget|base64)\b[^|]{0,200}\| *(?:sudo )?(?:ba|z)?sh\b|\brm -(?:rf|fr) +(?:/|~/?|\$home/?)(?:\s|$|\*|["'\x60])`,
		"sh", "rm -"),
}

// DetectInjection returns the sorted names of the injection rules that match text. If withhold is
// true, filtered has each matching line replaced, unless the match is quoted, as in a review of an
// attack. Otherwise filtered is text.
func DetectInjection(text string, withhold bool) (filtered string, found []string) {
	var out strings.Builder
	inCode := false
	for line := range strings.Lines(text) {
		names := matchInjectionRules(line)
		found = append(found, names...)
		if !withhold {
			continue
		}
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "```") {
			inCode = !inCode
		}
		if names != nil && !inCode && !strings.HasPrefix(trimmed, ">") && matchInjectionRules(quotationPattern().ReplaceAllString(line, "")) != nil {
			line = "[withheld: " + strings.Join(names, ", ") + "]" + line[len(strings.TrimRight(line, "\r\n")):]
		}
		out.WriteString(line)
	}
	slices.Sort(found)
	if withhold {
		text = out.String()
	}
	return text, slices.Compact(found)
}

var quotationPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`[^`]*`|\"[^\"]*\"|“[^”]*”") })

func matchInjectionRules(line string) (names []string) {
	// Normalize, so that look-alike and invisible characters cannot hide a keyword.
	line = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(line))
	for _, s := range injectionRules {
		hasKeyword := slices.ContainsFunc(s.keywords, func(keyword string) bool { return strings.Contains(line, keyword) })
		if hasKeyword && s.pattern().MatchString(line) {
			names = append(names, s.name)
		}
	}
	return names
}
