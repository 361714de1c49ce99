package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"
)

// The checks in this file find Python idioms that parse as Starlark, but fail or behave differently at run time.

// pythonMethodHints maps the Python methods that Starlark lacks to their replacements.
var pythonMethodHints = map[string]string{
	"sort": "write items = sorted(items, key = …)", "reverse": "write reversed(items)", "copy": "write list(x) or dict(x)",
	"ljust": `write s + " " * (n - len(s))`, "rjust": `write " " * (n - len(s)) + s`, "zfill": `write "0" * (n - len(s)) + s`,
	"casefold": "write lower", "most_common": "write sorted(counts.items(), key = lambda pair: -pair[1])",
}

// pythonOnlyKeywords maps functions and methods to the keyword arguments that only Python accepts.
var pythonOnlyKeywords = map[string][]string{
	"enumerate": {"start"}, "max": {"default"}, "min": {"default"}, "zip": {"strict"}, "print": {"end", "file", "flush"},
	".split": {"sep", "maxsplit"}, ".rsplit": {"sep", "maxsplit"}, ".get": {"default"}, ".splitlines": {"keepends"},
}

var (
	formatSpec  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[\w!]*:[^{}]+\}`) })
	percentSpec = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[^sdrifFeEgGxXoc(]|%$`) })
)

func (f *sourceFile) checkPythonCall(call *syntax.CallExpr) {
	var callee string
	switch fn := call.Fn.(type) {
	case *syntax.Ident:
		if getBinding(fn) != nil && getBinding(fn).Scope == resolve.Universal {
			callee = fn.Name
		}
	case *syntax.DotExpr:
		if _, isBuiltin := f.findBuiltin(fn); isBuiltin || f.keywords[fn.Name.Name] {
			return
		}
		callee = "." + fn.Name.Name
		if pythonMethodHints[fn.Name.Name] != "" {
			f.checker.report(fn.Name, "Starlark has no method %s: %s", fn.Name.Name, pythonMethodHints[fn.Name.Name])
		}
		format := strings.NewReplacer("{{", "", "}}", "").Replace(getStringLiteral(fn.X))
		if callee == ".format" && strings.Contains(format, ":") && formatSpec().MatchString(format) {
			f.checker.report(fn.X, "format does not support a width or precision such as %s: write {} and round(x, 2)", formatSpec().FindString(format))
		}
	}
	for _, arg := range call.Args {
		if name, _ := splitKeyword(arg); name != nil && slices.Contains(pythonOnlyKeywords[callee], name.Name) {
			fix := "pass it as a positional argument"
			switch callee {
			case "max", "min":
				fix = "write " + callee + "(items or [fallback])"
			case "zip", "print":
				fix = "remove it"
			}
			f.checker.report(arg, "%s has no keyword %s: %s", callee, name.Name, fix)
		}
	}
}

// checkPercent reports a conversion in a % format string that Starlark does not support.
func (f *sourceFile) checkPercent(expr *syntax.BinaryExpr) {
	if expr.Op != syntax.PERCENT {
		return
	}
	if format := strings.ReplaceAll(getStringLiteral(expr.X), "%%", ""); format != "" && percentSpec().MatchString(format) {
		f.checker.report(expr.X, "unsupported format conversion %q: instead of a width or precision, write %%s and round(x, 2); for a percent sign, write %%%%",
			percentSpec().FindString(format))
	}
}

// checkLateBinding finds [lambda: ask(x) for x in items], in which each function
// would see the last item.
func (f *sourceFile) checkLateBinding(list *syntax.Comprehension) {
	lambda, ok := list.Body.(*syntax.LambdaExpr)
	if !ok {
		return
	}
	for _, free := range lambda.Function.(*resolve.Function).FreeVars {
		if start, end := list.Span(); !isBefore(free.First.NamePos, start) && isBefore(free.First.NamePos, end) {
			f.checker.report(lambda, "each lambda captures the loop variable %[1]s, and would use its last value: write parallel(lambda %[1]s: …, items), or lambda %[1]s = %[1]s: …", free.First.Name)
			return
		}
	}
}

func isBefore(a, b syntax.Position) bool { return a.Line < b.Line || a.Line == b.Line && a.Col < b.Col }

// checkOuterAssignment finds n += 1 in a function that never sets its own n.
func (f *sourceFile) checkOuterAssignment(stmt *syntax.AssignStmt) {
	name, ok := stmt.LHS.(*syntax.Ident)
	if !ok || f.findVariable(name) == nil || getBinding(name).First != name {
		return
	}
	if !slices.ContainsFunc(f.findVariable(name).assignments, func(s assignment) bool { return !s.isAugmented }) {
		f.checker.report(name, `%[1]s is modified before it is assigned. A function cannot assign to an outer variable: keep it in a dict, as in state[%[1]q] += 1`, name.Name)
	}
}
