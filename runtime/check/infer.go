package check

import (
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"cli-bridge/builtins/reference"
)

// variable is a name with all its assignments. Its type is known only if all of them have the same type, so
// inference does not depend on statement order.
type variable struct {
	file        *sourceFile
	assignments []assignment

	typeName   string
	isInferred bool
}

// assignment is one binding of a variable. The zero value binds a value of unknown type.
type assignment struct {
	value       syntax.Expr
	isLoopItem  bool // the variable iterates over value
	isAugmented bool // as in x += 1
	def         *syntax.DefStmt
}

// getDef returns the def statement that is the variable's only assignment, or nil.
func (v *variable) getDef() *syntax.DefStmt {
	if len(v.assignments) != 1 {
		return nil
	}
	return v.assignments[0].def
}

func getBinding(name *syntax.Ident) *resolve.Binding {
	binding, _ := name.Binding.(*resolve.Binding)
	return binding
}

// getPredeclaredName returns the name of the predeclared value that expr refers to, or "".
func getPredeclaredName(expr syntax.Expr) string {
	if name, ok := expr.(*syntax.Ident); ok && getBinding(name) != nil && getBinding(name).Scope == resolve.Predeclared {
		return name.Name
	}
	return ""
}

func (f *sourceFile) findVariable(name *syntax.Ident) *variable {
	if binding := getBinding(name); binding != nil {
		return f.variables[binding.First]
	}
	return nil
}

// mutatingMethods modify a list or a dict, so that its literal no longer describes it.
var mutatingMethods = []string{"append", "extend", "insert", "update", "setdefault", "pop", "remove", "clear"}

func (f *sourceFile) recordBindings(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.LoadStmt:
		f.bindLoadedNames(node)
	case *syntax.AssignStmt:
		if node.Op == syntax.EQ {
			f.bind(node.LHS, assignment{value: node.RHS})
		} else {
			f.bind(node.LHS, assignment{isAugmented: true})
		}
	case *syntax.ForStmt:
		f.bind(node.Vars, assignment{value: node.X, isLoopItem: true})
	case *syntax.ForClause:
		f.bind(node.Vars, assignment{value: node.X, isLoopItem: true})
	case *syntax.DefStmt:
		f.bind(node.Name, assignment{def: node})
		f.bind(&syntax.TupleExpr{List: node.Params}, assignment{})
	case *syntax.CallExpr:
		if method, ok := node.Fn.(*syntax.DotExpr); ok && slices.Contains(mutatingMethods, method.Name.Name) {
			f.bind(method.X, assignment{})
		}
		for _, arg := range node.Args {
			if name, _ := splitKeyword(arg); name != nil {
				f.keywords[name.Name] = true
			}
		}
	}
	return true
}

// bind records an assignment to each name in target, which is a left-hand side or a parameter list.
func (f *sourceFile) bind(target syntax.Expr, from assignment) {
	var parts []syntax.Expr
	switch target := target.(type) {
	case *syntax.Ident:
		if getBinding(target) == nil || getBinding(target).First == nil {
			return
		}
		v := f.findVariable(target)
		if v == nil || v.file != f {
			v = &variable{file: f}
			if first := getBinding(target).First; f.variables[first] != nil { // a load statement also binds it
				v.assignments = []assignment{{}}
			}
			f.variables[getBinding(target).First] = v
		}
		v.assignments = append(v.assignments, from)
		if getBinding(target).Scope == resolve.Global {
			f.globals[target.Name] = v
		}
	case *syntax.TupleExpr:
		parts = target.List
	case *syntax.ListExpr:
		parts = target.List
	case *syntax.IndexExpr:
		parts = []syntax.Expr{target.X}
	case *syntax.ParenExpr:
		parts = []syntax.Expr{target.X}
	case *syntax.UnaryExpr:
		parts = []syntax.Expr{target.X}
	case *syntax.BinaryExpr:
		parts = []syntax.Expr{target.X}
	}
	for _, part := range parts {
		f.bind(part, assignment{})
	}
}

// getType returns the name of the type of expr in package reference, or "". Results are cached, because each
// selector in a chain such as a.b.c needs the types of all those before it.
func (f *sourceFile) getType(expr syntax.Expr) string {
	kind, known := f.types[expr]
	if !known {
		kind = f.inferType(expr)
		f.types[expr] = kind
	}
	return kind
}

func (f *sourceFile) inferType(expr syntax.Expr) string {
	switch expr := expr.(type) {
	case *syntax.Ident:
		if v := f.findVariable(expr); v != nil {
			return v.inferType()
		}
	case *syntax.ParenExpr:
		return f.getType(expr.X)
	case *syntax.IndexExpr:
		return getItemType(f.getType(expr.X))
	case *syntax.CallExpr:
		if getPredeclaredName(expr.Fn) == "parallel" && len(expr.Args) > 0 {
			if fn, ok := expr.Args[0].(*syntax.LambdaExpr); ok {
				return "list[" + f.getType(fn.Body) + "]"
			}
		}
		builtin, _ := f.findBuiltin(expr.Fn)
		return builtin.Returns
	case *syntax.DotExpr:
		if owner := reference.TypeNamed(f.getType(expr.X)); owner != nil {
			for _, field := range owner.Fields {
				if field.Name == expr.Name.Name {
					return field.Type
				}
			}
		}
	}
	return ""
}

func (v *variable) inferType() string {
	if v.isInferred {
		return v.typeName
	}
	v.isInferred = true // terminates the recursion on x = x.next
	var commonType string
	for i, from := range v.assignments {
		kind := v.file.getType(from.value)
		if from.isLoopItem {
			kind = getItemType(kind)
		}
		if i > 0 && kind != commonType {
			return ""
		}
		commonType = kind
	}
	v.typeName = commonType
	return commonType
}

func getItemType(list string) string {
	if item, ok := strings.CutPrefix(list, "list["); ok {
		return strings.TrimSuffix(item, "]")
	}
	return ""
}

// findBuiltin returns the builtin function or method that expr refers to.
func (f *sourceFile) findBuiltin(expr syntax.Expr) (reference.Function, bool) {
	dot, ok := expr.(*syntax.DotExpr)
	if !ok {
		return reference.Find(getPredeclaredName(expr))
	}
	if owner := reference.TypeNamed(f.getType(dot.X)); owner != nil {
		for _, method := range owner.Methods {
			if method.Name == dot.Name.Name {
				return method, true
			}
		}
	}
	return reference.Find(getPredeclaredName(dot.X) + "." + dot.Name.Name)
}
