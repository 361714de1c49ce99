package signature

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	starjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"cli-bridge/builtins/suggest"
)

// Arg is an unparsed argument: the values of a command-line flag, or JSON.
type Arg struct {
	Strings []string `cbor:"Words,omitempty"`
	JSON    string   `cbor:",omitempty"`
}

// Args maps parameter names to unparsed arguments.
type Args map[string]Arg

// Text returns the argument name if it is a string, or "". Of a repeated flag it returns the last value.
func (a Args) Text(name string) (text string) {
	arg := a[name]
	if len(arg.Strings) > 0 {
		return arg.Strings[len(arg.Strings)-1]
	}
	if err := json.Unmarshal([]byte(arg.JSON), &text); err != nil {
		return ""
	}
	return text
}

// Values maps parameter names to validated arguments.
type Values map[string]starlark.Value

// Text returns a string argument, or "".
func (v Values) Text(name string) string {
	text, _ := starlark.AsString(v[name])
	return text
}

// Texts returns the strings in a list argument, or a string argument alone.
func (v Values) Texts(name string) (texts []string) {
	for _, item := range listItems(v[name]) {
		if text, ok := starlark.AsString(item); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// Bool returns a bool argument, or false.
func (v Values) Bool(name string) bool { return v[name] == starlark.True }

// IsSet reports whether an argument has a value other than None.
func (v Values) IsSet(name string) bool { return v[name] != nil && v[name] != starlark.None }

// Float returns a number argument, and whether there was one.
func (v Values) Float(name string) (float64, bool) { return starlark.AsFloat(v[name]) }

// Texter is a value that is accepted as a string argument, such as a lane.
type Texter interface{ AsText() string }

// ArgError reports an invalid or missing argument.
type ArgError struct {
	Name    string
	Problem string // completes a sentence that starts with the name
}

func (e *ArgError) Error() string { return e.Name + " " + e.Problem }

// Bind checks arguments, and returns a value for every parameter.
// Its error is an [*ArgError].
func (s *Signature) Bind(args Args) (Values, error) {
	input := Values{}
	for name, arg := range args {
		value, err := arg.decode(s.Param(name))
		if err != nil {
			return nil, &ArgError{name, err.Error()}
		}
		input[name] = value
	}
	return s.bind(input, false)
}

// BindValues is Bind for a call from another script. An untyped parameter accepts any value.
func (s *Signature) BindValues(input Values) (Values, error) { return s.bind(input, true) }

func (s *Signature) bind(input Values, skipUntypedCheck bool) (Values, error) {
	for _, name := range slices.Sorted(maps.Keys(input)) {
		if s.Param(name) == nil {
			return nil, &ArgError{name, "is not a parameter" + suggest.FormatHint(name, s.Names())}
		}
	}
	values := Values{}
	for _, p := range s.Params {
		value := input[p.Name]
		var err error
		switch {
		case value != nil && p.Untyped && skipUntypedCheck:
		case value != nil && value != starlark.None:
			value, err = p.Check(value)
		case p.Required() && p.Help != "":
			err = fmt.Errorf("is required: %s", p.Help)
		case p.Required():
			err = errors.New("is required")
		default:
			value = p.Default
		}
		if err != nil {
			return nil, &ArgError{p.Name, err.Error()}
		}
		values[p.Name] = value
	}
	return values, nil
}

func (a Arg) decode(p *Param) (starlark.Value, error) {
	switch {
	case a.JSON != "":
		return DecodeJSON(a.JSON)
	case len(a.Strings) == 1:
		return starlark.String(a.Strings[0]), nil
	case p != nil && p.Kind != List:
		return nil, fmt.Errorf("was given %d times, but takes one value", len(a.Strings))
	}
	items := make([]starlark.Value, len(a.Strings))
	for i, text := range a.Strings {
		items[i] = starlark.String(text)
	}
	return starlark.NewList(items), nil
}

// DecodeJSON turns JSON into a Starlark value, keeping the order of keys.
func DecodeJSON(text string) (starlark.Value, error) {
	// Validate first: Starlark's decoder accepts invalid JSON, and has no depth limit.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	return starlark.Call(new(starlark.Thread), starjson.Module.Members["decode"], starlark.Tuple{starlark.String(text)}, nil)
}

// Check converts a value to the parameter's kind, and tests it against the
// parameter's bounds and choices. The error completes a sentence that starts
// with the parameter's name.
func (p *Param) Check(value starlark.Value) (starlark.Value, error) {
	if p.Kind != List {
		value, err := p.checkItem(p.Kind, value)
		if err != nil {
			return nil, err
		}
		return value, p.checkBounds(value)
	}
	var items []starlark.Value
	for _, item := range listItems(value) {
		item, err := p.checkItem(p.Items, item)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	list := starlark.NewList(items)
	return list, p.checkBounds(list)
}

// listItems returns the elements of a list, a tuple or a string with a JSON array. Any other value is a single
// item.
func listItems(value starlark.Value) []starlark.Value {
	if text, ok := value.(starlark.String); ok && strings.HasPrefix(strings.TrimSpace(string(text)), "[") {
		if decoded, err := DecodeJSON(string(text)); err == nil {
			value = decoded
		}
	}
	switch value := value.(type) {
	case *starlark.List:
		return slices.Collect(value.Elements())
	case starlark.Tuple:
		return value
	}
	return []starlark.Value{value}
}

func (p *Param) checkItem(kind Kind, input starlark.Value) (starlark.Value, error) {
	value := convertToKind(kind, input)
	if value == nil {
		return nil, fmt.Errorf("must be %s, not %s", kindNames[kind], formatShort(input))
	}
	if p.Choices == nil {
		return value, nil
	}
	names := make([]string, len(p.Choices))
	for i, choice := range p.Choices {
		if same, _ := starlark.Equal(choice, value); same {
			return value, nil
		}
		names[i] = FormatValue(choice)
	}
	return nil, fmt.Errorf("must be one of %s, not %s%s", strings.Join(names, ", "), formatShort(value), suggest.FormatHint(FormatValue(value), names))
}

var kindNames = map[Kind]string{
	String: "a string", Int: "an integer", Float: "a number", Bool: "true or false",
	List: "a list", Dict: "a JSON object", Lane: "the name of a lane", Command: "a shell line or a list of arguments",
}

// convertToKind returns value converted to kind, or nil if that is impossible. Strings are parsed, because flags
// are text and MCP hosts often quote numbers.
func convertToKind(kind Kind, value starlark.Value) starlark.Value {
	if texter, ok := value.(Texter); ok {
		value = starlark.String(texter.AsText())
	}
	if _, isList := value.(*starlark.List); isList && kind == Command {
		return starlark.String(encodeConstant(value))
	}
	if text, ok := value.(starlark.String); ok {
		if kind == String || kind == Lane || kind == Command {
			return value
		}
		if value = parseText(kind, strings.TrimSpace(string(text))); value == nil {
			return nil
		}
	}
	number, isNumber := starlark.AsFloat(value)
	switch {
	case isNumber && (math.IsNaN(number) || math.IsInf(number, 0)):
		return nil
	case kind != Lane && value.Type() == string(kind):
		return value
	case isNumber && kind == Float:
		return starlark.Float(number)
	case isNumber && kind == Int && number == math.Trunc(number):
		integer, _ := starlark.NumberToInt(value)
		return integer
	}
	return nil
}

func parseText(kind Kind, text string) starlark.Value {
	if on, ok := ParseSwitch(text); ok && kind == Bool {
		return starlark.Bool(on)
	}
	if value, err := DecodeJSON(text); err == nil {
		return value
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return starlark.Float(number) // .5, +1 and 007 are not JSON
	}
	return nil
}

// ParseSwitch parses 1, true, yes and on, or 0, false, no and off, in any case.
func ParseSwitch(text string) (on, ok bool) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true, true
	case "0", "false", "no", "off":
		return false, true
	}
	return false, false
}

func (p *Param) checkBounds(value starlark.Value) error {
	size, isNumber := starlark.AsFloat(value)
	unit := ""
	if text, ok := value.(starlark.String); ok {
		size, unit = float64(utf8.RuneCountInString(string(text))), " characters long"
	} else if !isNumber {
		size, unit = float64(starlark.Len(value)), " items long"
	}
	switch {
	case p.Min != nil && size < *p.Min && size == 0 && unit != "":
		return errors.New("must not be empty")
	case p.Min != nil && size < *p.Min:
		return fmt.Errorf("must be at least %v%s, not %v", *p.Min, unit, size)
	case p.Max != nil && size > *p.Max:
		return fmt.Errorf("must be at most %v%s, not %v", *p.Max, unit, size)
	}
	return nil
}

// FormatValue returns value in command-line form: a string unquoted, and anything else as JSON.
func FormatValue(value starlark.Value) string {
	if text, ok := value.(starlark.String); ok {
		return string(text)
	}
	return string(encodeConstant(value))
}

func formatShort(value starlark.Value) string {
	if _, ok := value.(starlark.String); !ok && starlark.Len(value) >= 0 {
		return "a " + value.Type()
	}
	return fmt.Sprintf("%.60s", value.String())
}
