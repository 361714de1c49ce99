package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/runtime/jsonedit"
	"cli-bridge/runtime/textfile"
)

// maxFileBytes is far more than any config needs.
const maxFileBytes = 16 << 20

// Config is the effective settings and lanes.
type Config struct {
	Settings
	Lanes []lanes.Spec
	// Families is family_overrides, by the lane's key.
	Families map[string]string
	// Ignored describes the keys and variables that were set but have no effect.
	Ignored []string
	// DeniedLanes and deniedTools are those that MergeRestrictions disabled.
	DeniedLanes, deniedTools []string
}

// Dirs are the user's config and state directories.
type Dirs struct{ Config, State string }

// FindDirs returns the user's directories, without creating them.
func FindDirs() (Dirs, error) {
	home, homeErr := os.UserHomeDir()
	resolveDir := func(variable, fallback string) string {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "cli-bridge")
		}
		return filepath.Join(home, fallback, "cli-bridge")
	}
	dirs := Dirs{Config: resolveDir("XDG_CONFIG_HOME", ".config"), State: resolveDir("XDG_STATE_HOME", ".local/state")}
	if dir := os.Getenv("CLI_BRIDGE_STATE_DIR"); dir != "" {
		dirs.State = resolveFromWorkingDir(dir)
	}
	if !filepath.IsAbs(dirs.Config) || !filepath.IsAbs(dirs.State) {
		return Dirs{}, fmt.Errorf("cannot locate the config and state directories: %w; set HOME, or XDG_CONFIG_HOME and XDG_STATE_HOME", cmp.Or(homeErr, errors.New("HOME is not an absolute path")))
	}
	return dirs, nil
}

func resolveFromWorkingDir(rawPath string) string {
	workingDir, _ := os.Getwd()
	return textfile.ResolvePath(workingDir, rawPath)
}

// Defaults returns a Config with the default of each setting and no lanes.
func Defaults() *Config {
	c := &Config{}
	for _, setting := range c.ListSettings() {
		if err := assignText(setting.field, setting.Default); err != nil {
			panic(fmt.Errorf("the default of %s: %w", setting.Key, err))
		}
	}
	return c
}

// Load reads the user's config, then project if it is not nil, then the environment. A later source
// overrides an earlier one. The Config is never nil, but is incomplete if there is an error.
func Load(dirs Dirs, project *Source) (*Config, error) {
	l, err := newLoader(dirs)
	if err != nil {
		return l.Config, err
	}
	if project != nil {
		if err := l.readConfig(project, true); err != nil {
			return l.Config, err
		}
	}
	if err := l.readEnvironment(); err != nil {
		return l.Config, err
	}
	return l.Config, l.readLanes()
}

// LoadUserFiles loads only the user's config and lanes file, without overrides from a project or the
// environment.
func LoadUserFiles(dirs Dirs) (*Config, error) {
	l, err := newLoader(dirs)
	if err != nil {
		return l.Config, err
	}
	if path := os.Getenv("CLI_BRIDGE_LANES_FILE"); path != "" {
		l.LanesFile = Path(resolveFromWorkingDir(path))
	}
	return l.Config, l.defineLanes()
}

// newLoader returns a loader with the defaults, the built-in lanes and the user's config applied.
func newLoader(dirs Dirs) (*loader, error) {
	l := &loader{Config: Defaults(), variables: map[string]node{}}
	l.Lanes, l.table = lanes.Builtin(), l.ListSettings()
	user, err := readUserConfig(dirs)
	if err != nil || user == nil {
		return l, err
	}
	return l, l.readConfig(user, false)
}

func readUserConfig(dirs Dirs) (*Source, error) {
	if os.Getenv("CLI_BRIDGE_CONFIG_FILE") != "" {
		return readSource(dirs.UserFile(), "CLI_BRIDGE_CONFIG_FILE")
	}
	source, err := readSource(dirs.UserFile(), "the config")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return source, err
}

func readSource(path, description string) (*Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", description, err)
	}
	defer file.Close()
	text, err := textfile.Decode(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", description, err)
	}
	return &Source{path, text}, nil
}

// loader builds a Config from successive sources.
type loader struct {
	*Config
	table []Setting
	// laneEntries are applied last, because they override the lanes file, whose path is a setting.
	laneEntries []node
	variables   map[string]node // CLI_BRIDGE_… keys in a file that are not settings
}

func (l *loader) readConfig(source *Source, isProject bool) error {
	root, err := parseDocument(&Source{source.Path, jsonedit.EnsureRootObject(source.Text)})
	if err != nil {
		return err
	}
	members, err := root.listMembers("the config")
	if err != nil {
		return err
	}
	for _, member := range members {
		if err := l.readMember(member, isProject); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readMember(member node, isProject bool) error {
	switch setting := findSetting(l.table, member.key); {
	case member.key == "lanes":
		entries, err := member.listMembers(`"lanes"`)
		l.laneEntries = append(l.laneEntries, entries...)
		return err
	case setting != nil && setting.field == &l.LanesFile && isProject:
		return member.errorf(`a project's config cannot set lanes_file, because cli-bridge trust does not check that file; define the lanes under "lanes"`)
	case setting != nil:
		err := member.decodeInto(setting.field)
		resolvePaths(setting.field, filepath.Dir(member.source.Path))
		return err
	case slices.ContainsFunc(l.table, func(s Setting) bool { return strings.HasPrefix(s.Key, member.key+".") }):
		group, err := member.listMembers(strconv.Quote(member.key))
		for _, inner := range group {
			inner.key = member.key + "." + inner.key
			err = cmp.Or(err, l.readMember(inner, isProject))
		}
		return err
	case strings.HasPrefix(member.key, "CLI_BRIDGE_"):
		l.variables[member.key] = member
	case slices.Contains(retiredKeys, member.key):
		l.recordIgnored(member)
	default:
		return member.errorf("%v", newUnknownSettingError(l.table, member.key, "lanes"))
	}
	return nil
}

func (l *loader) recordIgnored(member node) {
	l.Ignored = append(l.Ignored, member.errorf("%s", member.key).Error())
}

func (l *loader) readEnvironment() error {
	workingDir := resolveFromWorkingDir(".")
	for _, setting := range l.table {
		if err := assignVariable(setting.field, setting.Variable()); err != nil {
			return err
		}
		resolvePaths(setting.field, workingDir)
	}
	for _, name := range retiredVariables {
		if os.Getenv("CLI_BRIDGE_"+name) != "" {
			l.Ignored = append(l.Ignored, "the variable CLI_BRIDGE_"+name)
		}
	}
	for _, name := range retiredMoonbridgeVariables {
		if os.Getenv(name) != "" {
			l.Ignored = append(l.Ignored, "the variable "+name)
		}
	}
	return nil
}

// assignVariable parses the environment variable name into field, unless it is unset or empty.
func assignVariable(field any, name string) error {
	if value := os.Getenv(name); value != "" {
		if err := assignText(field, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// resolvePaths resolves a Path or Paths field against dir. It ignores other types.
func resolvePaths(field any, dir string) {
	switch field := field.(type) {
	case *Paths:
		for i, path := range *field {
			(*field)[i] = textfile.ResolvePath(dir, path)
		}
	case *Path:
		if *field != "" {
			*field = Path(textfile.ResolvePath(dir, string(*field)))
		}
	}
}
