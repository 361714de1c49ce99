// Package lanes defines the AI coding CLIs and model servers that the bridge can call ([Spec]),
// and the data of a call ([Call], [Result], [Failure]). It starts no process and opens no
// connection: package client makes the calls.
package lanes

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Cost is a lane's billing model.
type Cost string

// The costs, from cheapest up.
const (
	Free    Cost = "free"
	Limited Cost = "limited" // a flat subscription
	Paid    Cost = "paid"    // metered
)

// Rank returns 0 for Free, 1 for Limited and 2 for Paid.
func (c Cost) Rank() int { return slices.Index([]Cost{Free, Limited, Paid}, c) }

// UnmarshalText parses a cost, or one of cli-bridge-mcp's synonyms for it.
func (c *Cost) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "free", "0":
		*c = Free
	case "limited", "quota":
		*c = Limited
	case "paid", "metered", "credits", "$":
		*c = Paid
	default:
		return fmt.Errorf("expected free, limited or paid, not %q", text)
	}
	return nil
}

// Spec defines a lane. docs/reference/lanes.md describes each field.
type Spec struct {
	Key          string   `json:"key"`
	Aliases      []string `json:"aliases"`
	ClientIDs    []string `json:"client_ids"`
	Display      string   `json:"display"`
	Note         string   `json:"note"`
	InstallHint  string   `json:"install_hint"`
	LoginHint    string   `json:"login_hint"`
	Enabled      bool     `json:"enabled"`
	OffReason    string   `json:"off_reason"`
	Experimental bool     `json:"experimental"`

	Family       string  `json:"family"`
	DefaultModel string  `json:"default_model"`
	Cost         Cost    `json:"cost"`
	CostNote     string  `json:"cost_note"`
	CostSource   string  `json:"-"` // the file or variable that set Cost; "" for a default
	InheritsCost bool    `json:"-"` // Cost comes from the lane that it extends
	CreditsPer1K float64 `json:"credits_per_1k"`
	DailyLimit   int     `json:"daily_limit"`
	MinIntervalS float64 `json:"min_interval_s"`
	Priority     int     `json:"priority"`
	Strength     int     `json:"strength"`
	MaxParallel  int     `json:"max_parallel"`

	Protocol string `json:"protocol"`
	Bin      string `json:"bin"`
	URL      string `json:"url"`
	KeyEnv   string `json:"key_env"` // the variable that contains an endpoint's key

	// The command line consists of these, in this order.
	Args      []string `json:"args"`
	ModelFlag string   `json:"model_flag"`
	Effort    []string `json:"effort"`
	Image     []string `json:"image"` // repeated for each image
	Ask       []string `json:"ask"`
	Build     []string `json:"build"`     // nil when the lane cannot build
	Ephemeral []string `json:"ephemeral"` // when the session will not be resumed
	Resume    []string `json:"resume"`
	LastArgs  []string `json:"last_args"`

	// Each of these is the complete argument list of a query that uses no tokens.
	Version    []string `json:"version"`
	LoginCheck []string `json:"login_check"`
	Models     []string `json:"models"`
	Help       []string `json:"help"`

	HiddenFlags []string `json:"hidden_flags"` // valid flags that the output of Help omits
	ImagePrompt string   `json:"image_prompt"` // added to the prompt for each image

	EffortNames map[string]string `json:"effort_names"`
	Env         map[string]string `json:"env"`
	Files       map[string]string `json:"files"` // written to {files} for each call
	UnsetEnv    []string          `json:"unset_env"`
	MeteredEnv  []string          `json:"metered_env"`
	// MeteredLogins are the phrases of LoginCheck's output that indicate a metered login.
	MeteredLogins []string `json:"metered_logins"`
	GatewayEnv    []string `json:"gateway_env"`
	ReadOnly      bool     `json:"read_only"` // its ask is proven unable to write
	OwnSandbox    bool     `json:"own_sandbox"`
	StateDirs     []string `json:"state_dirs"`
	StateFiles    []string `json:"state_files"`

	// The credentials in the environment that the lane receives: see ownsVariable.
	OwnEnv      []string            `json:"own_env"`
	ProviderEnv map[string][]string `json:"provider_env"` // by the variable or model prefix that selects the provider
	PassEnv     []string            `json:"-"`            // from the setting pass_env

	// ErrorMessages maps a phrase of an error message to its cause: see findCause.
	ErrorMessages map[string]string `json:"error_messages"`

	// For a CLI that can be kept running between calls.
	Warm      string   `json:"warm"`
	WarmArgs  []string `json:"warm_args"`  // the server's complete argument list, if it differs
	WarmWatch []string `json:"warm_watch"` // files that the CLI reads only at startup

	// For instruction files: see ResolveInstructionRules.
	GlobalInstructions       []string `json:"global_instructions"`
	ParentInstructions       []string `json:"parent_instructions"`
	LocalInstructions        []string `json:"local_instructions"`
	NativeInstructions       []string `json:"native_instructions"`
	NativeNestedInstructions []string `json:"native_nested_instructions"`
	NativeSkills             []string `json:"native_skills"`
	MaxInstructionBytes      int      `json:"max_instruction_bytes"`

	// For a CLI that interprets /commands and @mentions in a prompt.
	SlashPrefix string `json:"slash_prefix"`
	AtEscape    string `json:"at_escape"`
	AtSearches  bool   `json:"at_searches"`

	// For a CLI that loads a repository's configuration, with no option to prevent it.
	DotenvFiles []string `json:"dotenv_files"`
	RepoConfig  []string `json:"repo_config"`
	TrustFiles  []string `json:"trust_files"`
}

