package scripttest

import (
	"errors"
	"fmt"
	"path"

	"go.starlark.net/starlark"
)

// opaqueValue implements starlark.Value for a value that a test can only pass to a builtin. It contains the type name.
type opaqueValue string

func (o opaqueValue) String() string        { return "<" + string(o) + ">" }
func (o opaqueValue) Type() string          { return string(o) }
func (o opaqueValue) Freeze()               {}
func (o opaqueValue) Truth() starlark.Bool  { return true }
func (o opaqueValue) Hash() (uint32, error) { return 0, errors.New("unhashable") }

// nonNegativeNumber unpacks an int or a float.
type nonNegativeNumber float64

func (n *nonNegativeNumber) Unpack(value starlark.Value) error {
	f, ok := starlark.AsFloat(value)
	if !ok || f < 0 {
		return fmt.Errorf("got %s, expected a non-negative number", value)
	}
	*n = nonNegativeNumber(f)
	return nil
}

// fileEdits unpacks a dict from paths to file contents, in which None deletes a file.
type fileEdits map[string]*string

func (e *fileEdits) Unpack(value starlark.Value) error {
	dict, ok := value.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %s, expected a dict from paths to file contents", value.Type())
	}
	*e = fileEdits{}
	for key, item := range dict.Entries() {
		name, _ := starlark.AsString(key)
		text, isText := starlark.AsString(item)
		switch {
		case name == "" || !isText && item != starlark.None:
			return fmt.Errorf("got %s: %s, expected a path with its content, or with None to delete the file", key, item)
		case isText:
			(*e)[path.Clean(name)] = &text
		default:
			(*e)[path.Clean(name)] = nil
		}
	}
	return nil
}
