// Package allowlist decides which commands a script may run in the user's checkout. It matches exact
// subcommands and flags, and never searches a value for keywords: --label delete is allowed.
package allowlist

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/builtins/suggest"
)

//go:embed rules.txt
var builtInRulesText string

// Programs returns the programs that have built-in rules.
func Programs() []string { return []string{"git", "gh", "docker", "kubectl"} }

// List is a set of allow-list rules.
type List struct {
	rules    []*rule
	disabled []string // programs whose built-in rules are not enabled
}

// New returns a List with the built-in rules of programs, and extraRules. A rule for a subcommand that
// already has one extends it.
func New(programs, extraRules []string) (*List, error) {
	l := &List{}
	for _, terms := range parseBuiltInRules() {
		if !slices.Contains(programs, terms[0]) {
			l.disabled = append(l.disabled, terms[0])
		} else if err := l.addRule(terms); err != nil {
			return nil, err
		}
	}
	for _, program := range programs {
		if !slices.Contains(Programs(), program) && program != "none" {
			return nil, fmt.Errorf("setting exec.enable: no built-in rules for %q (available: %s); add rules for it to exec.allow",
				program, strings.Join(Programs(), ", "))
		}
	}
	for _, line := range extraRules {
		if err := l.addRule(strings.Fields(line)); err != nil {
			return nil, fmt.Errorf("setting exec.allow: invalid rule %q: %w", line, err)
		}
	}
	return l, nil
}

// parseBuiltInRules returns the terms of each rule in rules.txt. An indented line continues the
// previous one. A line that starts with an upper-case name defines a group, which is expanded in
// place.
func parseBuiltInRules() (rules [][]string) {
	groups := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(builtInRulesText, "\n  ", " ")) {
		switch terms := strings.Fields(line); {
		case len(terms) == 0 || terms[0] == "#":
		case terms[0] == strings.ToUpper(terms[0]):
			groups[terms[0]] = terms[1:]
		default:
			rules = append(rules, terms)
		}
	}
	for i, terms := range rules {
		for j := 0; j < len(terms); j++ {
			for groups[terms[j]] != nil {
				terms = slices.Concat(terms[:j], groups[terms[j]], terms[j+1:])
			}
		}
		rules[i] = terms
	}
	return rules
}

// addRule adds a rule given as its terms, or extends the existing rule for the same subcommand.
func (l *List) addRule(terms []string) error {
	end := slices.IndexFunc(terms, func(term string) bool { return strings.ContainsAny(term[:1], "-+<") })
	if end < 0 {
		end = len(terms)
	}
	if end == 0 {
		return errors.New("a rule must start with the program name")
	}
	r := l.findRule(terms[:end])
	if r == nil || len(r.command) < end {
		r = &rule{command: terms[:end], booleanFlags: map[string]bool{}, valueFlags: map[string]valueKind{}}
		l.rules = append(l.rules, r)
	}
	return r.extend(terms[end:])
}

// findRule returns the rule whose command is the longest prefix of argv, or nil.
func (l *List) findRule(argv []string) (found *rule) {
	for _, r := range l.rules {
		if len(r.command) <= len(argv) && slices.Equal(r.command, argv[:len(r.command)]) && (found == nil || len(r.command) > len(found.command)) {
			found = r
		}
	}
	return found
}

// Flags returns the allowed flags of command, and whether it has a rule.
func (l *List) Flags(command []string) (flags []string, hasRule bool) {
	if r := l.findRule(command); r != nil {
		return r.listFlags(), true
	}
	return nil, false
}

// Check returns the normalized command to run for argv, or an error if no rule allows it.
func (l *List) Check(argv []string) ([]string, error) {
	if len(argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	r := l.findRule(argv)
	if r == nil {
		return nil, l.newUnlistedError(argv)
	}
	checked, err := r.check(argv[len(r.command):])
	if err != nil {
		return nil, fmt.Errorf("%s: %w. To allow it, add a rule to the setting exec.allow", r, err)
	}
	return checked, nil
}

func (l *List) newUnlistedError(argv []string) error {
	var programs, subcommands []string
	for _, r := range l.rules {
		programs = append(programs, r.command[0])
		if r.command[0] == argv[0] {
			subcommands = append(subcommands, strings.Join(r.command[1:], " "))
		}
	}
	programs = slices.Compact(slices.Sorted(slices.Values(programs)))
	switch {
	case slices.Contains(l.disabled, argv[0]):
		return fmt.Errorf("%s is disabled; to allow its read-only commands, add it to the setting exec.enable", argv[0])
	case subcommands == nil:
		return fmt.Errorf("the program %q is not allowed%s. To allow one of its read-only commands, add a rule to the setting exec.allow", argv[0], suggest.FormatHint(argv[0], programs))
	}
	return fmt.Errorf("%q is not allowed. The read-only commands of %s are: %s. Add a rule to the setting exec.allow, or use act() to run the command with the user's approval",
		strings.Join(argv[:min(3, len(argv))], " "), argv[0], strings.Join(subcommands, ", "))
}
