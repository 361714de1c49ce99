package allowlist

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// valueKind constrains a value. It is one of the constants below, or choices separated by |.
type valueKind string

const (
	kindText   valueKind = "text"
	kindNumber valueKind = "number"
	kindPath   valueKind = "path" // a path or revision that stays inside the working directory
	kindName   valueKind = "name" // letters, digits and ._-
	kindRef    valueKind = "ref"  // anything but a URL, which would name another host
	kindRepo   valueKind = "repo" // OWNER/REPO, with no host
)

func parseKind(term string) (valueKind, error) {
	if term == "" {
		return kindText, nil
	}
	if inner := strings.Trim(term, "<>"); inner != "" && term == "<"+inner+">" {
		return valueKind(inner), nil
	}
	return "", fmt.Errorf("%q must be <text>, <number>, <path>, <name>, <ref>, <repo>, or choices such as <json|table>", term)
}

func (k valueKind) check(value string) error {
	var isValid bool
	var expected string
	switch k {
	case kindText:
		isValid = true
	case kindNumber:
		isValid, expected = consistsOf(value, digits), "a number"
	case kindPath:
		isValid, expected = filepath.IsLocal(value) && !slices.Contains(strings.Split(filepath.ToSlash(value), "/"), ".."), "a relative path without \"..\""
	case kindName:
		isValid, expected = consistsOf(value, nameCharacters), "a name of letters, digits, \".\", \"_\" and \"-\""
	case kindRef:
		isValid, expected = !strings.Contains(value, ":/"), "a number or a name (URLs are not allowed)"
	case kindRepo:
		owner, rest, _ := strings.Cut(value, "/")
		isValid, expected = consistsOf(owner, nameCharacters) && consistsOf(rest, nameCharacters), "OWNER/REPO"
	default:
		choices := strings.Split(string(k), "|")
		isValid, expected = slices.Contains(choices, value), "one of "+strings.Join(choices, ", ")
	}
	if !isValid {
		return fmt.Errorf("%q is not %s", value, expected)
	}
	return nil
}

const (
	digits         = "0123456789"
	nameCharacters = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"
)

func consistsOf(value, characters string) bool {
	return value != "" && strings.Trim(value, characters) == ""
}
