package config

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"cli-bridge/builtins/signature"
)

// assignText parses text and stores the value through the pointer field.
func assignText(field any, text string) error {
	text = strings.TrimSpace(text)
	switch field := field.(type) {
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	case *string:
		*field = text
	case *Path:
		*field = Path(text)
	case *Paths:
		*field = filepath.SplitList(text)
	case *Names:
		*field = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	case *Lines:
		*field = strings.FieldsFunc(text, func(r rune) bool { return r == ';' })
	case *bool:
		var ok bool
		*field, ok = signature.ParseSwitch(text)
		if !ok {
			return fmt.Errorf("expected true or false, got %q", text)
		}
	case *int:
		number, err := parseNonNegative(text)
		if err != nil || number != math.Trunc(number) || number > 1<<53 {
			return fmt.Errorf("expected a non-negative integer, got %q", text)
		}
		*field = int(number)
	case *Seconds:
		return assignText((*float64)(field), text)
	case *float64:
		var err error
		*field, err = parseNonNegative(text)
		return err
	default:
		return assignStructured(field, []byte(text))
	}
	return nil
}

func parseNonNegative(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !(number >= 0) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("expected a non-negative number, got %q", text)
	}
	return number, nil
}

// assignJSON is assignText for a JSON value. A number or a boolean may also be a quoted string. null
// clears a list, and leaves any other field unchanged.
func assignJSON(field any, value []byte) error {
	var text string
	switch {
	case string(value) == "null":
		if target := reflect.ValueOf(field).Elem(); target.Kind() == reflect.Slice {
			target.SetZero()
		}
		return nil
	case value[0] == '[' || value[0] == '{':
		return assignStructured(field, value)
	case json.Unmarshal(value, &text) != nil:
		text = string(value)
	}
	if _, isChoice := field.(*Choice); isChoice && text == "false" {
		text = "off"
	} else if isChoice && text == "true" {
		text = "on"
	}
	return assignText(field, text)
}

// assignStructured decodes a JSON list or object. It replaces a slice, and merges into a map.
func assignStructured(field any, value []byte) error {
	var expected string
	switch target := reflect.ValueOf(field).Elem(); target.Kind() {
	case reflect.Slice:
		target.SetZero() // otherwise Unmarshal reuses the backing array, which another lane may share
		expected = `expected a list of strings, such as ["a", "b"]`
	case reflect.Map:
		expected = `expected an object of strings, such as {"a": "b"}`
	default:
		return errors.New("expected a single value, got a list or an object")
	}
	if json.Unmarshal(value, field) != nil {
		return errors.New(expected)
	}
	return nil
}
