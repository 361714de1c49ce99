package check

import (
	"go.starlark.net/syntax"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

// MayCallBuiltin reports whether running program can reach a use of builtin. It follows functions across load
// statements, and scripts across call(), which it reads with loadCallee. If it cannot decide, it returns true.
func MayCallBuiltin(program effect.Program, builtin string, loadCallee func(name string) (effect.Program, error)) bool {
	pending, isQueued := []effect.Program{program}, map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		search := &builtinSearch{builtin: builtin, definitions: map[globalName]*syntax.DefStmt{}, imports: map[globalName]globalName{}}
		search.visitProgram(pending[0])
		if search.mayReach {
			return true
		}
		for _, name := range search.calleeNames {
			if isQueued[name] {
				continue
			}
			isQueued[name] = true
			callee, err := loadCallee(name)
			if err != nil {
				return true
			}
			pending = append(pending, callee)
		}
	}
	return false
}

// globalName is a top-level name in the file at path.
type globalName struct{ path, name string }

// builtinSearch visits the code of one program that can run.
type builtinSearch struct {
	builtin     string
	definitions map[globalName]*syntax.DefStmt // the functions that are not visited yet
	imports     map[globalName]globalName

	mayReach    bool
	calleeNames []string
}

func (s *builtinSearch) visitProgram(program effect.Program) {
	statementsByPath := map[string][]syntax.Stmt{} // those that run when the file is loaded
	for path, source := range program.Sources {
		file, err := signature.Dialect.Parse(path, source, 0)
		if err != nil {
			s.mayReach = true
			return
		}
		for _, statement := range file.Stmts {
			switch statement := statement.(type) {
			case *syntax.DefStmt:
				s.definitions[globalName{path, statement.Name.Name}] = statement
			case *syntax.LoadStmt:
				for i, local := range statement.To {
					s.imports[globalName{path, local.Name}] = globalName{signature.Resolve(path, statement.ModuleName()), statement.From[i].Name}
				}
			default:
				statementsByPath[path] = append(statementsByPath[path], statement)
			}
		}
	}
	for path, statements := range statementsByPath {
		for _, statement := range statements {
			s.visitNode(path, statement)
		}
	}
	s.visitName(globalName{program.Main, "main"})
}

func (s *builtinSearch) visitName(global globalName) {
	if source, isImported := s.imports[global]; isImported {
		global = source
	}
	if definition := s.definitions[global]; definition != nil {
		delete(s.definitions, global)
		s.visitNode(global.path, definition)
	}
}

func (s *builtinSearch) visitNode(path string, root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			function, _ := node.Fn.(*syntax.Ident)
			if function == nil || function.Name != "call" {
				break
			}
			if name, isLiteral := getFirstStringArg(node); isLiteral {
				s.calleeNames = append(s.calleeNames, name)
			} else {
				s.mayReach = true
			}
		case *syntax.Ident:
			s.mayReach = s.mayReach || node.Name == s.builtin
			s.visitName(globalName{path, node.Name})
		}
		return true
	})
}

func getFirstStringArg(call *syntax.CallExpr) (value string, isLiteral bool) {
	if len(call.Args) == 0 {
		return "", false
	}
	literal, isLiteral := call.Args[0].(*syntax.Literal)
	if isLiteral {
		value, isLiteral = literal.Value.(string)
	}
	return value, isLiteral
}
