package schema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// optionalDepth is the nesting depth from which an example omits optional values, so that generation
// terminates for a recursive schema.
const optionalDepth = 6

// GenerateExample returns a JSON value for the JSON Schema in text. It selects the first of any
// alternatives.
func GenerateExample(text string) (json.RawMessage, error) {
	var root jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	return json.Marshal(exampleGenerator{root: &root}.generate(&root))
}

type exampleGenerator struct {
	root    *jsonschema.Schema
	depth   int
	variant int // makes the items of an array differ
}

func (g exampleGenerator) generate(s *jsonschema.Schema) any {
	g.depth++
	if s == nil || g.depth > 4*optionalDepth {
		return "[mock]"
	}
	switch choices := slices.Concat(s.AnyOf, s.OneOf); {
	case s.Const != nil:
		return *s.Const
	case len(s.Enum) > 0:
		return s.Enum[g.variant%len(s.Enum)]
	case s.Ref != "":
		name := s.Ref[strings.LastIndex(s.Ref, "/")+1:]
		return g.generate(cmp.Or(g.root.Defs[name], g.root.Definitions[name], g.root))
	case len(choices) > 0 && s.Properties == nil:
		return g.generate(choices[0])
	case len(s.AllOf) > 0 && s.Properties == nil && s.Type != "object":
		if first := g.generate(s.AllOf[0]); !isObject(first) {
			return first
		}
	}
	switch inferType(s) {
	case "object":
		return g.generateObject(s)
	case "array":
		return g.generateArray(s)
	case "integer", "number":
		return g.generateNumber(s)
	case "boolean":
		return g.variant%2 == 0
	case "null":
		return nil
	}
	return g.generateString(s)
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

func inferType(s *jsonschema.Schema) string {
	switch {
	case s.Type != "":
		return s.Type
	case len(s.Types) > 0:
		return s.Types[0]
	case s.Properties != nil || s.Required != nil || s.AllOf != nil:
		return "object"
	case s.Items != nil || s.PrefixItems != nil:
		return "array"
	}
	return "string"
}

func (g exampleGenerator) generateObject(s *jsonschema.Schema) map[string]any {
	object := map[string]any{}
	for _, part := range s.AllOf {
		if more, ok := g.generate(part).(map[string]any); ok {
			maps.Copy(object, more)
		}
	}
	names := slices.Clone(s.Required)
	if g.depth < optionalDepth {
		names = slices.AppendSeq(names, maps.Keys(s.Properties))
	}
	for _, name := range names {
		if _, isSet := object[name]; !isSet {
			object[name] = g.generate(cmp.Or(s.Properties[name], s.AdditionalProperties))
		}
	}
	return object
}

func (g exampleGenerator) generateArray(s *jsonschema.Schema) []any {
	count := len(s.PrefixItems)
	if g.depth < optionalDepth {
		count = max(1, count)
	}
	items := make([]any, clampSize(count, s.MinItems, s.MaxItems))
	for i := range items {
		g.variant = i
		if i < len(s.PrefixItems) {
			items[i] = g.generate(s.PrefixItems[i])
		} else {
			items[i] = g.generate(s.Items)
		}
	}
	return items
}

func (g exampleGenerator) generateNumber(s *jsonschema.Schema) float64 {
	low, high := math.Inf(-1), math.Inf(1)
	if bound := cmp.Or(s.ExclusiveMinimum, s.Minimum); bound != nil {
		low = *bound
	}
	if bound := cmp.Or(s.ExclusiveMaximum, s.Maximum); bound != nil {
		high = *bound
	}
	step := 1.0
	if s.MultipleOf != nil {
		step = *s.MultipleOf
	}
	isInRange := func(n float64) bool {
		return (n > low || n == low && s.ExclusiveMinimum == nil) && (n < high || n == high && s.ExclusiveMaximum == nil)
	}
	offset := float64(g.variant) * step
	above, below := math.Ceil(low/step)*step, math.Floor(high/step)*step
	for _, n := range []float64{step + offset, above + offset, above + step + offset, below - offset, below - step - offset} {
		if isInRange(n) && !math.IsInf(n, 0) {
			return n
		}
	}
	return (low + high) / 2
}

func (g exampleGenerator) generateString(s *jsonschema.Schema) string {
	if re, err := syntax.Parse(s.Pattern, syntax.Perl); err == nil && s.Pattern != "" {
		return generateMatch(re.Simplify())
	}
	text := "[mock]"
	if g.variant > 0 {
		text = fmt.Sprint(g.variant, " ", text)
	}
	length := clampSize(len(text), s.MinLength, s.MaxLength)
	return (text + strings.Repeat(".", length))[:length]
}

// generateMatch returns a short string that re matches.
func generateMatch(re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			text = string(max(re.Rune[i], min('a', re.Rune[i+1])))
			if re.Rune[i+1] > ' ' {
				break
			}
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "m"
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return generateMatch(re.Sub[0])
	case syntax.OpConcat:
		var parts strings.Builder
		for _, sub := range re.Sub {
			parts.WriteString(generateMatch(sub))
		}
		return parts.String()
	}
	return text
}

// clampSize clamps size to the optional bounds. It limits minSize to 10,000, to bound memory use.
func clampSize(size int, minSize, maxSize *int) int {
	if minSize != nil {
		size = max(size, min(*minSize, 10_000))
	}
	if maxSize != nil {
		size = min(size, max(0, *maxSize))
	}
	return size
}
