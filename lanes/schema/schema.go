// Package schema obtains structured answers from models: it requests JSON, validates the answer, and
// generates examples for mock lanes.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a compiled JSON Schema.
type Schema struct {
	text     string
	resolved *jsonschema.Resolved
}

// Compile parses and validates the JSON Schema in text.
func Compile(text string) (*Schema, error) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, err
	}
	if err := checkTypes(&parsed); err != nil {
		return nil, err
	}
	if len(parsed.Extra) > 0 && parsed.Type == "" && parsed.Properties == nil {
		return nil, errors.New(`found unknown keywords and no "type" or "properties", so every answer would match; write {"type": "object", "required": […], "properties": {…}}`)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{text, resolved}, nil
}

// checkTypes rejects unknown type names, such as {"type": "str"}, which no answer could match.
func checkTypes(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	types := []string{"object", "array", "string", "integer", "number", "boolean", "null"}
	for _, name := range append(slices.Clip(s.Types), s.Type) {
		if name != "" && !slices.Contains(types, name) {
			return fmt.Errorf("unknown type %q; expected one of %s", name, strings.Join(types, ", "))
		}
	}
	err := checkTypes(s.Items)
	for _, property := range s.Properties {
		err = errors.Join(err, checkTypes(property))
	}
	return err
}

// FormatRequest returns prompt followed by a request for JSON that matches the schema.
func (s *Schema) FormatRequest(prompt string) string {
	return prompt + "\n\nGive your answer as one JSON value, with no text around it. It must fit this JSON Schema:\n" + s.text
}

// FormatCorrection returns the follow-up prompt for an answer that Extract rejected with problem.
func (s *Schema) FormatCorrection(problem error) string {
	return fmt.Sprintf("The last answer could not be used: %v. Answer again, with only the JSON: no explanation, example or comment before or after it.", problem)
}
