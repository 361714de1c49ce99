package builtins

import (
	"regexp"
	"strings"
)

// pythonSyntaxHints lists Python syntax that Starlark rejects. An entry applies if the parser's error contains
// message and the source line matches linePattern. The first match is used.
var pythonSyntaxHints = []struct{ message, linePattern, fix string }{
	{"string literal", `\b[rR]?[fF][rR]?["']`, `there are no f-strings: write "%s and %s" % (x, y), or "{}".format(x)`},
	{"got is", `\bis\s+not\b`, "write != for is not, as in x != None"},
	{"got is", ``, "write == for is, as in x == None"},
	{"", `^\s*(try|except|finally)\b`, "there are no exceptions: a failed reply or command is false, so test it with if; json.decode takes a default"},
	{"", `^\s*raise\b`, `write fail("why")`},
	{"", `^\s*assert\b`, `write: if not condition: fail("why")`},
	{"", `^\s*(import|from)\s`, `json, re and math need no import; for another file, write load("lib/file.star", "name")`},
	{"", `^\s*class\s`, "there are no classes: use a dict, or struct(name = value), with plain functions"},
	{"", `\b(async|await)\b`, "there is no async or await: calls block, and parallel(fn, items) runs them concurrently"},
	{"", `^\s*with\s`, "there is no with: write tree = worktree(), which is closed when the run ends, or text = fs.read(path)"},
	{"", `^\s*(global|nonlocal)\s`, `a function cannot assign to an outer variable: keep it in a dict, as in state["n"] += 1`},
	{"", `^\s*del\s`, "write d.pop(key)"},
	{"got yield", ``, "there are no generators: append to a list, and return it"},
	{"", `^\s*@`, "there are no decorators: main's parameters and meta(…) describe the tool"},
	{"got for, want ':'", ``, "there is no set comprehension: write set([x for x in items])"},
	{"got for", ``, "there are no generator expressions: add brackets, as in any([x for x in items])"},
	{"got ',', want ':'", `\{`, "there is no set literal: write set([1, 2])"},
	{"", `^\s*def\s.*(->|\w\s*:\s*\w.*\))`, "there are no type annotations: remove them, and declare main's parameter types with param.int(…), param.string(…) and so on"},
	{"got ':'", `:=`, "there is no :=, so use a separate assignment statement"},
	{"got ':'", `^\s*\w+\s*:\s*\S`, "there are no type annotations: remove them"},
	{"'**'", `[{,]\s*\*\*`, "write a | b to merge dicts"},
	{"'**'", ``, "write math.pow(x, y)"},
	{"got '*'", ``, "write a + b to concatenate lists, and use slices to split them"},
	{"does not associate", ``, "write a < b and b < c"},
	{"invalid escape", ``, `write a raw string, as in r"\d"`},
	{"got string literal", ``, `adjacent string literals are not concatenated: put + or a comma between them`},
	{"", `\b\d+_\d`, "remove the underscores from the number"},
}

// findSyntaxHint returns how to rewrite the Python syntax in line that caused the parser error message, or "".
func findSyntaxHint(message, line string) string {
	for _, hint := range pythonSyntaxHints {
		if strings.Contains(message, hint.message) && regexp.MustCompile(hint.linePattern).MatchString(line) {
			return hint.fix
		}
	}
	return ""
}

// findNameHint returns the Starlark replacement for a name from Python or JSON, or "".
func findNameHint(name string) string {
	switch name {
	case "true", "false":
		return "write True and False, in schemas too"
	case "null", "none", "nil":
		return "write None"
	case "isinstance":
		return `write type(x) == "string" (or "int", "list", "dict")`
	case "map", "filter":
		return "write a list comprehension; parallel(fn, items) is a concurrent map"
	case "next":
		return "write ([x for x in items if …] or [None])[0]"
	case "open":
		return "write fs.read(path), or artifact(name, text) to save a file"
	case "input":
		return "take a parameter in main, or write approve(question)"
	case "time":
		return "write sleep(seconds); budget().seconds is the elapsed time"
	case "os", "subprocess":
		return `write exec(["git", "log"]), or tree.exec(command) in a worktree`
	case "pow":
		return "write math.pow(x, y)"
	case "Exception", "ValueError", "exit":
		return `write fail("why")`
	case "__name__":
		return "remove this check: main is called automatically"
	}
	return ""
}
