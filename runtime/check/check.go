// Package check finds errors in a script by static analysis, before any model is called.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
)

// Options configure Program.
type Options struct {
	// Library is set if the main file is only loaded by other scripts, and so needs no meta(writes = True).
	Library bool
	// Callee returns the signature of the script that call(name) would run.
	Callee func(name string) (*signature.Signature, error)
}

// maxProblems is the maximum number of problems that an error lists.
const maxProblems = 30

// Program returns an error that lists each problem with its position and source line, or nil.
func Program(program effect.Program, options Options) error {
	c := &checker{options: options, sources: program.Sources, files: map[string]*sourceFile{}, predeclared: builtins.Predeclared()}
	main := c.resolveFile(program.Main)
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		if f := c.files[path]; f.ast != nil && (f == main || !strings.HasPrefix(path, signature.Presets)) {
			f.inspect()
		}
	}
	if main.ast != nil && !c.options.Library {
		main.checkWrites()
	}
	if c.problems == nil {
		return nil
	}
	slices.SortStableFunc(c.problems, func(a, b resolve.Error) int {
		return cmp.Or(strings.Compare(a.Pos.Filename(), b.Pos.Filename()), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
	text := builtins.FormatError(c.problems[:min(len(c.problems), maxProblems)], c.sources)
	if more := len(c.problems) - maxProblems; more > 0 {
		text += fmt.Sprintf("\n… and %d more", more)
	}
	return errors.New(text)
}

type checker struct {
	options     Options
	sources     map[string]string
	predeclared starlark.StringDict
	files       map[string]*sourceFile
	problems    resolve.ErrorList
}

// sourceFile is a script whose names are resolved.
type sourceFile struct {
	checker   *checker
	ast       *syntax.File                // nil after a syntax error
	variables map[*syntax.Ident]*variable // keyed by the identifier that first binds each
	globals   map[string]*variable
	keywords  map[string]bool // the keywords of all calls, which include all struct fields
	constants signature.Constants
	types     map[syntax.Expr]string
}

// resolveFile parses and resolves the file at path and the files that it loads, each at most once.
func (c *checker) resolveFile(path string) *sourceFile {
	if f := c.files[path]; f != nil {
		return f
	}
	f := &sourceFile{checker: c, variables: map[*syntax.Ident]*variable{}, globals: map[string]*variable{}, keywords: map[string]bool{}, types: map[syntax.Expr]string{}}
	c.files[path] = f
	parsed, err := signature.Dialect.Parse(path, c.sources[path], 0)
	if syntaxErr, ok := errors.AsType[syntax.Error](err); ok {
		c.problems = append(c.problems, resolve.Error(syntaxErr))
		return f
	}
	f.ast, f.constants = parsed, signature.ConstantsOf(parsed)
	unresolved, _ := errors.AsType[resolve.ErrorList](resolve.File(parsed, c.predeclared.Has, starlark.Universe.Has))
	c.problems = append(c.problems, unresolved...)
	syntax.Walk(parsed, f.recordBindings)
	return f
}

func (c *checker) report(at syntax.Node, format string, args ...any) {
	c.problems = append(c.problems, resolve.Error{Pos: syntax.Start(at), Msg: fmt.Sprintf(format, args...)})
}

// bindLoadedNames binds each loaded name to the variable that it is in its own file.
func (f *sourceFile) bindLoadedNames(stmt *syntax.LoadStmt) {
	from := f.checker.resolveFile(signature.Resolve(f.ast.Path, stmt.ModuleName()))
	for i, name := range stmt.From {
		if loaded := from.globals[name.Name]; loaded != nil {
			f.variables[stmt.To[i]] = loaded
		} else if from.ast != nil {
			f.checker.report(name, "load: %s does not define %s%s", stmt.ModuleName(), name.Name, suggest.FormatHint(name.Name, slices.Sorted(maps.Keys(from.globals))))
		}
	}
}

func (f *sourceFile) inspect() {
	syntax.Walk(f.ast, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DotExpr:
			f.checkMember(node)
		case *syntax.CallExpr:
			f.checkCall(node)
			f.checkPythonCall(node)
		case *syntax.BinaryExpr:
			f.checkPercent(node)
		case *syntax.Comprehension:
			f.checkLateBinding(node)
		case *syntax.AssignStmt:
			f.checkOuterAssignment(node)
		}
		return true
	})
}

// checkWrites reports the first operation that needs meta(writes = True), if the script does not declare it.
func (f *sourceFile) checkWrites() {
	if sig, err := signature.ParseSignature(f.ast); err != nil || sig.Writes {
		return
	}
	if at, operation := f.findFirstWrite(f.ast, map[*variable]bool{}); at != nil {
		f.checker.report(at, "%s needs meta(writes = True): add that line at the top of the script", operation)
	}
}

// findFirstWrite returns the first node under root that needs write access, directly or through
// a loaded function, and a name for that operation.
func (f *sourceFile) findFirstWrite(root syntax.Node, seen map[*variable]bool) (at syntax.Node, operation string) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if at != nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.CallExpr:
			if name, callee, _ := f.findCalledScript(node); callee != nil && callee.Writes {
				at, operation = node, "calling "+name
			}
		case *syntax.Ident:
			if name := getPredeclaredName(node); name == "worktree" || name == "act" {
				at, operation = node, name
			} else if v := f.findVariable(node); v != nil && !seen[v] && v.getDef() != nil && v.file != f {
				seen[v] = true
				if inner, _ := v.file.findFirstWrite(v.getDef(), seen); inner != nil {
					at, operation = node, node.Name
				}
			}
		}
		return true
	})
	return at, operation
}
