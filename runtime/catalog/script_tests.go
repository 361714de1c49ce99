package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.starlark.net/syntax"

	"cli-bridge/builtins/signature"
)

const testSuffix = "_test.star"

// IsTest reports whether t is a *_test.star file.
func (t *Tool) IsTest() bool { return strings.HasSuffix(t.Path, testSuffix) }

// FindTestFile returns the *_test.star file of script, or nil.
func (c *Catalog) FindTestFile(script *Tool) *Tool {
	return c.FindSibling(script, strings.TrimSuffix(filepath.Base(script.Path), ".star")+testSuffix)
}

// ListScripts returns the script at path or, for a directory, all scripts under it. The path
// "@presets//" is the directory of the built-in scripts.
func (c *Catalog) ListScripts(path string) (files []*Tool, err error) {
	if strings.HasSuffix(path, ".star") {
		_, err := c.files.readText(path)
		return []*Tool{c.File(path)}, err
	}
	root, prefix := c.files.Presets, path
	if path != signature.Presets {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			return nil, fmt.Errorf("%s is neither a directory nor a .star file", path)
		}
		root, prefix = os.DirFS(path), path+string(filepath.Separator)
	}
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(name, ".star") && entry.Name()[0] != '.':
			files = append(files, c.File(prefix+name))
		}
		return nil
	})
	return files, err
}

// ListTestNames returns the names of a file's test functions, in order.
func (t *Tool) ListTestNames() (names []string, err error) {
	file, err := t.files.parseScript(t.Path)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, stmt := range file.Stmts {
		if def, ok := stmt.(*syntax.DefStmt); ok && strings.HasPrefix(def.Name.Name, "test_") {
			if seen[def.Name.Name] {
				return nil, t.files.addSourceContext(syntax.Error{Pos: def.Name.NamePos, Msg: "duplicate test name: the earlier test would never run; rename one of them"})
			}
			names, seen[def.Name.Name] = append(names, def.Name.Name), true
		}
	}
	return names, nil
}

// FindSibling returns the script called name in the directory of other, or nil.
func (c *Catalog) FindSibling(other *Tool, name string) *Tool {
	path := signature.Resolve(other.Path, strings.TrimSuffix(name, ".star")+".star")
	if _, err := c.files.readText(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return c.File(path)
}
