package builtins

import (
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"maps"
	"slices"

	"go.starlark.net/starlark"
)

// library caches the compiled files of one execution.
type library struct {
	predeclared starlark.StringDict
	sources     map[string]string
	compiled    map[string]*compiledFile
}

func newLibrary() *library {
	return &library{predeclared: Predeclared(), sources: map[string]string{}, compiled: map[string]*compiledFile{}}
}

type compiledFile struct {
	program *starlark.Program
	sig     *signature.Signature
}

// add compiles every file of a program before any of it runs, so that an
// undefined name costs no call. It returns the main file.
func (l *library) add(program effect.Program) (*compiledFile, error) {
	for _, path := range slices.Sorted(maps.Keys(program.Sources)) {
		if l.compiled[path] != nil {
			continue
		}
		l.sources[path] = program.Sources[path]
		file, err := signature.Dialect.Parse(path, l.sources[path], 0)
		if err != nil {
			return nil, err
		}
		var c compiledFile
		if c.sig, err = signature.ParseSignature(file); err != nil {
			return nil, err
		}
		if c.program, err = starlark.FileProgram(file, l.predeclared.Has); err != nil {
			return nil, err
		}
		l.compiled[path] = &c
	}
	return l.compiled[program.Main], nil
}

// conflictsWith reports whether program has another version of a file in the library.
// After an upgrade, a resumed script and its callee may load presets of different versions.
func (l *library) conflictsWith(program effect.Program) bool {
	for path, source := range program.Sources {
		if known, isKnown := l.sources[path]; isKnown && known != source {
			return true
		}
	}
	return false
}
