package signature

import (
	"encoding/json"

	starjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
)

// Schema is the flat part of JSON Schema that every MCP host accepts: one type
// for each property, and items on every array.
type Schema struct {
	Type        string             `json:"type"`
	Description string             `json:"description,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitzero"`
	Required    []string           `json:"required,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Minimum     *float64           `json:"minimum,omitempty"`
	Maximum     *float64           `json:"maximum,omitempty"`
	MinItems    *float64           `json:"minItems,omitempty"`
	MaxItems    *float64           `json:"maxItems,omitempty"`
}

// SchemaOf describes an object with a property for each parameter.
func SchemaOf(params []Param) *Schema {
	object := &Schema{Type: "object", Properties: map[string]*Schema{}}
	for _, p := range params {
		object.Properties[p.Name] = p.schema()
		if p.Required() {
			object.Required = append(object.Required, p.Name)
		}
	}
	return object
}

func (p *Param) schema() *Schema {
	s := &Schema{Type: jsonTypes[p.Kind], Description: p.Help}
	enumSchema := s
	switch p.Kind {
	case List:
		s.Items = &Schema{Type: jsonTypes[p.Items]}
		s.MinItems, s.MaxItems, enumSchema = p.Min, p.Max, s.Items
	case Int, Float:
		s.Minimum, s.Maximum = p.Min, p.Max
	}
	for _, choice := range p.Choices {
		enumSchema.Enum = append(enumSchema.Enum, encodeConstant(choice))
	}
	if p.HasDefault() {
		s.Default = encodeConstant(p.Default)
	}
	return s
}

// HasDefault reports whether the default is worth showing: not None or empty.
func (p *Param) HasDefault() bool {
	return p.Default != nil && p.Default != starlark.None && starlark.Len(p.Default) != 0
}

// encodeConstant returns a folded constant as JSON, or null if JSON cannot represent it.
func encodeConstant(value starlark.Value) json.RawMessage {
	encoded, err := starlark.Call(new(starlark.Thread), starjson.Module.Members["encode"], starlark.Tuple{value}, nil)
	if text, _ := starlark.AsString(encoded); err == nil && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return json.RawMessage("null")
}
