package output

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// minSecretBytes is the length of the shortest assigned value that is redacted.
const minSecretBytes = 8

// secretSuffixes end the names of secrets, in lower case and without separators.
var secretSuffixes = []string{
	"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "accountkey", "secretkeybase",
}

var (
	// assignedValue matches an operator, an optional opening quote, and the value.
	assignedValuePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(:=|=>|[:=])([ \t]*)(?:(\\?["'\x60])([^\s"'\x60\\]+)\\?["'\x60]|([\w+/~!@#%^*.-]+=*)([(\[<]?))`)
	})
	// reference matches a value that names a secret: a template, a variable, a path, or a URL.
	referencePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[$%<{\[]|~?\.{0,2}/[\w.-]+/)|^[A-Z]+(?:_[A-Z0-9]+)+$|://|[$#]\{|\$\(`)
	})
	// identifier matches unquoted code: a member, a name with no digit but the last, or a sized type.
	identifierPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[!*@]?(?:[A-Za-z_]\w*!?(?:\.#?[A-Za-z_]\w*!?)+|[A-Za-z_]+(?:-[A-Za-z]+)?\d?|[A-Za-z_]+(?:2|8|16|32|64|128|256|512)[A-Z_][A-Za-z_]*|[\d_.]+)[.!]?$`)
	})
)

// redactAssignments replaces each literal that is assigned to the name of a secret, as
// in api_key=abc123def456. Code such as token = next(lexer) has no literal.
func redactAssignments(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '=' && text[i] != ':' {
			continue
		}
		name := getNameBefore(text[max(0, i-128):i])
		if !isSecretName(name) {
			continue
		}
		if start, end := findSecretLiteral(name, text[i:min(len(text), i+4096)]); end > 0 {
			out.WriteString(text[copied:i+start] + redacted)
			copied = i + end
			i = copied - 1
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// getNameBefore returns the identifier or quoted key at the end of text.
func getNameBefore(text string) string {
	text = strings.TrimRight(text, " \t\"'\\]")
	start := len(text)
	for start > 0 && (isAlphanumeric(text[start-1]) || text[start-1] == '_' || text[start-1] == '-') {
		start--
	}
	return text[start:]
}

var separatorRemover = strings.NewReplacer("_", "", "-", "")

func isSecretName(name string) bool {
	name = separatorRemover.Replace(strings.ToLower(name))
	return slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// findSecretLiteral returns the span of the secret in text, which starts at the operator
// after name. end is 0 if the value is not a secret.
func findSecretLiteral(name, text string) (start, end int) {
	match := assignedValuePattern().FindStringSubmatchIndex(text)
	if match == nil {
		return 0, 0
	}
	isQuoted := match[8] >= 0
	start, end = match[10], match[11]
	if isQuoted {
		start, end = match[8], match[9]
	}
	value := text[start:end]
	var isSecret bool
	switch {
	case len(value) < minSecretBytes || referencePattern().MatchString(value):
	case isQuoted: // in a parser, a token is often a plain word
		isSecret = !strings.HasSuffix(strings.ToLower(name), "token") || strings.ContainsAny(value, "0123456789") || len(value) >= 24
	case match[13] > match[12]: // a call, an index or a generic type
	case start == 1 && text[0] == '=' && name == strings.ToUpper(name): // a line of a shell script or .env file
		isSecret = !strings.Contains(value, ".") || !identifierPattern().MatchString(value)
	case start == 1 && text[0] == '=' && len(value) >= 12 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == "":
		isSecret = !strings.HasPrefix(text[end:], ",") && !strings.HasPrefix(text[end:], ")") // which follow a keyword argument
	default:
		isSecret = !identifierPattern().MatchString(value)
	}
	if !isSecret {
		return 0, 0
	}
	return start, end
}
