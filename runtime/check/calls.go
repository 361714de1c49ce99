package check

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"cli-bridge/builtins/reference"
	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes/schema"
)

// splitKeyword splits an argument or a parameter of the form name = value.
func splitKeyword(expr syntax.Expr) (name *syntax.Ident, value syntax.Expr) {
	if named, ok := expr.(*syntax.BinaryExpr); ok && named.Op == syntax.EQ {
		return named.X.(*syntax.Ident), named.Y
	}
	return nil, expr
}

// checkMember reports an attribute that a builtin module, or a value of inferred type, does not have.
func (f *sourceFile) checkMember(dot *syntax.DotExpr) {
	owner, members := getPredeclaredName(dot.X), []string(nil)
	if module, ok := f.checker.predeclared[owner].(starlark.HasAttrs); ok {
		members = module.AttrNames()
	} else if kind := reference.TypeNamed(f.getType(dot.X)); kind != nil {
		owner, members = "a "+strings.ToLower(kind.Name), kind.Members()
	}
	if name := dot.Name.Name; members != nil && !slices.Contains(members, name) {
		hint := suggest.FormatHint(name, members)
		if python := map[string]string{"loads": "decode", "dumps": "encode"}[name]; python != "" {
			hint = " (write " + python + ")"
		}
		f.checker.report(dot.Name, "%s has no .%s%s; its attributes are %s", owner, name, hint, strings.Join(members, ", "))
	}
}

// checkCall checks the arguments of a call of a script, a builtin or a known def.
func (f *sourceFile) checkCall(call *syntax.CallExpr) {
	scriptName, callee, err := f.findCalledScript(call)
	if err != nil {
		f.checker.report(call.Args[0], "%v", err)
		return
	}
	if callee != nil {
		f.checkArguments(call, scriptName, append([]string{"name", "*"}, formatScriptParams(callee)...))
	} else if builtin, ok := f.findBuiltin(call.Fn); ok {
		f.checkArguments(call, builtin.Name, builtin.Parameters())
		f.checkSchema(call)
	} else if name, ok := call.Fn.(*syntax.Ident); ok && f.findVariable(name) != nil && f.findVariable(name).getDef() != nil {
		f.checkArguments(call, name.Name, formatDefParams(f.findVariable(name).getDef()))
	}
}

// findCalledScript returns the name and signature of the script in call("name", …). For any other call, callee is
// nil.
func (f *sourceFile) findCalledScript(call *syntax.CallExpr) (name string, callee *signature.Signature, err error) {
	if getPredeclaredName(call.Fn) != "call" || len(call.Args) == 0 {
		return "", nil, nil
	}
	name = getStringLiteral(call.Args[0])
	if name == "" {
		return "", nil, nil
	}
	callee, err = f.checker.options.Callee(name)
	return name, callee, err
}

func getStringLiteral(expr syntax.Expr) string {
	if literal, ok := expr.(*syntax.Literal); ok && literal.Token == syntax.STRING {
		return literal.Value.(string)
	}
	return ""
}

// formatScriptParams returns the parameters of sig in the form of [reference.Function.Parameters].
func formatScriptParams(sig *signature.Signature) (params []string) {
	for _, p := range sig.Params {
		if p.Required() {
			params = append(params, p.Name)
		} else {
			params = append(params, p.Name+"=")
		}
	}
	return params
}

// formatDefParams returns the parameters of def in the form of [reference.Function.Parameters].
func formatDefParams(def *syntax.DefStmt) (params []string) {
	for _, param := range def.Params {
		switch param := param.(type) {
		case *syntax.Ident:
			params = append(params, param.Name)
		case *syntax.BinaryExpr:
			params = append(params, param.X.(*syntax.Ident).Name+"=")
		case *syntax.UnaryExpr:
			if param.X == nil {
				params = append(params, "*")
			} else {
				params = append(params, param.Op.String()+"rest")
			}
		}
	}
	return params
}

// checkArguments reports the first unknown, surplus or missing argument of call. params has the
// form of [reference.Function.Parameters].
func (f *sourceFile) checkArguments(call *syntax.CallExpr, callee string, params []string) {
	var names, missing []string
	maxPositional, acceptsAnyKeyword := -1, false
	for _, param := range params {
		switch name, _, optional := strings.Cut(param, "="); {
		case param == "*":
			maxPositional = len(names)
		case strings.HasPrefix(param, "**"):
			acceptsAnyKeyword = true
		case strings.HasPrefix(param, "*"):
			maxPositional = len(call.Args)
			names = append(names, make([]string, len(call.Args))...) // so that no keyword is filled by position
		case optional:
			names = append(names, name)
		default:
			names, missing = append(names, name), append(missing, name)
		}
	}
	if maxPositional < 0 {
		maxPositional = len(names)
	}
	paramList := strings.Join(strings.Fields(strings.Join(names, " ")), ", ")
	for i, arg := range call.Args {
		name, _ := splitKeyword(arg)
		var boundName string
		switch spread, _ := arg.(*syntax.UnaryExpr); {
		case spread != nil && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR):
			missing = nil
		case name == nil && i >= maxPositional:
			f.checker.report(arg, "too many positional arguments: %s takes at most %d; its parameters are %s", callee, maxPositional, paramList)
			return
		case name == nil:
			boundName = names[i]
		case !acceptsAnyKeyword && !slices.Contains(names, name.Name):
			f.checker.report(arg, "%s has no parameter %s%s; its parameters are %s", callee, name.Name, suggest.FormatHint(name.Name, names), paramList)
			return
		default:
			boundName = name.Name
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == boundName })
	}
	if len(missing) > 0 {
		f.checker.report(call, "%s: missing argument %s; its parameters are %s", callee, missing[0], paramList)
	}
}

// checkSchema reports a constant schema argument that is not a valid JSON Schema.
func (f *sourceFile) checkSchema(call *syntax.CallExpr) {
	for _, arg := range call.Args {
		name, value := splitKeyword(arg)
		if name == nil || name.Name != "schema" {
			continue
		}
		owner := f
		if global, ok := value.(*syntax.Ident); ok {
			v := f.findVariable(global)
			if v == nil || len(v.assignments) != 1 || v.assignments[0].isLoopItem {
				return
			}
			owner, value = v.file, v.assignments[0].value
		}
		if encoded := owner.constants.JSON(value); encoded != "" && encoded != "null" {
			if _, err := schema.Compile(encoded); err != nil {
				f.checker.report(arg, "schema is not a valid JSON Schema: %v", err)
			}
		}
	}
}
