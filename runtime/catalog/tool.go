package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/syntax"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/textfile"
)

// Tool is a script, or a tool written in Go.
type Tool struct {
	Name      string
	Origin    Origin
	Path      string // "" for a tool written in Go
	Signature func() (*signature.Signature, error)

	files *Files
}

func newTool(files *Files, path string, origin Origin) *Tool {
	describe := sync.OnceValues(func() (*signature.Signature, error) {
		file, err := files.parseScript(path)
		if err != nil {
			return nil, err
		}
		if len(file.Stmts) == 0 {
			return nil, fmt.Errorf("%s is empty; run cli-bridge new NAME to create a script from a template", path)
		}
		sig, err := signature.ParseSignature(file)
		return sig, files.addSourceContext(err)
	})
	return &Tool{Name: ToolName(filepath.Base(path)), Origin: origin, Path: path, Signature: describe, files: files}
}

// Program returns the sources of the script and of all files that it loads, transitively.
func (t *Tool) Program() (effect.Program, error) {
	program := effect.Program{Main: t.Path, Sources: map[string]string{}}
	return program, t.files.collectSources(t.Path, program.Sources, nil)
}

// WithStoredPresets returns the tool with the built-in sources of stored in place of
// this version's. Every other file is read as it is now.
func (t *Tool) WithStoredPresets(stored effect.Program) *Tool {
	files := &Files{Presets: t.files.Presets, MaxBytes: t.files.MaxBytes}
	for path, text := range t.files.texts.Range {
		files.texts.Store(path, text)
	}
	for path, text := range stored.Sources {
		if strings.HasPrefix(path, signature.Presets) {
			files.texts.Store(path, text)
		}
	}
	return newTool(files, t.Path, t.Origin)
}

// Source returns the text of a script.
func (t *Tool) Source() (string, error) { return t.files.readText(t.Path) }

// IsLibrary reports whether the script has no main function, and no top-level call or control flow.
func (t *Tool) IsLibrary() bool {
	file, err := t.files.parseScript(t.Path)
	return err == nil && !slices.ContainsFunc(file.Stmts, func(stmt syntax.Stmt) bool {
		switch stmt := stmt.(type) {
		case *syntax.DefStmt:
			return stmt.Name.Name == "main"
		case *syntax.ExprStmt:
			_, isCall := stmt.X.(*syntax.CallExpr)
			return isCall
		case *syntax.AssignStmt, *syntax.LoadStmt:
			return false
		}
		return true
	})
}

// Files caches the text and syntax tree of each file, so that the text that runs is the text that was
// checked for trust. It is safe for concurrent use.
type Files struct {
	Presets  fs.FS
	MaxBytes int

	texts, trees sync.Map // by path
}

func (f *Files) readText(path string) (text string, err error) {
	if cached, ok := f.texts.Load(path); ok {
		return cached.(string), nil
	}
	if name, ok := strings.CutPrefix(path, signature.Presets); ok {
		var data []byte
		data, err = fs.ReadFile(f.Presets, name)
		text = string(data)
	} else {
		text, err = textfile.Read(path, f.MaxBytes, "max_script_bytes")
	}
	if err != nil {
		return "", err
	}
	first, _ := f.texts.LoadOrStore(path, text)
	return first.(string), nil
}

func (f *Files) parseScript(path string) (*syntax.File, error) {
	if cached, ok := f.trees.Load(path); ok {
		return cached.(*syntax.File), nil
	}
	text, err := f.readText(path)
	if err != nil {
		return nil, err
	}
	if before, _, found := strings.Cut(text, "\x00"); found { // the parser would treat it as the end of the file
		return nil, fmt.Errorf("%s:%d: unexpected NUL character; remove it, or save the file as UTF-8", path, 1+strings.Count(before, "\n"))
	}
	file, err := signature.Dialect.Parse(path, text, 0)
	if err != nil {
		return nil, f.addSourceContext(err)
	}
	f.trees.Store(path, file)
	return file, nil
}

// addSourceContext adds the source line to a [syntax.Error]. It returns other errors unchanged.
func (f *Files) addSourceContext(err error) error {
	var syntaxErr syntax.Error
	if !errors.As(err, &syntaxErr) {
		return err
	}
	text, _ := f.readText(syntaxErr.Pos.Filename())
	return errors.New(builtins.FormatError(syntaxErr, map[string]string{syntaxErr.Pos.Filename(): text}))
}

// collectSources adds the file at path and all files that it loads to sources. loadStack lists the
// files that are being loaded, to detect a cycle.
func (f *Files) collectSources(path string, sources map[string]string, loadStack []string) error {
	if _, done := sources[path]; done {
		return nil
	}
	file, err := f.parseScript(path)
	if err != nil {
		return err
	}
	loadStack = append(loadStack, path)
	for _, stmt := range file.Stmts {
		load, ok := stmt.(*syntax.LoadStmt)
		if !ok {
			continue
		}
		target := signature.Resolve(path, load.ModuleName())
		err := errors.New("an inline script can load only from " + signature.Presets)
		if path != inlinePath || strings.HasPrefix(target, signature.Presets) {
			_, err = f.readText(target)
		}
		if slices.Contains(loadStack, target) {
			err = fmt.Errorf("load cycle: %s", strings.Join(append(loadStack, target), " → "))
		}
		if err != nil {
			return f.addSourceContext(syntax.Error{Pos: load.Load, Msg: fmt.Sprintf("cannot load %s: %v", load.ModuleName(), err)})
		}
		if err := f.collectSources(target, sources, loadStack); err != nil {
			return err
		}
	}
	sources[path], err = f.readText(path)
	return err
}
