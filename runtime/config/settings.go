// Package config gathers settings and lane definitions from the user's and the
// project's config.json, the lanes file and the environment.
package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"cli-bridge/builtins/suggest"
)

// Settings has one field for each entry of Table.
type Settings struct {
	LanesFile       Path
	ExtraPath       Paths
	AllowLanes      Names
	FamilyOverrides Names
	DisableBuild    bool
	Host            string
	HideHost        bool
	Mock            bool

	Profile        Choice
	FreeOnly       bool
	PaidDailyLimit int
	DailyCreditCap float64

	MaxParallel      int
	Retries          int
	RateLimitTimeout Seconds
	IdleTimeout      Seconds
	CooldownQuota    Seconds
	CooldownAuth     Seconds
	MaxDepth         int
	Sandbox          bool
	AllowedDirs      Paths

	SandboxWritable Paths
	PassEnv         Names
	RedactPrompts   bool

	ExecEnable Names
	ExecAllow  Lines

	Warm          Choice
	WarmProcesses int
	WarmMemoryMB  int
	WarmIdle      Seconds

	TreeSetup   string
	CopyIgnored bool
	PoolTrees   int
	PoolBytes   int

	Terse         Choice
	TerseMinChars int
	ConvoMaxChars int

	Tools, EnabledTools, DisabledTools Names
	Lean, InlineWrites                 bool

	Guard          Choice
	Wait           Seconds
	InlineMaxChars int
	MaxOutputBytes int
	Log            Choice
	LogFile        Path
	NotifyCommand  string

	KeepDays  float64
	KeepBytes int

	MaxScriptBytes    int
	MaxScriptMemoryMB int
	MaxSteps          int
	MaxCompute        Seconds
	MaxPromptBytes    int
	MaxReadBytes      int
	MaxParallelItems  int
	MaxCallDepth      int
	MaxSnapshotFiles  int
	MaxSnapshotBytes  int

	Moonbridge Moonbridge
}

// Names is a list setting. In an environment variable, its items are separated by commas.
type Names []string

// Choice is a setting whose Value is one of a fixed set of strings.
type Choice struct {
	Value   string
	allowed []string
}

func (c *Choice) withAllowed(values ...string) *Choice {
	c.allowed = values
	return c
}

// MarshalText returns c.Value.
func (c *Choice) MarshalText() ([]byte, error) { return []byte(c.Value), nil }

// UnmarshalText accepts one of the allowed values, in any letter case.
func (c *Choice) UnmarshalText(text []byte) error {
	c.Value = strings.ToLower(string(text))
	if !slices.Contains(c.allowed, c.Value) {
		return fmt.Errorf("expected one of %s, got %q%s", strings.Join(c.allowed, ", "), text, suggest.FormatHint(c.Value, c.allowed))
	}
	return nil
}

// Path is a file path setting. In a config file, it is relative to that file's directory.
type Path string

// Paths is a list of Path values. In an environment variable, they are separated as in PATH.
type Paths []string

// Seconds is a duration in seconds.
type Seconds float64

// Duration converts s, clamped to about 30 years to avoid overflow.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(min(s, 1e9)) * float64(time.Second))
}

// Setting describes one key of config.json and its environment variable.
type Setting struct {
	Key     string
	Default string // in the syntax of the environment variable
	Help    string
	field   any // a pointer into Settings; see assignText
}

// Variable returns the name of the setting's environment variable.
func (s Setting) Variable() string {
	name := strings.ToUpper(strings.ReplaceAll(s.Key, ".", "_"))
	if strings.HasPrefix(s.Key, "moonbridge.") {
		return name
	}
	return "CLI_BRIDGE_" + name
}

