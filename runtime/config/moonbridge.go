package config

import "strings"

// Moonbridge contains the moonbridge-compatible settings, whose variables start with MOONBRIDGE_. The
// runtime enforces AllowedDirs and Strict; scripts read the others.
type Moonbridge struct {
	AllowedDirs Paths
	Strict      bool

	Adapter                            string
	Model, KimiModel, CodexModel       string
	Timeout, KimiTimeout, CodexTimeout Seconds
	MaxAgents                          int

	Sandbox          sandboxSwitch
	SandboxKeep      bool
	MaxDiff, MaxCopy int
}

func (m *Moonbridge) listSettings() []Setting {
	return []Setting{
		{"moonbridge.allowed_dirs", "", "The only directories that any run may work in or change. Empty allows all.", &m.AllowedDirs},
		{"moonbridge.strict", "off", "Refuse to serve or run while `moonbridge.allowed_dirs` is empty.", &m.Strict},
		{"moonbridge.adapter", "", "The lane of `spawn_agent`. By default kimi, codex, or else any that can build.", &m.Adapter},
		{"moonbridge.model", "", "The default model of an agent.", &m.Model},
		{"moonbridge.kimi_model", "", "The default model of a kimi agent.", &m.KimiModel},
		{"moonbridge.codex_model", "", "The default model of a codex agent.", &m.CodexModel},
		{"moonbridge.timeout", "1800", "The default timeout of an agent, in seconds.", &m.Timeout},
		{"moonbridge.kimi_timeout", "0", "The default timeout of a kimi agent, in seconds. 0 uses `moonbridge.timeout`.", &m.KimiTimeout},
		{"moonbridge.codex_timeout", "1800", "The default timeout of a codex agent, in seconds.", &m.CodexTimeout},
		{"moonbridge.max_agents", "10", "Maximum number of agents in one `spawn_agents_parallel`.", &m.MaxAgents},
		{"moonbridge.sandbox", "off", "Return an agent's changes as a diff instead of applying them.", &m.Sandbox},
		{"moonbridge.sandbox_keep", "off", "With `moonbridge.sandbox`, also save a copy of the agent's files with the run.", &m.SandboxKeep},
		{"moonbridge.sandbox_max_diff", "500000", "Maximum size of the diff in an agent's result, in bytes. A longer diff is saved to a file, whose path is returned.", &m.MaxDiff},
		{"moonbridge.sandbox_max_copy", "0", "Maximum size of an agent's sandbox, in bytes. 0 uses `max_snapshot_bytes`.", &m.MaxCopy},
	}
}

// retiredMoonbridgeVariables are variables of moonbridge that are accepted and ignored.
var retiredMoonbridgeVariables = []string{"MOONBRIDGE_LOG_LEVEL", "MOONBRIDGE_SKIP_UPDATE_CHECK"}

// sandboxSwitch is a boolean that also accepts "copy" as true.
type sandboxSwitch bool

func (s *sandboxSwitch) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "copy") {
		*s = true
		return nil
	}
	return assignText((*bool)(s), string(text))
}
