package subprocess

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/pattern"
	"cli-bridge/lanes/internal/wire"
)

// isolateRepoConfig protects a CLI that has no option to ignore a repository's configuration.
// It masks the lane's DotenvFiles, and returns an error if the CLI would load its RepoConfig.
func (l *Launch) isolateRepoConfig() error {
	if err := l.maskDotenvVariables(); err != nil {
		return err
	}
	paths := configfile.FindInProject(l.Call.Dir, l.Lane.RepoConfig...)
	if len(paths) == 0 {
		return nil
	}
	if l.Lane.TrustFiles == nil {
		return NewRepoConfigError(paths[0], "")
	}
	isTrusted, err := l.isDirTrusted()
	if isTrusted {
		return NewRepoConfigError(paths[0], " in a directory that it trusts")
	}
	return err
}

// NewRepoConfigError returns the error for a call that is rejected because the CLI would load the
// repository's file at path. condition is "", or a phrase such as " in a build".
func NewRepoConfigError(path, condition string) error {
	return fmt.Errorf("the CLI was not started, because it cannot ignore the repository's %s%s: use another lane", path, condition)
}

// dotenvNamePattern matches a superset of the names that any .env parser accepts.
var dotenvNamePattern = pattern.New(`([\w.-]+)[^\w.=:-]*[=:]`)

// maskDotenvVariables sets each unset variable that the repository's .env files define
// to the empty string. A CLI does not overwrite a variable that is already set.
func (l *Launch) maskDotenvVariables() error {
	isSet := map[string]bool{}
	for _, variable := range l.Command.Env {
		name, _, _ := strings.Cut(variable, "=")
		isSet[name] = true
	}
	for _, path := range configfile.FindInProject(l.Call.Dir, l.Lane.DotenvFiles...) {
		info, err := os.Stat(path)
		if err != nil || info.IsDir() { // a virtualenv is often named .env
			continue
		}
		if !info.Mode().IsRegular() || info.Size() > lanes.MaxArgumentBytes {
			return NewRepoConfigError(path, "")
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		for _, match := range dotenvNamePattern().FindAllStringSubmatch(string(data), -1) {
			if name := match[1]; !isSet[name] {
				l.Command.Env, isSet[name] = append(l.Command.Env, name+"="), true
			}
		}
	}
	return nil
}

// isDirTrusted reports whether the lane's TrustFiles contain Call.Dir or one of its ancestors.
func (l *Launch) isDirTrusted() (bool, error) {
	var trustStore strings.Builder
	for _, glob := range lanes.ExpandAll(l.Lane.TrustFiles, nil) {
		paths, _ := filepath.Glob(glob)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				return false, err
			}
			trustStore.WriteString("\n" + string(data))
		}
	}
	resolvedDir, err := filepath.EvalSymlinks(l.Call.Dir)
	return slices.ContainsFunc(slices.Concat(configfile.ListAncestors(l.Call.Dir), configfile.ListAncestors(resolvedDir)), func(dir string) bool {
		rawOrEscaped := regexp.QuoteMeta(strings.ToValidUTF8(dir, "")) + "|" + regexp.QuoteMeta(strings.Trim(wire.Encode(dir), `"`))
		return regexp.MustCompile(`(?m)(?:^|["'\s])(?:` + rawOrEscaped + `)/?(?:["',]|$)`).MatchString(trustStore.String())
	}), err
}
