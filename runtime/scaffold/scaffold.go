// Package scaffold creates new scripts from the starter template or an existing script.
package scaffold

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"cli-bridge/builtins/signature"
)

var (
	//go:embed starter.star
	starter string
	//go:embed starter_test.star
	starterTest string
)

// Template is a script to copy.
type Template struct {
	Path         string
	Source, Test string // Test may be ""
}

// GetStarterTemplate returns the default template, a short workflow with tests.
func GetStarterTemplate() Template { return Template{"starter.star", starter, starterTest} }

// Write creates name.star in dir, and name_test.star if the template has a test, and returns their
// paths. It overwrites no file, and on failure removes those that it created.
func (t Template) Write(dir, name string) (paths []string, err error) {
	oldName := strings.TrimSuffix(filepath.Base(t.Path), ".star")
	test := strings.NewReplacer(fmt.Sprintf("run(%q", oldName), fmt.Sprintf("run(%q", name),
		fmt.Sprintf("run_failing(%q", oldName), fmt.Sprintf("run_failing(%q", name)).Replace(t.Test)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	for _, file := range []struct{ name, source string }{{name + ".star", t.Source}, {name + "_test.star", test}} {
		if file.source == "" {
			continue
		}
		path := filepath.Join(dir, file.name)
		if err := createExclusive(path, t.rewriteLoads(file.source, path)); err != nil {
			for _, created := range paths {
				_ = os.Remove(created)
			}
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// NewNameConflictError returns the error for a script that already exists at path.
func NewNameConflictError(path string) error {
	return fmt.Errorf("%s already exists; choose another name, or delete the file", path)
}

func createExclusive(path, text string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return NewNameConflictError(path)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// rewriteLoads replaces each module name in source that would resolve to a different file from path
// with its resolved name.
func (t Template) rewriteLoads(source, path string) string {
	file, err := signature.Dialect.Parse(t.Path, source, 0)
	if err != nil {
		return source // a script with a syntax error is copied unchanged
	}
	for _, stmt := range file.Stmts {
		if load, ok := stmt.(*syntax.LoadStmt); ok {
			if resolved := signature.Resolve(t.Path, load.ModuleName()); resolved != signature.Resolve(path, load.ModuleName()) {
				source = strings.Replace(source, load.Module.Raw, strconv.Quote(resolved), 1)
			}
		}
	}
	return source
}
