package install

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat is TOML, in which the server has its own tables. Its value is the key that lists the
// servers.
type tomlFormat string

func (f tomlFormat) key() string { return string(f) }

func (tomlFormat) decode(text string) (object, error) {
	settings := object{}
	err := toml.Unmarshal([]byte(text), &settings)
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := decodeErr.Position()
		err = fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return settings, err
}

func (f tomlFormat) set(text string, old, entry object) (string, error) {
	if entry == nil {
		return f.removeServerTables(text), nil
	}
	if old != nil {
		return updateTable(text, []string{f.key(), ServerName}, old, entry), nil
	}
	tables, err := toml.Marshal(object{f.key(): object{ServerName: entry}})
	if text != "" {
		text = strings.TrimSuffix(text, "\n") + "\n\n"
	}
	return text + strings.TrimPrefix(string(tables), "["+f.key()+"]\n"), err // the file may already have this header
}

// updateTable writes the values of desired that differ from old into the table at path. Each replaces
// its existing key-value pair, or is inserted under the nearest header.
func updateTable(text string, path []string, old, desired object) string {
	if start, end, keys := findPair(text, path); keys != nil { // an inline table
		return text[:start] + formatPair(keys, desired) + text[end:]
	}
	for _, key := range slices.Sorted(maps.Keys(desired)) {
		keyPath, value := append(slices.Clip(path), key), desired[key]
		inner, isTable := value.(object)
		switch start, end, keys := findPair(text, keyPath); {
		case isEqualJSON(old[key], value):
		case isTable:
			oldInner, _ := old[key].(object)
			text = updateTable(text, keyPath, oldInner, inner)
		case keys != nil:
			text = text[:start] + formatPair(keys, value) + text[end:]
		default:
			end, depth := findEnclosingHeader(text, keyPath)
			text = text[:end] + "\n" + formatPair(keyPath[depth:], value) + text[end:]
		}
	}
	return text
}

// findPair returns the span of the key-value pair for path, and its key as written. keys is nil if
// there is none.
func findPair(text string, path []string) (start, end int, keys []string) {
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		expression := parser.Expression()
		if names, _ := readKey(expression); expression.Kind != unstable.KeyValue {
			table = names
		} else if slices.Equal(slices.Concat(table, names), path) {
			return int(expression.Raw.Offset), int(expression.Raw.Offset + expression.Raw.Length), names
		}
	}
	return 0, 0, nil
}

// findEnclosingHeader returns the end offset of the header line of the deepest table that contains
// path, and that table's depth.
func findEnclosingHeader(text string, path []string) (end, depth int) {
	var parser unstable.Parser
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		names, offset := readKey(parser.Expression())
		if parser.Expression().Kind == unstable.Table && depth < len(names) && len(names) < len(path) && slices.Equal(names, path[:len(names)]) {
			line, _, _ := strings.Cut(text[offset:], "\n")
			end, depth = int(offset)+len(line), len(names)
		}
	}
	return end, depth
}

// formatPair returns a dotted key with its value, on one line.
func formatPair(keys []string, value any) string {
	line := func(key string, value any) string {
		var text strings.Builder
		_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(object{key: value}) // withEntry verifies the result
		return strings.TrimSuffix(text.String(), "\n")
	}
	var parts []string
	for _, key := range keys[:len(keys)-1] {
		parts = append(parts, strings.TrimSuffix(line(key, 0), " = 0"))
	}
	return strings.Join(append(parts, line(keys[len(keys)-1], value)), ".")
}

// removeServerTables removes the server's tables and the blank line before each. It keeps comment
// lines.
func (f tomlFormat) removeServerTables(text string) string {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	var kept strings.Builder
	from, dropping, inServerTable := 0, false, false
	for parser.NextExpression() {
		expression := parser.Expression()
		names, offset := readKey(expression)
		if expression.Kind == unstable.Table || expression.Kind == unstable.ArrayTable {
			inServerTable = len(names) > 1 && names[0] == f.key() && names[1] == ServerName
		}
		start := strings.LastIndexByte(text[:offset], '\n') + 1
		if strings.HasSuffix(text[:start], "\n\n") {
			start--
		}
		if !dropping {
			kept.WriteString(text[from:start])
		}
		from, dropping = start, inServerTable && expression.Kind != unstable.Comment
	}
	if !dropping {
		kept.WriteString(text[from:])
	}
	return kept.String()
}

// readKey returns the parts of an expression's key, and an offset on its first line.
func readKey(expression *unstable.Node) (names []string, offset uint32) {
	if expression.Kind == unstable.Comment {
		return nil, expression.Raw.Offset
	}
	for key := expression.Key(); key.Next(); {
		names, offset = append(names, string(key.Node().Data)), key.Node().Raw.Offset
	}
	return names, offset
}
