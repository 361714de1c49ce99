package lanes

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes/internal/configfile"
)

// defaultMaxInstructionBytes is about 16,000 tokens.
const defaultMaxInstructionBytes = 64 << 10

// InstructionRules lists the instruction files that a lane receives besides the project's shared ones,
// and those that its CLI loads by itself.
type InstructionRules struct {
	GlobalPatterns []string // absolute
	ParentPatterns []string // relative to each directory above the project
	LocalPatterns  []string // the user's personal files, relative to each directory of the project
	Native         NativeInstructions
}

// NativeInstructions are the project files that a CLI loads, with no option to prevent it.
type NativeInstructions struct {
	StartupPatterns []string // loaded from each directory from the root to the working directory
	NestedNames     []string // loaded from another directory once the model reads a file in it
	SkillPatterns   []string // like StartupPatterns, but only each file's description is loaded
	TopDir          string   // if set, nothing above it is loaded
	FollowsImports  bool
	SkipsIgnored    bool // files that git ignores
}

// ResolveInstructionRules returns the lane's rules for a call in dir, in the project at root.
func (l *Lane) ResolveInstructionRules(root, dir string) InstructionRules {
	rules := InstructionRules{ParentPatterns: l.ParentInstructions, LocalPatterns: l.LocalInstructions}
	for _, pattern := range l.GlobalInstructions {
		if path := l.expandHomePath(pattern); path != "" {
			rules.GlobalPatterns = append(rules.GlobalPatterns, path)
		}
	}
	if l.IsMock() {
		return rules
	}
	native := NativeInstructions{StartupPatterns: l.NativeInstructions, NestedNames: l.NativeNestedInstructions, SkillPatterns: l.NativeSkills}
	isLoaded := true
	switch l.Protocol {
	case "gemini":
		names := l.readGeminiContextNames()
		native.StartupPatterns, native.NestedNames = slices.Concat(native.StartupPatterns, names), slices.Concat(native.NestedNames, names)
		native.FollowsImports = true
	case "grok":
		isLoaded, native.SkipsIgnored = l.isTrustedByGrok(root, dir), true
	case "vibe":
		native.TopDir, isLoaded = l.findVibeTrustRoot(dir)
	}
	if isLoaded {
		rules.Native = native
	}
	return rules
}

// InstructionLimit returns how many bytes of instruction files may precede prompt.
func (l *Lane) InstructionLimit(prompt string) int {
	const reservedBytes = 8 << 10 // for the text around the files, and for escapes
	limit := math.MaxInt
	if templates := slices.Concat(l.Args, l.Ask, l.Build, l.LastArgs, slices.Collect(maps.Values(l.Env))); HasPromptPlaceholder(templates) {
		limit = MaxArgumentBytes - reservedBytes - len(prompt)
	}
	return min(limit, l.MaxInstructionBytes)
}

// expandHomePath expands ${VARIABLE} and ${VARIABLE:-default} in template as the lane's
// program would receive them, and resolves a relative result against the home directory.
// It returns "" if a variable without a default is unset.
func (l *Lane) expandHomePath(template string) string {
	getVariable := func(name string) string {
		if value, isSet := l.Env[name]; isSet {
			return Expand(value, nil)
		}
		if slices.Contains(l.UnsetEnv, name) {
			return ""
		}
		return os.Getenv(name)
	}
	isComplete := true
	path := os.Expand(template, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		value := cmp.Or(getVariable(name), fallback)
		isComplete = isComplete && value != ""
		return value
	})
	if !filepath.IsAbs(path) {
		home, _ := os.UserHomeDir()
		path = filepath.Join(cmp.Or(getVariable("HOME"), home), strings.TrimPrefix(path, "~/"))
	}
	if !isComplete || !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

// readGeminiContextNames returns the user's context.fileName, which is a string or a list.
func (l *Lane) readGeminiContextNames() []string {
	var settings struct {
		Context struct {
			FileName json.RawMessage `json:"fileName"`
		} `json:"context"`
	}
	_ = configfile.ReadJSON(l.expandHomePath("${GEMINI_CLI_HOME:-.}/.gemini/settings.json"), &settings) // gemini reports an invalid file
	var name string
	if json.Unmarshal(settings.Context.FileName, &name) == nil && name != "" {
		return []string{name}
	}
	var names []string
	_ = json.Unmarshal(settings.Context.FileName, &names)
	return names
}

// isTrustedByGrok reports whether grok trusts dir. Trust covers the subdirectories of one repository.
func (l *Lane) isTrustedByGrok(root, dir string) bool {
	type trustStore struct {
		Folders map[string]struct{ Trusted bool }
	}
	store := configfile.ReadTOML[trustStore](l.expandHomePath("${GROK_HOME:-.grok}/trusted_folders.toml"))
	for _, ancestor := range configfile.ListAncestors(dir) {
		if entry, isListed := store.Folders[ancestor]; isListed || ancestor == root {
			return entry.Trusted
		}
	}
	return false
}

// findVibeTrustRoot returns the closest directory at or above dir that vibe's trust store lists, and whether it is trusted.
func (l *Lane) findVibeTrustRoot(dir string) (trustRoot string, isTrusted bool) {
	type trustStore struct{ Trusted, Untrusted []string }
	store := configfile.ReadTOML[trustStore](l.expandHomePath("${VIBE_HOME:-.vibe}/trusted_folders.toml"))
	for _, ancestor := range configfile.ListAncestors(dir) {
		isTrusted = slices.Contains(store.Trusted, ancestor)
		if isTrusted || slices.Contains(store.Untrusted, ancestor) {
			return ancestor, isTrusted
		}
	}
	return "", false
}
