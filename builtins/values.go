package builtins

import (
	"errors"
	"fmt"
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// jsonObject is a value that is encoded as a JSON object of the attributes that jsonFields lists.
type jsonObject interface {
	starlark.HasAttrs
	jsonFields() []string
}

// immutable implements Freeze and Hash for a value that never changes and is not hashable.
type immutable struct{}

func (immutable) Freeze()               {}
func (immutable) Hash() (uint32, error) { return 0, errors.New("unhashable") }

// NewStruct returns the value that struct(**fields) would.
func NewStruct(fields starlark.StringDict) starlark.Value {
	return starlarkstruct.FromStringDict(starlarkstruct.Default, fields)
}

// NewList returns a list with the result of convert for each item.
func NewList[T any](items []T, convert func(T) starlark.Value) *starlark.List {
	values := make([]starlark.Value, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return starlark.NewList(values)
}

// NewString returns s as a Starlark string.
func NewString(s string) starlark.Value { return starlark.String(s) }

// NewStringList returns items as a list of Starlark strings.
func NewStringList(items []string) *starlark.List { return NewList(items, NewString) }

// NewStringOrNone returns s as a Starlark string, or None if s is empty.
func NewStringOrNone(s string) starlark.Value {
	if s == "" {
		return starlark.None
	}
	return starlark.String(s)
}

// valueList unpacks any iterable into a copy, so that the script can modify the original while a builtin waits.
type valueList []starlark.Value

func (s *valueList) Unpack(value starlark.Value) error {
	iterable, ok := value.(starlark.Iterable)
	if !ok {
		return fmt.Errorf("got %s, expected a list", value.Type())
	}
	*s = valueList{}
	for item := range starlark.Elements(iterable) {
		*s = append(*s, item)
	}
	return nil
}

// toValueList returns the elements of an iterable, or a list that contains only value.
func toValueList(value starlark.Value) valueList {
	var items valueList
	if items.Unpack(value) != nil {
		return valueList{value}
	}
	return items
}

// stringList unpacks a string, or a list of them.
type stringList []string

func (w *stringList) Unpack(value starlark.Value) error {
	*w = stringList{}
	for _, item := range toValueList(value) {
		word, ok := item.(starlark.String)
		if !ok {
			return fmt.Errorf("got %s, expected a string", item.Type())
		}
		*w = append(*w, string(word))
	}
	return nil
}

// durationSeconds unpacks a non-negative number of seconds.
type durationSeconds float64

// maxSeconds is about thirty years, which fits in a time.Duration.
const maxSeconds = 1e9

func (s *durationSeconds) Unpack(value starlark.Value) error {
	number, ok := starlark.AsFloat(value)
	if !ok || number < 0 || math.IsNaN(number) {
		return fmt.Errorf("got %s, expected a number of seconds", value)
	}
	*s = durationSeconds(min(number, maxSeconds))
	return nil
}
