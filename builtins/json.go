package builtins

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"cli-bridge/builtins/signature"
)

// maxJSONDepth limits nesting, which also terminates the encoding of a cyclic value.
const maxJSONDepth = 200

// jsonFunctions replaces Starlark's json module, which sorts keys, can emit invalid JSON, and cannot encode
// replies and diffs.
var jsonFunctions = Functions{"encode": jsonEncode, "encode_indent": jsonEncodeIndent, "indent": jsonIndent, "decode": jsonDecode}

func jsonEncode(call *BuiltinCall) (starlark.Value, error) {
	var value starlark.Value
	if err := call.Unpack("value", &value); err != nil {
		return nil, err
	}
	encoded, err := EncodeJSON(value)
	return NewString(encoded), err
}

func jsonEncodeIndent(call *BuiltinCall) (starlark.Value, error) {
	if len(call.Args) != 1 {
		return nil, call.Errorf("expected one positional argument; pass prefix and indent by keyword")
	}
	encoded, err := EncodeJSON(call.Args[0])
	if err != nil {
		return nil, err
	}
	call.Args = starlark.Tuple{NewString(encoded)}
	return jsonIndent(call)
}

func jsonIndent(call *BuiltinCall) (starlark.Value, error) {
	encoded, prefix, indent := "", "", "\t"
	if err := call.Unpack("text", &encoded, "prefix?", &prefix, "indent?", &indent); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(encoded), prefix, indent); err != nil {
		return nil, call.Errorf("%w", err)
	}
	return NewString(indented.String()), nil
}

func jsonDecode(call *BuiltinCall) (starlark.Value, error) {
	var encoded string
	var fallback starlark.Value
	if err := call.Unpack("text", &encoded, "default?", &fallback); err != nil {
		return nil, err
	}
	value, err := signature.DecodeJSON(encoded)
	switch {
	case err == nil:
		return value, nil
	case fallback != nil:
		return fallback, nil
	}
	return nil, call.Errorf("the text %w", err)
}

// jsonMember is a member of a JSON object.
type jsonMember struct {
	name  string
	value starlark.Value
}

// listJSONMembers returns the members of a value that is encoded as a JSON object, and nil for any other value.
func listJSONMembers(value starlark.Value) ([]jsonMember, error) {
	entries := []jsonMember{}
	var names []string
	switch value := value.(type) {
	case *starlark.Dict:
		for key, item := range value.Entries() {
			name, err := formatJSONKey(key)
			if err != nil {
				return nil, err
			}
			entries = append(entries, jsonMember{name, item})
		}
	case jsonObject:
		names = value.jsonFields()
	case *starlarkstruct.Struct:
		names = value.AttrNames()
	default:
		return nil, nil
	}
	for _, name := range names {
		item, err := value.(starlark.HasAttrs).Attr(name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, jsonMember{name, item})
	}
	return entries, nil
}

// formatJSONKey converts a dict key to a string, as Python's json does.
func formatJSONKey(key starlark.Value) (string, error) {
	switch key := key.(type) {
	case starlark.String:
		return string(key), nil
	case laneValue:
		return key.lane.Key, nil
	}
	return EncodeJSON(key)
}

// EncodeJSON returns the JSON that json.encode(value) returns in a script.
func EncodeJSON(value starlark.Value) (string, error) {
	w := &jsonWriter{}
	w.stringEncoder = json.NewEncoder(w)
	w.stringEncoder.SetEscapeHTML(false)
	if err := w.writeValue(value, 0); err != nil {
		return "", err
	}
	return w.String(), nil
}

type jsonWriter struct {
	bytes.Buffer
	stringEncoder *json.Encoder
}

func (w *jsonWriter) writeValue(value starlark.Value, depth int) error {
	if depth > maxJSONDepth {
		return errors.New("cannot encode as JSON: the value is cyclic or nested too deeply")
	}
	switch value := value.(type) {
	case starlark.NoneType:
		w.WriteString("null")
	case starlark.Bool:
		w.WriteString(strings.ToLower(value.String()))
	case starlark.Int:
		w.WriteString(value.String())
	case starlark.Float:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return fmt.Errorf("cannot encode %s as JSON", value)
		}
		w.WriteString(value.String())
	case starlark.String:
		w.writeQuoted(string(value))
	default:
		return w.writeComposite(value, depth)
	}
	return nil
}

func (w *jsonWriter) writeQuoted(s string) {
	_ = w.stringEncoder.Encode(s) // a string always encodes
	w.Truncate(w.Len() - len("\n"))
}

func (w *jsonWriter) writeComposite(value starlark.Value, depth int) error {
	entries, err := listJSONMembers(value)
	if err != nil {
		return err
	}
	brackets := "{}"
	if entries == nil {
		var items valueList
		if items.Unpack(value) != nil {
			return fmt.Errorf("cannot encode a %s as JSON", value.Type())
		}
		brackets = "[]"
		for _, item := range items {
			entries = append(entries, jsonMember{value: item})
		}
	}
	w.WriteByte(brackets[0])
	for i, e := range entries {
		if i > 0 {
			w.WriteByte(',')
		}
		if brackets == "{}" {
			w.writeQuoted(e.name)
			w.WriteByte(':')
		}
		if err := w.writeValue(e.value, depth+1); err != nil {
			return err
		}
	}
	return w.WriteByte(brackets[1])
}
