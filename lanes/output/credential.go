package output

import (
	"slices"
	"strings"
)

var (
	// credentialWords mark a variable as a credential when one is a whole word of its name.
	credentialWords = []string{
		"KEY", "KEYS", "PASS", "PAT", "PWD", "PW", "AUTH", "AUTHORIZATION", "CREDS", "DSN", "JWT", "BEARER", "COOKIE", "WEBHOOK", "SECRETS",
	}
	// credentialSuffixes do so at the end of a word, as in PGPASSWORD.
	credentialSuffixes = []string{
		"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "SSHPASS",
	}
)

// IsCredential reports whether an environment variable contains or locates a credential, based on its
// name or the format of its value.
func IsCredential(name, value string) bool {
	return hasCredentialName(name) && !isBooleanLiteral(value) || isCredentialValue(value)
}

// isCredentialValue reports whether value is a token, a URL or connection string with a
// password, a private key, or an HTTP header that authorizes.
func isCredentialValue(value string) bool {
	if !strings.ContainsAny(value, " \t\n") {
		return redactAssignments(redactPatterns(value)) != value
	}
	lowered := strings.ToLower(value)
	return strings.HasPrefix(lowered, "authorization:") || strings.HasPrefix(lowered, "bearer ") || strings.Contains(lowered, ";password=") ||
		strings.Contains(value, "PRIVATE KEY-----") || strings.HasPrefix(value, "{") && redactAssignments(value) != value
}

func hasCredentialName(name string) bool {
	name = strings.ToUpper(name)
	if name == "PWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return slices.ContainsFunc(splitWords(name), isCredentialWord)
}

func splitWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' })
}

func isCredentialWord(word string) bool {
	return slices.Contains(credentialWords, word) || slices.ContainsFunc(credentialSuffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
}

func isBooleanLiteral(value string) bool {
	return slices.Contains([]string{"", "0", "1", "true", "false", "on", "off", "yes", "no"}, strings.ToLower(value))
}