// NewSpec returns a lane whose fields have their default values.
func NewSpec(key string) Spec {
	return Spec{
		Key: key, Bin: key, Enabled: true, Protocol: "text", Cost: Free, Priority: 50, Strength: 50, MaxParallel: 8,
		MaxInstructionBytes: defaultMaxInstructionBytes,
	}
}

// Extend returns a new lane that starts as a copy of s.
func (s Spec) Extend(key string) Spec {
	s.Key, s.Display, s.Aliases, s.ClientIDs, s.Enabled = key, "", nil, nil, true
	s.InheritsCost = true
	return s.clone()
}

// clone shares the lists, which a config replaces, but not the maps, which it adds to.
func (s Spec) clone() Spec {
	s.Env, s.EffortNames, s.Files = maps.Clone(s.Env), maps.Clone(s.EffortNames), maps.Clone(s.Files)
	s.ProviderEnv, s.ErrorMessages = maps.Clone(s.ProviderEnv), maps.Clone(s.ErrorMessages)
	return s
}

// Name returns the lane's display name.
func (s *Spec) Name() string { return cmp.Or(s.Display, s.Key) }

// CanBuild reports whether the lane can be given write access to a worktree.
func (s *Spec) CanBuild() bool { return s.Build != nil }

// CannotWrite reports whether an ask cannot modify files, even without a sandbox.
func (s *Spec) CannotWrite() bool { return s.ReadOnly || !s.IsSubprocess() }

// CanResume reports whether the lane's CLI can continue session.
func (s *Spec) CanResume(session Session) bool { return session.ID != "" && s.Resume != nil }

// FormatVariableName returns the name of the environment variable that sets field for this lane.
func (s *Spec) FormatVariableName(field string) string {
	return strings.ToUpper(strings.ReplaceAll("CLI_BRIDGE_"+s.Key+"_"+field, "-", "_"))
}

// TranslateEffort returns the lane's name for effort on model.
func (s *Spec) TranslateEffort(model, effort string) string {
	return cmp.Or(s.EffortNames[model+":"+effort], s.EffortNames[effort], effort)
}

// Validate returns an error for the first field that makes the definition unusable.
func (s *Spec) Validate() error {
	protocol, isKnown := Protocols[s.Protocol]
	isInvalidInKey := func(r rune) bool { return !isAlphanumeric(r) && r != '_' && r != '-' }
	switch {
	case s.Key == "" || strings.ContainsFunc(s.Key, isInvalidInKey):
		return fmt.Errorf(`"key" is %q, expected only letters, digits, _ and -`, s.Key)
	case !isKnown:
		return fmt.Errorf(`"protocol" is %q, expected one of %s`, s.Protocol, strings.Join(slices.Sorted(maps.Keys(Protocols)), ", "))
	case protocol.IsSubprocess && s.Ask == nil:
		return errors.New(`"ask" is missing: set it to the program's arguments, or [] for none`)
	case !protocol.IsSubprocess && s.CanBuild():
		return fmt.Errorf(`a lane of protocol %s cannot edit files: remove "build"`, s.Protocol)
	case s.Protocol == "openai" && s.URL == "":
		return errors.New(`"url" is missing: set it to the endpoint's base URL, which usually ends in /v1`)
	case slices.ContainsFunc(slices.Collect(maps.Keys(s.Files)), func(name string) bool { return name != filepath.Base(name) }):
		return errors.New(`each name in "files" must be a file name without a directory`)
	case s.Warm != "" && !slices.Contains(protocol.WarmModes, s.Warm):
		return fmt.Errorf(`"warm" is %q, but protocol %s supports only %q`, s.Warm, s.Protocol, append(protocol.WarmModes, ""))
	case s.MaxParallel < 1:
		return errors.New(`"max_parallel" must be at least 1`)
	}
	for phrase, cause := range s.ErrorMessages {
		if strings.TrimSpace(phrase) == "" || !slices.Contains(causes, Cause(cause)) {
			return fmt.Errorf(`"error_messages" maps %q to %q, expected a phrase and one of %s`, phrase, cause, causes)
		}
	}
	return nil
}

//go:embed builtin/*.json
var builtinFiles embed.FS

// Builtin returns a copy of the built-in lane definitions.
func Builtin() []Spec {
	specs := slices.Clone(parseBuiltinSpecs())
	for i := range specs {
		specs[i] = specs[i].clone()
	}
	return specs
}

var parseBuiltinSpecs = sync.OnceValue(func() []Spec {
	files, err := builtinFiles.ReadDir("builtin")
	specs := make([]Spec, len(files))
	for i, file := range files {
		data, readErr := builtinFiles.ReadFile("builtin/" + file.Name())
		specs[i] = NewSpec(strings.TrimSuffix(file.Name(), ".json"))
		err = errors.Join(err, readErr, json.Unmarshal(data, &specs[i]))
	}
	if err != nil {
		panic(err)
	}
	return specs
})
