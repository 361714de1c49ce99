package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"
)

// maxRepairDepth bounds the recursion of hujson, which has no limit of its own.
const maxRepairDepth = 1000

// repairSyntax fixes the unambiguous syntax errors: a trailing comma, a literal line break or tab in a
// string, and an unquoted member of the root's enum. It rejects a comment, which is prose.
func (s *Schema) repairSyntax(text string) (repaired string, ok bool) {
	if member, found := findEnumMember(s.expandSchema(s.resolved.Schema()), text); found {
		return string(hujson.String(member)), true
	}
	text, depth := escapeWhitespace(text)
	if depth > maxRepairDepth {
		return "", false
	}
	standard, err := hujson.Standardize([]byte(text))
	if err != nil || len(standard) != len(text) {
		return "", false
	}
	for i := range standard { // Standardize replaces what it removes with spaces
		if standard[i] != text[i] && text[i] != ',' {
			return "", false
		}
	}
	return string(standard), json.Valid(standard)
}

var whitespaceEscapes = map[byte]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

// escapeWhitespace escapes the line breaks and tabs inside the strings of text. It
// also returns the maximum nesting depth.
func escapeWhitespace(text string) (escaped string, maxDepth int) {
	var out strings.Builder
	var inString, afterBackslash bool
	depth := 0
	for _, c := range []byte(text) {
		switch {
		case afterBackslash:
			afterBackslash = false
		case c == '"':
			inString = !inString
		case inString && c < ' ' && whitespaceEscapes[c] != "":
			out.WriteString(whitespaceEscapes[c])
			continue
		case inString:
			afterBackslash = c == '\\'
		case c == '{' || c == '[':
			depth++
			maxDepth = max(maxDepth, depth)
		case c == '}' || c == ']':
			depth = max(0, depth-1)
		}
		out.WriteByte(c)
	}
	return out.String(), maxDepth
}

// repairEnumCase replaces each string of the valid JSON text that differs only in letter case from one
// member of its enum. It preserves the order of keys.
func (s *Schema) repairEnumCase(text string) string {
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return text
	}
	s.normalizeEnums(&root, s.expandSchema(s.resolved.Schema()))
	return root.String()
}

func (s *Schema) normalizeEnums(value *hujson.Value, schemas []*jsonschema.Schema) {
	descend := func(child *hujson.Value, selectSchema func(*jsonschema.Schema) *jsonschema.Schema) {
		var childSchemas []*jsonschema.Schema
		for _, schema := range schemas {
			childSchemas = append(childSchemas, s.expandSchema(selectSchema(schema))...)
		}
		s.normalizeEnums(child, childSchemas)
	}
	switch node := value.Value.(type) {
	case hujson.Literal:
		if member, found := findEnumMember(schemas, node.String()); found && node.Kind() == '"' {
			value.Value = hujson.String(member)
		}
	case *hujson.Object:
		for i := range node.Members {
			name, _ := node.Members[i].Name.Value.(hujson.Literal)
			descend(&node.Members[i].Value, func(schema *jsonschema.Schema) *jsonschema.Schema {
				if property := schema.Properties[name.String()]; property != nil {
					return property
				}
				return schema.AdditionalProperties
			})
		}
	case *hujson.Array:
		for i := range node.Elements {
			descend(&node.Elements[i], func(schema *jsonschema.Schema) *jsonschema.Schema {
				if i < len(schema.PrefixItems) {
					return schema.PrefixItems[i]
				}
				return schema.Items
			})
		}
	}
}

// expandSchema returns schema, and each schema that it combines or references.
func (s *Schema) expandSchema(schema *jsonschema.Schema) (schemas []*jsonschema.Schema) {
	root := s.resolved.Schema()
	for queue := []*jsonschema.Schema{schema}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if next == nil || slices.Contains(schemas, next) {
			continue
		}
		schemas, queue = append(schemas, next), slices.Concat(queue, next.AllOf, next.AnyOf, next.OneOf)
		if next.Ref == "#" {
			queue = append(queue, root)
		} else if next.Ref != "" {
			queue = append(queue, root.Defs[strings.TrimPrefix(next.Ref, "#/$defs/")], root.Definitions[strings.TrimPrefix(next.Ref, "#/definitions/")])
		}
	}
	return schemas
}

// findEnumMember returns the only enum member or constant of schemas that equals text in any letter case.
func findEnumMember(schemas []*jsonschema.Schema, text string) (member string, found bool) {
	for _, schema := range schemas {
		values := schema.Enum
		if schema.Const != nil {
			values = []any{*schema.Const}
		}
		for _, value := range values {
			if candidate, isString := value.(string); isString && strings.EqualFold(candidate, text) {
				if found && candidate != member {
					return "", false
				}
				member, found = candidate, true
			}
		}
	}
	return member, found
}
