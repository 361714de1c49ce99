// Package signature extracts a script's description, parameters and meta settings from its source without
// executing it, and validates arguments against them.
package signature

import (
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Dialect enables the optional Starlark features that Python programmers expect.
var Dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

// Presets is the path prefix of the files that are embedded in the binary.
const Presets = "@presets//"

// DefaultMaxCalls is the budget of a script whose meta sets none.
const DefaultMaxCalls = 200

// Signature describes a tool.
type Signature struct {
	Doc      string
	Params   []Param
	Writes   bool // the script may open worktrees
	Tool     bool // the script is listed as an MCP tool
	Raw      bool // the rendered text is machine-readable
	Detach   bool // the script runs in the background by default
	MaxCalls int
}

// Summary returns the first paragraph of the description, on one line.
func (s *Signature) Summary() string {
	first, _, _ := strings.Cut(s.Doc, "\n\n")
	return strings.Join(strings.Fields(first), " ")
}

// Param returns the named parameter, or nil.
func (s *Signature) Param(name string) *Param {
	if i := slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &s.Params[i]
	}
	return nil
}

// Names returns the names of the parameters, in order.
func (s *Signature) Names() []string {
	names := make([]string, len(s.Params))
	for i, p := range s.Params {
		names[i] = p.Name
	}
	return names
}

// Resolve returns the path of the file that load(module) refers to in the file from.
func Resolve(from, module string) string {
	if rest, ok := strings.CutPrefix(module, Presets); ok {
		return Presets + path.Clean(rest)
	}
	if rest, ok := strings.CutPrefix(from, Presets); ok {
		return Presets + path.Join(path.Dir(rest), module)
	}
	if filepath.IsAbs(module) {
		return filepath.Clean(module)
	}
	return filepath.Join(filepath.Dir(from), module)
}

// ParseSignature reads the signature of a parsed script. Its errors are [syntax.Error]s.
func ParseSignature(file *syntax.File) (*Signature, error) {
	sig := &Signature{Doc: getDocstring(file.Stmts), Tool: true, MaxCalls: DefaultMaxCalls}
	constants := Constants{}
	for _, stmt := range file.Stmts {
		var err error
		switch stmt := stmt.(type) {
		case *syntax.AssignStmt:
			constants.assign(stmt)
		case *syntax.ExprStmt:
			if call, ok := stmt.X.(*syntax.CallExpr); ok && isName(call.Fn, "meta") {
				err = sig.readMeta(call, constants)
			}
		case *syntax.DefStmt:
			if stmt.Name.Name == "main" {
				err = sig.readMain(stmt, constants)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return sig, nil
}

func (s *Signature) readMeta(call *syntax.CallExpr, constants Constants) error {
	args, kwargs, err := constants.foldArguments(call)
	if err != nil {
		return err
	}
	err = starlark.UnpackArgs("meta", args, kwargs, "writes?", &s.Writes, "tool?", &s.Tool, "max_calls?", &s.MaxCalls, "raw?", &s.Raw,
		"detach?", &s.Detach)
	if err != nil {
		return newSyntaxError(call, "%v", err)
	}
	if s.MaxCalls < 0 {
		return newSyntaxError(call, "meta: max_calls must not be negative")
	}
	return nil
}

func (s *Signature) readMain(def *syntax.DefStmt, constants Constants) error {
	s.Params = nil
	if s.Doc == "" {
		s.Doc = getDocstring(def.Body)
	}
	for _, expr := range def.Params {
		if star, ok := expr.(*syntax.UnaryExpr); ok {
			if star.X == nil {
				continue // a bare * only makes the rest keyword-only
			}
			return newSyntaxError(expr, "main cannot take *args or **kwargs: name each parameter, so that it can be a flag")
		}
		param, err := readParam(expr, constants)
		if err != nil {
			return err
		}
		if param.Name == "help" {
			return newSyntaxError(expr, "a parameter cannot be named help, because --help is reserved")
		}
		if s.Param(param.Name) != nil {
			return newSyntaxError(expr, "duplicate parameter: %s", param.Name)
		}
		s.Params = append(s.Params, param)
	}
	return nil
}

func getDocstring(body []syntax.Stmt) string {
	if len(body) == 0 {
		return ""
	}
	if stmt, ok := body[0].(*syntax.ExprStmt); ok {
		if literal, ok := stmt.X.(*syntax.Literal); ok && literal.Token == syntax.STRING {
			return dedent(literal.Value.(string))
		}
	}
	return ""
}

// dedent removes the indentation that all lines after the first have in common.
func dedent(doc string) string {
	lines := strings.Split(doc, "\n")
	margin := math.MaxInt
	for _, line := range lines[1:] {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			margin = min(margin, len(line)-len(text))
		}
	}
	for i, line := range lines[1:] {
		lines[i+1] = line[min(margin, len(line)):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func isName(expr syntax.Expr, name string) bool {
	ident, ok := expr.(*syntax.Ident)
	return ok && ident.Name == name
}

func newSyntaxError(node syntax.Node, format string, args ...any) error {
	return syntax.Error{Pos: syntax.Start(node), Msg: fmt.Sprintf(format, args...)}
}
