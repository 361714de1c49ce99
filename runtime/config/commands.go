package config

import "cli-bridge/runtime/allowlist"

// Lines is a list setting. In an environment variable, its items are separated by semicolons.
type Lines []string

// CheckCommand checks argv against the exec allow-list, and returns the normalized command.
func (s *Settings) CheckCommand(argv []string) ([]string, error) {
	list, err := allowlist.New(s.ExecEnable, s.ExecAllow)
	if err != nil {
		return nil, err
	}
	return list.Check(argv)
}
