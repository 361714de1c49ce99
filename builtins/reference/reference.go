// Package reference is the table of all builtins and their result types. The checker, the editor stub, the guide
// for MCP hosts and docs/reference/builtins.md are derived from it.
package reference

import (
	"slices"
	"strings"
)

// Section groups the functions of one topic with the types that they return.
type Section struct {
	Title     string
	Functions []Function
	Types     []Type
}

// Function is a builtin, a member of a module such as "fs.read", or a method.
type Function struct {
	Name    string
	Params  string // as a def would list them
	Returns string // as Python would annotate it
	Doc     string // the first sentence is also shown on its own
}

// Type is a type of value that builtins return.
type Type struct {
	Name    string
	Doc     string
	Fields  []Field
	Methods []Function
}

// Field is an attribute of a value.
type Field struct{ Name, Type, Doc string }

// Parameters returns the parameters, each as "name", "name=default", "*args" or "**kwargs".
func (f Function) Parameters() []string {
	if f.Params == "" {
		return nil
	}
	return strings.Split(f.Params, ", ")
}

// Functions returns every function that is not a method.
func Functions() (all []Function) {
	for _, section := range Sections {
		all = append(all, section.Functions...)
	}
	return all
}

// Find returns the function with a name such as "ask" or "fs.read", and whether it exists.
func Find(name string) (Function, bool) {
	for _, section := range Sections {
		if i := slices.IndexFunc(section.Functions, func(f Function) bool { return f.Name == name }); i >= 0 {
			return section.Functions[i], true
		}
	}
	return Function{}, false
}

// TypeNamed returns the type with that name, or nil if the table has none, as for Starlark's own types.
func TypeNamed(name string) *Type {
	for _, section := range Sections {
		if i := slices.IndexFunc(section.Types, func(t Type) bool { return t.Name == name }); i >= 0 {
			return &section.Types[i]
		}
	}
	return nil
}

// Members returns the names of a type's fields and methods.
func (t *Type) Members() (names []string) {
	for _, field := range t.Fields {
		names = append(names, field.Name)
	}
	for _, method := range t.Methods {
		names = append(names, method.Name)
	}
	return names
}
