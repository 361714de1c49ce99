// Package jsonedit edits user-written JSON while preserving its comments and layout.
package jsonedit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Object is a JSON object.
type Object = map[string]any

// EnsureRootObject appends an empty object if text is empty or contains only comments.
func EnsureRootObject(text string) string {
	if _, err := hujson.Parse([]byte(text + "\n{}")); err != nil {
		return text
	}
	return strings.TrimPrefix(strings.TrimSuffix(text, "\n")+"\n{}\n", "\n")
}

// Parse parses text, which must be an object and may contain comments. It appends a newline to
// terminate a comment on the last line.
func Parse(text string) (hujson.Value, error) {
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return root, errors.New("the top-level value must be a JSON object")
	}
	return root, nil
}

// objectNode is an object with its position in the text.
type objectNode struct {
	hujson.Value
	members []hujson.ObjectMember
	margin  string // the indentation of its closing brace
	indent  string // one level of the file's indentation
}

// findObject returns the object at path. Each key of path must exist and have an object as its value.
func findObject(text string, path []string) (n objectNode, err error) {
	n.Value, err = Parse(text)
	if err != nil {
		return n, err
	}
	n.members, n.indent = n.Value.Value.(*hujson.Object).Members, "  "
	if len(n.members) > 0 {
		n.indent = cmp.Or(getLineIndent(text, n.members[0].Name.StartOffset), n.indent)
	}
	for _, key := range path {
		n.Value, n.margin = n.members[n.findMember(key)].Value, n.margin+n.indent
		n.members = n.Value.Value.(*hujson.Object).Members
	}
	return n, nil
}

// findMember returns the index of the last member named key, which takes precedence, or -1.
func (n objectNode) findMember(key string) int {
	for i, member := range slices.Backward(n.members) {
		if member.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

func getLineIndent(text string, offset int) string {
	line := text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// Set returns text with key set to value in the existing object at path. The edit is minimal: an
// Object is merged into an existing object, and an equal value keeps its formatting.
func Set(text string, path []string, key string, value any) (string, error) {
	n, err := findObject(text, path)
	if err != nil {
		return "", err
	}
	encoded := Encode(value, n.margin+n.indent, n.indent)
	i := n.findMember(key)
	if i < 0 {
		return insertMember(text, n, Encode(key, "", "")+": "+encoded), nil
	}
	old := n.members[i].Value
	if inner, isObject := value.(Object); isObject && old.Value.Kind() == '{' {
		for _, name := range slices.Sorted(maps.Keys(inner)) {
			text, err = Set(text, append(slices.Clip(path), key), name, inner[name])
			if err != nil {
				return "", err
			}
		}
		return text, nil
	}
	compact := old.Clone()
	compact.Minimize()
	if compact.String() == Encode(value, "", "") {
		return text, nil
	}
	return text[:old.StartOffset] + encoded + text[old.EndOffset:], nil
}

// insertMember inserts member first in n, so that no other member is separated from its comment or
// comma.
func insertMember(text string, n objectNode, member string) string {
	offset, added := n.StartOffset+len("{"), "\n"+n.margin+n.indent+member
	if rest, _, _ := strings.Cut(text[offset:], "\n"); strings.HasPrefix(strings.TrimSpace(rest), "//") {
		offset += len(rest)
	}
	if len(n.members) > 0 {
		added += ","
	} else if !strings.Contains(text[offset:n.EndOffset], "\n") {
		added += "\n" + n.margin
	}
	return text[:offset] + added + text[offset:]
}

// Remove returns text without the member key, which must exist in the object at path, and without one
// adjacent comma. It exactly reverses an insertion by Set.
func Remove(text string, path []string, key string) (string, error) {
	n, err := findObject(text, path)
	if err != nil {
		return "", err
	}
	commaAfter := func(value hujson.Value) int { return value.EndOffset + len(value.AfterExtra) }
	i := n.findMember(key)
	member := n.members[i]
	before, after := text[:member.Name.StartOffset], text[member.Value.EndOffset:]
	if comma := commaAfter(member.Value); text[comma] == ',' {
		after = string(member.Value.AfterExtra) + text[comma+1:]
	} else if i > 0 {
		comma = commaAfter(n.members[i-1].Value)
		before = before[:comma] + before[comma+1:]
	}
	// The newline that ends a comment must stay, unless another follows.
	if !bytes.Contains(member.Name.BeforeExtra, []byte("//")) || strings.HasPrefix(after, "\n") {
		before = strings.TrimRight(before, " \t\r\n")
	}
	if rest := strings.TrimLeft(after, " \t\r\n"); len(before) == n.StartOffset+len("{") && strings.HasPrefix(rest, "}") {
		after = rest
	}
	return before + after, nil
}

// IsEmptyObject reports whether the object at path is exactly "{}".
func IsEmptyObject(text string, path []string) bool {
	n, err := findObject(text, path)
	return err == nil && n.EndOffset-n.StartOffset == len("{}")
}

// Encode returns value as JSON without HTML escaping. margin prefixes each line after the first. If
// indent is empty, the result is one line.
func Encode(value any, margin, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, indent)
	if err := encoder.Encode(value); err != nil { // for example, TOML's inf
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
