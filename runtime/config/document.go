package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Source is the path and text of a config file.
type Source struct{ Path, Text string }

// node is a value in a JSON file that may contain comments.
type node struct {
	source *Source
	value  hujson.Value
	key    string // the member name, if the value is in an object
}

func parseDocument(source *Source) (node, error) {
	// The newline ends a comment on the last line.
	value, err := hujson.Parse([]byte(source.Text + "\n"))
	if err != nil {
		return node{}, fmt.Errorf("%s: %s", source.Path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return node{source: source, value: value}, nil
}

// errorf returns an error that starts with the node's file, line and column.
func (n node) errorf(format string, args ...any) error {
	before := n.source.Text[:n.value.StartOffset]
	line, column := 1+strings.Count(before, "\n"), len(before)-strings.LastIndex(before, "\n")
	return fmt.Errorf("%s:%d:%d: %w", n.source.Path, line, column, fmt.Errorf(format, args...))
}

// listMembers returns the members of an object, except "$schema" and keys that start with "//".
// description names n in the error if it is not an object.
func (n node) listMembers(description string) (members []node, err error) {
	object, ok := n.value.Value.(*hujson.Object)
	if !ok {
		return nil, n.errorf("%s must be a JSON object", description)
	}
	for _, member := range object.Members {
		member.Value.StartOffset = member.Name.StartOffset
		if key := member.Name.Value.(hujson.Literal).String(); !strings.HasPrefix(key, "//") && key != "$schema" {
			members = append(members, node{n.source, member.Value, key})
		}
	}
	return members, nil
}

// findLast descends through nested objects. Each element of path lists alternative member names, and
// the last matching member is selected.
func (n node) findLast(path ...[]string) (node, bool) {
	for _, names := range path {
		members, _ := n.listMembers("") // a non-object has no members
		members = slices.DeleteFunc(members, func(member node) bool { return !slices.Contains(names, member.key) })
		if len(members) == 0 {
			return node{}, false
		}
		n = members[len(members)-1]
	}
	return n, true
}

func (n node) listElements(description string) (elements []node, err error) {
	array, ok := n.value.Value.(*hujson.Array)
	if !ok {
		return nil, n.errorf("%s must be a JSON array", description)
	}
	for _, element := range array.Elements {
		elements = append(elements, node{source: n.source, value: element})
	}
	return elements, nil
}

// decodeInto stores the node's value through the pointer field.
func (n node) decodeInto(field any) error {
	value := n.value.Clone()
	value.Minimize()
	if err := assignJSON(field, value.Pack()); err != nil {
		return n.errorf("%s: %w", n.key, err)
	}
	return nil
}
