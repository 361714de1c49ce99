package signature

import (
	"math"
	"math/big"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Constants maps the top-level names assigned so far to their expressions. They are folded on demand, and never by
// the interpreter, whose time and memory a script could exhaust.
type Constants map[string]definition

type definition struct {
	expr syntax.Expr
	// isBeingFolded detects a cyclic definition such as X = [X].
	isBeingFolded bool
}

// maxFoldedNodes bounds the work that names defined by other names can cause.
const maxFoldedNodes = 10_000

// ConstantsOf returns the top-level assignments of file.
func ConstantsOf(file *syntax.File) Constants {
	c := Constants{}
	for _, stmt := range file.Stmts {
		if stmt, ok := stmt.(*syntax.AssignStmt); ok {
			c.assign(stmt)
		}
	}
	return c
}

// JSON returns the value of a constant expression, or "".
func (c Constants) JSON(expr syntax.Expr) string {
	if value := (&constantFolder{constants: c}).foldExpr(expr); value != nil {
		return string(encodeConstant(value))
	}
	return ""
}

func (c Constants) assign(stmt *syntax.AssignStmt) {
	name, ok := stmt.LHS.(*syntax.Ident)
	switch {
	case ok && stmt.Op == syntax.EQ:
		c[name.Name] = definition{expr: stmt.RHS}
	case ok:
		delete(c, name.Name)
	}
}

// foldArguments folds the arguments of a call.
func (c Constants) foldArguments(call *syntax.CallExpr) (args starlark.Tuple, kwargs []starlark.Tuple, err error) {
	for _, arg := range call.Args {
		var keyword *syntax.Ident
		if named, ok := arg.(*syntax.BinaryExpr); ok && named.Op == syntax.EQ {
			keyword, arg = named.X.(*syntax.Ident), named.Y
		}
		value, err := c.foldRequired(arg)
		switch {
		case err != nil:
			return nil, nil, err
		case keyword != nil:
			kwargs = append(kwargs, starlark.Tuple{starlark.String(keyword.Name), value})
		default:
			args = append(args, value)
		}
	}
	return args, kwargs, nil
}

func (c Constants) foldRequired(expr syntax.Expr) (starlark.Value, error) {
	f := constantFolder{constants: c}
	if value := f.foldExpr(expr); value != nil {
		return value, nil
	}
	return nil, newSyntaxError(expr, "expected a constant, because declarations are read without running the script: "+
		"write a literal, or a name that is assigned a literal earlier in the file")
}

type constantFolder struct {
	constants Constants
	nodeCount int
}

// foldExpr returns the value of a constant expression, or nil.
func (f *constantFolder) foldExpr(expr syntax.Expr) starlark.Value {
	f.nodeCount++
	if f.nodeCount > maxFoldedNodes {
		return nil
	}
	var value starlark.Value
	switch expr := expr.(type) {
	case *syntax.Literal:
		value = foldLiteral(expr)
	case *syntax.Ident:
		value = f.foldName(expr.Name)
	case *syntax.ParenExpr:
		value = f.foldExpr(expr.X)
	case *syntax.ListExpr:
		value = f.foldList(expr.List)
	case *syntax.TupleExpr:
		value = f.foldList(expr.List)
	case *syntax.DictExpr:
		value = f.foldDict(expr)
	case *syntax.UnaryExpr:
		if x := f.foldExpr(expr.X); x != nil && expr.Op == syntax.MINUS {
			value, _ = starlark.Unary(expr.Op, x)
		}
	case *syntax.BinaryExpr:
		value = f.foldBinary(expr)
	}
	return value
}

func foldLiteral(expr *syntax.Literal) starlark.Value {
	switch value := expr.Value.(type) {
	case string:
		return starlark.String(value)
	case int64:
		return starlark.MakeInt64(value)
	case *big.Int:
		return starlark.MakeBigInt(value)
	case float64:
		return starlark.Float(value)
	}
	return nil
}

func (f *constantFolder) foldName(name string) starlark.Value {
	if name == "None" || name == "True" || name == "False" {
		return starlark.Universe[name]
	}
	def, ok := f.constants[name]
	if !ok || def.isBeingFolded {
		return nil
	}
	f.constants[name] = definition{def.expr, true}
	defer func() { f.constants[name] = def }()
	value := f.foldExpr(def.expr)
	f.nodeCount += max(0, starlark.Len(value)) / 100 // a long string counts each time that it is used
	return value
}

func (f *constantFolder) foldList(exprs []syntax.Expr) starlark.Value {
	values := make([]starlark.Value, len(exprs))
	for i, expr := range exprs {
		if values[i] = f.foldExpr(expr); values[i] == nil {
			return nil
		}
	}
	return starlark.NewList(values)
}

func (f *constantFolder) foldDict(expr *syntax.DictExpr) starlark.Value {
	dict := starlark.NewDict(len(expr.List))
	for _, entry := range expr.List {
		entry := entry.(*syntax.DictEntry)
		key, value := f.foldExpr(entry.Key), f.foldExpr(entry.Value)
		if key == nil || value == nil || dict.SetKey(key, value) != nil {
			return nil
		}
	}
	return dict
}

// foldBinary folds "a" + "b" and 30 * 60, but no repetition.
func (f *constantFolder) foldBinary(expr *syntax.BinaryExpr) starlark.Value {
	x, y := f.foldExpr(expr.X), f.foldExpr(expr.Y)
	if x == nil || y == nil {
		return nil
	}
	xNumber, xIsNumber := starlark.AsFloat(x)
	yNumber, yIsNumber := starlark.AsFloat(y)
	// Repeated squaring of a huge int would take unbounded time.
	if expr.Op != syntax.PLUS && (!xIsNumber || !yIsNumber) || math.IsInf(xNumber, 0) || math.IsInf(yNumber, 0) {
		return nil
	}
	value, _ := starlark.Binary(expr.Op, x, y)
	return value
}
