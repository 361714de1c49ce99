package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes"
	"cli-bridge/runtime/textfile"
)

var (
	// laneVariableFields can also be set as CLI_BRIDGE_<LANE>_<FIELD>.
	laneVariableFields = append([]string{"bin", "url", "family", "max_parallel"}, preferenceFields...)
	// preferenceFields adjust an existing lane, and are not sufficient to define one.
	preferenceFields = []string{"model", "enabled", "cost", "cost_note", "priority", "credits_per_1k", "daily_limit", "min_interval_s"}
	// retiredFields are lane fields of cli-bridge-mcp that are accepted and ignored.
	retiredFields = []string{"native_session", "availability_env"}
)

// getFieldPointers returns a pointer to each field of spec, by its JSON name.
func getFieldPointers(spec *lanes.Spec) map[string]any {
	fields := map[string]any{"model": &spec.DefaultModel}
	for field, value := range reflect.ValueOf(spec).Elem().Fields() {
		if name := field.Tag.Get("json"); name != "-" {
			fields[name] = value.Addr().Interface()
		}
	}
	return fields
}

// readLanes applies the lanes file, then the configs, then the environment.
func (l *loader) readLanes() error {
	if err := l.defineLanes(); err != nil {
		return err
	}
	for i := range l.Lanes {
		if err := l.readLaneVariables(&l.Lanes[i]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.variables)) {
		l.recordIgnored(l.variables[name])
	}
	return l.applyLaneSettings()
}

func (l *loader) defineLanes() error {
	if l.LanesFile != "" {
		if err := l.readLanesFile(); err != nil {
			return err
		}
	}
	for _, entry := range l.laneEntries {
		if err := l.defineLane(entry, true); err != nil {
			return err
		}
	}
	return nil
}

// applyLaneSettings validates the settings that name lanes, and replaces aliases with lane keys.
func (l *loader) applyLaneSettings() error {
	for i, name := range l.AllowLanes {
		if spec := l.Lane(name); spec != nil {
			l.AllowLanes[i] = spec.Key
		} else {
			l.Ignored = append(l.Ignored, fmt.Sprintf("%q in allow_lanes, because it is not a lane%s", name, suggest.FormatHint(name, l.listLaneKeys())))
		}
	}
	l.Families = map[string]string{}
	for _, pair := range l.FamilyOverrides {
		name, family, _ := strings.Cut(pair, ":")
		spec := l.Lane(name)
		if spec == nil || family == "" {
			return fmt.Errorf("invalid family_overrides entry %q: expected lane:family, where lane is one of %s", pair, strings.Join(l.listLaneKeys(), ", "))
		}
		l.Families[spec.Key] = strings.ToLower(family)
	}
	l.applyPassEnv()
	return nil
}

// applyPassEnv adds each pass_env entry to the lane that it names, or to all lanes if it names none.
func (l *loader) applyPassEnv() {
	for _, entry := range l.PassEnv {
		name, pattern, hasLane := strings.Cut(entry, ":")
		if !hasLane {
			for i := range l.Lanes {
				l.Lanes[i].PassEnv = append(l.Lanes[i].PassEnv, entry)
			}
		} else if spec := l.Lane(name); spec != nil {
			spec.PassEnv = append(spec.PassEnv, pattern)
		} else {
			l.Ignored = append(l.Ignored, fmt.Sprintf("%q in pass_env, because %q is not a lane%s", entry, name, suggest.FormatHint(name, l.listLaneKeys())))
		}
	}
}

func (l *loader) readLanesFile() error {
	source, err := readSource(string(l.LanesFile), "the lanes file")
	if err != nil {
		return err
	}
	root, err := parseDocument(source)
	if err != nil {
		return err
	}
	entries, err := root.listElements("the lanes file")
	if err != nil {
		return err
	}
	defined := map[string]bool{}
	for _, entry := range entries {
		fields, err := entry.listMembers("a lane")
		if err != nil {
			return err
		}
		if len(fields) == 0 {
			continue // only comments
		}
		entry.key, err = readStringField(fields, "key")
		if err != nil {
			return err
		}
		if defined[entry.key] {
			return entry.errorf("lane %q is defined twice", entry.key)
		}
		defined[entry.key] = true
		if err := l.defineLane(entry, false); err != nil {
			return err
		}
	}
	return nil
}

func readStringField(fields []node, name string) (text string, err error) {
	if i := slices.IndexFunc(fields, func(field node) bool { return field.key == name }); i >= 0 {
		err = fields[i].decodeInto(&text)
	}
	return text, err
}

// Lane returns the lane whose key or alias is name, or nil.
func (c *Config) Lane(name string) *lanes.Spec {
	i := slices.IndexFunc(c.Lanes, func(s lanes.Spec) bool { return s.Key == name })
	if i < 0 {
		i = slices.IndexFunc(c.Lanes, func(s lanes.Spec) bool { return slices.Contains(s.Aliases, name) })
	}
	if i < 0 {
		return nil
	}
	return &c.Lanes[i]
}

