package signature

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"cli-bridge/builtins/suggest"
)

// Kind is the type of a parameter, named as in param.KIND(…).
type Kind string

// The kinds of parameter.
const (
	String Kind = "string"
	Int    Kind = "int"
	Float  Kind = "float"
	Bool   Kind = "bool"
	List   Kind = "list"
	Dict   Kind = "dict"
	Lane   Kind = "lane" // a string that must name a lane
	// Command is a string that may also be given as a list, which becomes its JSON.
	Command Kind = "command"
)

// Kinds lists every Kind.
var Kinds = []string{"string", "int", "float", "bool", "list", "dict", "lane", "command"}

// jsonTypes names each Kind as JSON Schema does.
var jsonTypes = map[Kind]string{
	String: "string", Int: "integer", Float: "number", Bool: "boolean", List: "array", Dict: "object", Lane: "string", Command: "string",
}

// Param is one parameter of a tool.
type Param struct {
	Name    string
	Kind    Kind
	Items   Kind // of a List
	Help    string
	Default starlark.Value // nil when the parameter is required
	Choices []starlark.Value
	// Min and Max bound a number's value, or the length of anything else.
	Min, Max *float64
	// Untyped parameters were declared without param.KIND, so Kind is inferred from the default. It determines the
	// flag's type, but another script may pass any value.
	Untyped bool
	// CLIOnly parameters are hidden from MCP hosts.
	CLIOnly      bool
	NoOptDefault string // the value of the flag when it is given without one
}

// WithChoices returns the parameter with these choices.
func (p Param) WithChoices(choices ...string) Param {
	for _, text := range choices {
		p.Choices = append(p.Choices, starlark.String(text))
	}
	return p
}

// Required reports whether the parameter has no default.
func (p *Param) Required() bool { return p.Default == nil }

func readParam(expr syntax.Expr, constants Constants) (Param, error) {
	if name, ok := expr.(*syntax.Ident); ok {
		return Param{Name: name.Name, Kind: String, Untyped: true}, nil
	}
	binary := expr.(*syntax.BinaryExpr) // the parser allows nothing else
	name := binary.X.(*syntax.Ident).Name
	if call, ok := binary.Y.(*syntax.CallExpr); ok {
		if dot, ok := call.Fn.(*syntax.DotExpr); ok && isName(dot.X, "param") {
			args, kwargs, err := constants.foldArguments(call)
			if err != nil {
				return Param{}, err
			}
			param, err := newDeclaredParam(name, dot.Name.Name, args, kwargs)
			if err != nil {
				return Param{}, newSyntaxError(call, "%v", err)
			}
			return param, nil
		}
	}
	value, err := constants.foldRequired(binary.Y)
	if err != nil {
		return Param{}, err
	}
	return Param{Name: name, Kind: inferKind(value), Items: inferItemKind(value), Default: value, Untyped: true}, nil
}

func newDeclaredParam(name, kind string, args starlark.Tuple, kwargs []starlark.Tuple) (Param, error) {
	if !slices.Contains(Kinds, kind) {
		return Param{}, fmt.Errorf("unknown parameter type param.%s%s; expected one of %s", kind, suggest.FormatHint(kind, Kinds), strings.Join(Kinds, ", "))
	}
	p := Param{Name: name, Kind: Kind(kind)}
	var choices *starlark.List
	var items string
	err := starlark.UnpackArgs("param."+kind, args, kwargs, "help?", &p.Help, "default?", &p.Default,
		"choices??", &choices, "min??", boundArgument{&p.Min}, "max??", boundArgument{&p.Max}, "items??", &items)
	if err != nil {
		return p, err
	}
	if choices != nil {
		p.Choices = slices.Collect(choices.Elements())
	}
	if p.Items, err = parseItemKind(items, p.Default); err != nil {
		return p, err
	}
	if p.Default != nil && p.Default != starlark.None {
		if p.Default, err = p.Check(p.Default); err != nil {
			return p, fmt.Errorf("the default of %s %w", name, err)
		}
	}
	return p, nil
}

// parseItemKind parses the items argument, which is a Kind or a JSON Schema type. If it is empty, the kind is
// inferred from the list fallback.
func parseItemKind(items string, fallback starlark.Value) (Kind, error) {
	if items == "" {
		return inferItemKind(fallback), nil
	}
	for _, kind := range Kinds {
		if Kind(kind) != List && (items == kind || items == jsonTypes[Kind(kind)]) {
			return Kind(kind), nil
		}
	}
	return "", fmt.Errorf("items is %q, expected string, int, float, bool, dict or lane", items)
}

func inferKind(value starlark.Value) Kind {
	if value != nil && slices.Contains(Kinds, value.Type()) {
		return Kind(value.Type())
	}
	return String
}

func inferItemKind(value starlark.Value) Kind {
	if list, ok := value.(*starlark.List); ok && list.Len() > 0 {
		return inferKind(list.Index(0))
	}
	return String
}

// boundArgument unpacks min= and max=.
type boundArgument struct{ target **float64 }

func (b boundArgument) Unpack(value starlark.Value) error {
	number, ok := starlark.AsFloat(value)
	if !ok {
		return fmt.Errorf("got %s, expected a number", value.Type())
	}
	if math.IsInf(number, 0) || math.IsNaN(number) { // JSON cannot encode these, which would break the whole MCP tool list
		return fmt.Errorf("got %v, expected a finite number", number)
	}
	*b.target = &number
	return nil
}

// Accepts reports whether text is a valid value for the parameter.
func (p *Param) Accepts(text string) bool {
	_, err := p.Check(starlark.String(text))
	return err == nil
}