// ListSettings lists every setting, bound to the fields of s.
func (s *Settings) ListSettings() []Setting {
	return append([]Setting{
		{"lanes_file", "", "The path of a JSON file that lists additional lanes.", &s.LanesFile},
		{"extra_path", defaultBinDirs, "Directories searched for a lane's executable after PATH.", &s.ExtraPath},
		{"allow_lanes", "", "The only lanes that may be used.", &s.AllowLanes},
		{"family_overrides", "", "`lane:family` pairs that set a lane's family, regardless of which model answers.", &s.FamilyOverrides},
		{"disable_build", "off", "Reject every `build` call.", &s.DisableBuild},
		{"host", "", "The calling lane or MCP client. Overrides the client name that it reports.", &s.Host},
		{"hide_host", "off", "The host's own `ask_<lane>` requires a `model`.", &s.HideHost},
		{"mock", "off", "Replace every lane with a mock that answers immediately, as `--mock` does.", &s.Mock},
		{"profile", "balanced", "`max` makes `include_paid` the default, and `saver` ignores it.", s.Profile.withAllowed(Profiles...)},
		{"free_only", "off", "Use only lanes whose cost is `free`, even if another is requested by name.", &s.FreeOnly},
		{"paid_daily_limit", "100", "Maximum calls per UTC day for a `paid` lane that has no `daily_limit`. 0 is unlimited.", &s.PaidDailyLimit},
		{"daily_credit_cap", "0", "Maximum credits per UTC day across all lanes. 0 is unlimited.", &s.DailyCreditCap},
		{"max_parallel", "0", "Maximum concurrent calls across all lanes, per process. 0 is unlimited.", &s.MaxParallel},
		{"retries", "1", "Number of retries of an `ask` after a failure of kind `failed`.", &s.Retries},
		{"limit_patience_s", "15", "Seconds for which a rate-limited lane may retry when there is no fallback lane.", &s.RateLimitTimeout},
		{"idle_timeout_s", "300", "Timeout in seconds for a CLI that sends no event outside a tool call; doubled when there is no fallback lane. 0 disables it.", &s.IdleTimeout},
		{"cooldown_quota_s", "3600", "Maximum cooldown in seconds after a rate limit whose reset time the lane did not report.", &s.CooldownQuota},
		{"cooldown_auth_s", "1800", "Seconds for which a lane that is not logged in is excluded from pools.", &s.CooldownAuth},
		{"max_depth", "1", "Maximum nesting depth of bridges. At 1, a bridge started by a lane cannot call a lane.", &s.MaxDepth},
		{"sandbox", "on", "Let lanes and worktree commands write only to the [allow-list](security.md#the-sandbox), with Landlock.", &s.Sandbox},
		{"sandbox_writable", "", "Additional directories and files that sandboxed processes may write to.", &s.SandboxWritable},
		{"pass_env", "", "[Credentials](security.md#secrets) passed to lanes in addition to their own: `NAME` or `lane:NAME`, where `*` is a wildcard.", &s.PassEnv},
		{"redact_prompts", "on", "Replace the [secrets](security.md#secrets) in a prompt before it is sent.", &s.RedactPrompts},
		{"allowed_dirs", "", "Directories that `fs` may read in addition to the run's working directory.", &s.AllowedDirs},
		{"exec.enable", "git,gh", "The programs whose built-in read-only commands `exec` may run, of `git`, `gh`, `docker` and `kubectl`; or `none`.", &s.ExecEnable},
		{"exec.allow", "", "Additional [rules](mcp.md#the-allow-list) for `exec`. In the environment variable, separate them with `;`.", &s.ExecAllow},
		{"warm", "on", "Keep a lane's process running for its next `ask`. In a terminal, `on` starts doing so at the lane's second `ask`, and `eager` at its first.", s.Warm.withAllowed("off", "on", "eager")},
		{"warm_processes", "4", "Maximum number of warm processes across all lanes.", &s.WarmProcesses},
		{"warm_memory_mb", "2048", "Maximum total memory of the warm processes, in MB.", &s.WarmMemoryMB},
		{"warm_idle_s", "300", "Idle timeout of a warm process, in seconds.", &s.WarmIdle},
		{"worktree.setup", "", "A shell command that runs in each new worktree, such as `npm ci`.", &s.TreeSetup},
		{"worktree.copy_ignored", "on", "Copy dependencies, build outputs and the paths listed in `.worktreeinclude` into worktrees.", &s.CopyIgnored},
		{"worktree.pool_trees", "8", "Maximum number of idle worktrees kept for reuse.", &s.PoolTrees},
		{"worktree.pool_bytes", "10737418240", "Maximum total size of the idle worktrees, in bytes. 0 is unlimited.", &s.PoolBytes},
		{"terse", "off", "Prepend a brevity instruction to each `ask` that has no schema.", s.Terse.withAllowed("off", "lite", "full", "ultra")},
		{"terse_min_chars", "0", "Minimum length of a prompt to which `terse` applies.", &s.TerseMinChars},
		{"convo_max_chars", "200000", "Maximum length of the transcript sent to a lane that cannot resume a conversation.", &s.ConvoMaxChars},
		{"tools", "default", "The tools listed to hosts: `all`, or a list of names, which may include `default`.", &s.Tools},
		{"lean", "off", "List only cli-bridge-mcp's minimal tool set and the job tools, unless `enabled_tools` or `disabled_tools` is set.", &s.Lean},
		{"enabled_tools", "", "List only these tools, plus `doctor`, `setup` and `job_result`.", &s.EnabledTools},
		{"disabled_tools", "", "Tools that hosts can neither list nor call, even through `workflow`.", &s.DisabledTools},
		{"inline_writes", "off", "Allow a host's inline script to use worktrees and a shell without the user's approval.", &s.InlineWrites},
		{"guard", "warn", "Suspected prompt injection is flagged (`warn`), or also withheld (`strict`).", s.Guard.withAllowed("off", "warn", "strict")},
		{"wait_s", "45", "Seconds that an MCP call waits for the result before it returns the run ID instead.", &s.Wait},
		{"inline_max_chars", "8000", "Maximum size of an MCP result, in bytes. A longer result is saved to a file, whose path is returned.", &s.InlineMaxChars},
		{"max_output_bytes", "4194304", "Maximum bytes of one answer or command output kept in memory. Longer output is saved to a file, whose path is returned.", &s.MaxOutputBytes},
		{"log", "off", "Minimum level of the run events to log.", s.Log.withAllowed("off", "debug", "info", "warning", "error")},
		{"log_file", "", "The file to log to instead of stderr.", &s.LogFile},
		{"notify_command", "", "A shell command to run when a detached run ends or needs the user. It receives the event as JSON on stdin.", &s.NotifyCommand},
		{"keep_days", "30", "Days for which a finished run is kept.", &s.KeepDays},
		{"keep_bytes", "2147483648", "Maximum total size of the stored runs, in bytes. The oldest are deleted first.", &s.KeepBytes},
		{"max_script_bytes", "1048576", "Maximum size of a script, in bytes.", &s.MaxScriptBytes},
		{"max_script_memory_mb", "512", "Memory limit of one run's scripts, in MB.", &s.MaxScriptMemoryMB},
		{"max_steps", "500000000", "Maximum Starlark steps in one run. An effect counts as 500.", &s.MaxSteps},
		{"max_compute_s", "30", "Maximum seconds that a script may compute between two effects.", &s.MaxCompute},
		{"max_prompt_bytes", "16777216", "Maximum size of a prompt, in bytes.", &s.MaxPromptBytes},
		{"max_read_bytes", "67108864", "Maximum size of a file or diff that a script can read, in bytes.", &s.MaxReadBytes},
		{"max_parallel_items", "100000", "Maximum number of items in one `parallel`.", &s.MaxParallelItems},
		{"max_call_depth", "16", "Maximum nesting depth of `call`.", &s.MaxCallDepth},
		{"max_snapshot_files", "500000", "Maximum number of files in a worktree.", &s.MaxSnapshotFiles},
		{"max_snapshot_bytes", "5368709120", "Maximum size of a worktree, in bytes.", &s.MaxSnapshotBytes},
	}, s.Moonbridge.listSettings()...)
}