func (l *loader) listLaneKeys() (keys []string) {
	for _, spec := range l.Lanes {
		keys = append(keys, spec.Key)
	}
	return keys
}

// defineLane adds the lane that entry describes. If the lane exists, isOverride selects between
// updating the given fields and replacing it.
func (l *loader) defineLane(entry node, isOverride bool) error {
	fields, err := entry.listMembers("a lane")
	if err != nil {
		return err
	}
	parent, err := readStringField(fields, "extends")
	if err != nil {
		return err
	}
	spec := lanes.NewSpec(entry.key)
	switch existing := l.Lane(entry.key); {
	case parent != "" && l.Lane(parent) == nil:
		return entry.errorf("lane %s extends %q, which is not defined before it%s", entry.key, parent, suggest.FormatHint(parent, l.listLaneKeys()))
	case parent != "":
		spec = l.Lane(parent).Extend(entry.key)
	case isOverride && existing != nil:
		spec = *existing
	case isOverride && !slices.ContainsFunc(fields, isDefiningField):
		if hint := suggest.FormatHint(entry.key, l.listLaneKeys()); hint != "" {
			return entry.errorf("cannot configure unknown lane %q%s", entry.key, hint)
		}
		l.recordIgnored(entry) // the lane may be defined in a lanes file that only a host's environment names
		return nil
	}
	if err := l.setFields(&spec, fields); err != nil {
		return err
	}
	if err := spec.Validate(); err != nil {
		return entry.errorf("lane %s: %w", spec.Key, err)
	}
	if old := l.Lane(spec.Key); old != nil && old.Key == spec.Key {
		if spec.ClientIDs == nil {
			spec.ClientIDs = old.ClientIDs // so that the host is still recognized as this lane
		}
		*old = spec
	} else {
		l.Lanes = append(l.Lanes, spec)
	}
	return nil
}

// isDefiningField reports whether field is not one of preferenceFields.
func isDefiningField(field node) bool {
	return !slices.Contains(preferenceFields, field.key)
}

func (l *loader) setFields(spec *lanes.Spec, fields []node) error {
	targets := getFieldPointers(spec)
	var paid bool
	targets["paid"], targets["key"], targets["extends"] = &paid, new(string), new(string)
	for _, field := range fields {
		target, known := targets[field.key]
		switch {
		case known:
			if err := field.decodeInto(target); err != nil {
				return err
			}
		case slices.Contains(retiredFields, field.key):
			l.recordIgnored(field)
		default:
			return field.errorf("unknown lane field %q%s", field.key, suggest.FormatHint(field.key, slices.Sorted(maps.Keys(targets))))
		}
		switch field.key {
		case "bin":
			resolveBinPath(spec, filepath.Dir(field.source.Path))
		case "cost", "paid":
			spec.CostSource, spec.InheritsCost = field.source.Path, false
		case "key_env":
			if spec.InheritsCost && spec.KeyEnv != "" { // the parent's cost does not apply to a different API key
				spec.CostSource = ""
			}
		}
	}
	// Disable an inherited warm mode if it would ignore the given fields.
	hasAnyField := func(names ...string) bool {
		return slices.ContainsFunc(fields, func(field node) bool { return slices.Contains(names, field.key) })
	}
	if !hasAnyField("warm") && (hasAnyField("protocol") || spec.WarmArgs != nil && hasAnyField("args", "model_flag", "effort", "ask", "last_args")) {
		spec.Warm = ""
	}
	if paid {
		spec.Cost = lanes.Paid
	}
	return nil
}

// resolveBinPath resolves a relative spec.Bin against dir, so that it does not depend on a run's
// working directory.
func resolveBinPath(spec *lanes.Spec, dir string) {
	if strings.ContainsRune(spec.Bin, filepath.Separator) {
		spec.Bin = textfile.ResolvePath(dir, spec.Bin)
	}
}

// readLaneVariables applies the CLI_BRIDGE_<LANE>_<FIELD> keys of the config files to spec, and then
// the environment variables of the same names.
func (l *loader) readLaneVariables(spec *lanes.Spec) error {
	var targets map[string]any // built on demand, as most lanes have no variable
	for _, field := range laneVariableFields {
		name := spec.FormatVariableName(field)
		inFile, isInFile := l.variables[name]
		if !isInFile && os.Getenv(name) == "" {
			continue
		}
		if targets == nil {
			targets = getFieldPointers(spec)
		}
		delete(l.variables, name)
		if isInFile {
			if err := inFile.decodeInto(targets[field]); err != nil {
				return err
			}
		}
		if err := assignVariable(targets[field], name); err != nil {
			return err
		}
		if err := spec.Validate(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		resolveBinPath(spec, resolveFromWorkingDir("."))
		if field == "cost" {
			spec.CostSource = name
		}
	}
	return nil
}
