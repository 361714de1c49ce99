package effect

import (
	"fmt"
	"path/filepath"
	"strings"
)

// This file contains the argument checks that real runs and script tests share.

// Validate returns an error unless Name is the relative path of a file.
func (a Artifact) Validate() error {
	if !filepath.IsLocal(a.Name) || filepath.Clean(a.Name) == "." {
		return fmt.Errorf("name is %q, expected a relative file name such as report.md", a.Name)
	}
	return nil
}

// Validate returns an error unless each path in Restore is inside the checkout.
func (v TreeVerify) Validate() error {
	for _, name := range v.Restore {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("restore contains %q, expected a path relative to the checkout's root", name)
		}
	}
	return nil
}

// ValidateConversationID returns an error unless id is valid as the argument conversation of ask.
func ValidateConversationID(id string) error {
	if len(id) > 64 || strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return fmt.Errorf(`conversation is %.80q, expected "new" or an id of at most 64 letters, digits, _ and -`, id)
	}
	return nil
}