// JSON returns the value of the setting key, encoded as JSON.
func (s *Settings) JSON(key string) (string, error) {
	table := s.ListSettings()
	setting := findSetting(table, key)
	if setting == nil {
		return "", newUnknownSettingError(table, key)
	}
	value, err := json.Marshal(setting.field)
	if string(value) == "null" {
		return "[]", nil
	}
	return string(value), err
}

// SetJSON assigns the JSON-encoded value to the setting key.
func (s *Settings) SetJSON(key, value string) error {
	table := s.ListSettings()
	setting := findSetting(table, key)
	if setting == nil {
		return newUnknownSettingError(table, key)
	}
	return assignJSON(setting.field, []byte(value))
}

func newUnknownSettingError(table []Setting, key string, knownKeys ...string) error {
	for _, setting := range table {
		knownKeys = append(knownKeys, setting.Key)
	}
	return fmt.Errorf("unknown setting %q%s", key, suggest.FormatHint(key, knownKeys))
}

// retiredKeys are config keys of cli-bridge-mcp that are accepted and ignored.
var retiredKeys = []string{"cache_ttl_s"}

// retiredVariables are ignored variables of cli-bridge-mcp, without the prefix CLI_BRIDGE_.
var retiredVariables = []string{
	"CACHE_TTL_S", "KEEP_WORKTREES", "STRIP_NESTING_ENV", "STRIP_PREFIXES", "REVIEW_TIMEOUT_S", "REVIEW_DIFF_MAX_CHARS",
	"CONTEXT_FILE_MAX_CHARS", "OVERFLOW_DIR", "OVERFLOW_TTL_H", "OVERFLOW_MAX_FILES", "TRACE_FOOTER", "TRACE_DIR",
	"COOLDOWN_TIMEOUT_S", "COOLDOWN_EMPTY_S", "COOLDOWN_EMPTY_MAX_S", "STATE_DB", "TELEMETRY", "STORE_TRANSCRIPTS",
	"CONVO_MAX_STORED", "CONVO_LOG_DIR",
}

func findSetting(table []Setting, key string) *Setting {
	if i := slices.IndexFunc(table, func(s Setting) bool { return s.Key == key || s.Variable() == key }); i >= 0 {
		return &table[i]
	}
	return nil
}
