package schema

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	verdict = `{"type": "object", "required": ["verdict"], "properties": {"verdict": {"enum": ["approve", "reject"]}}}`
	approve = `{"verdict": "approve"}`
	reject  = `{"verdict": "reject"}`
)

func mustCompile(t testing.TB, text string) *Schema {
	s, err := Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestExtract_AcceptsOnlyOneValidValue(t *testing.T) {
	const (
		list   = `{"type": "array", "items": {"type": "string"}}`
		nested = `{"type": "array", "items": {"$ref": "#/$defs/level"}, "$defs": {"level": {"anyOf": [{"enum": ["high", "Low", "low"]}]}}}`
	)
	for _, c := range []struct{ schema, answer, expected string }{
		{verdict, approve, approve},
		{verdict, "\ufeff```JSON\r\n" + approve + "\r\n```\n", approve},
		{verdict, "~~~\n" + approve + "\n~~~", approve},
		{verdict, "`" + approve + "`", approve},
		{verdict, `{"verdict": "approve",}`, `{"verdict": "approve" }`},
		{verdict, `{"why": "REJECT", "verdict": "Approve"}`, `{"why": "REJECT", "verdict": "approve"}`},
		{verdict, "{\"why\": \"a\nb\", \"verdict\": \"reject\"}", `{"why": "a\nb", "verdict": "reject"}`},
		{nested, `["HIGH", "Low"]`, `["high", "Low"]`},
		{nested, `["LOW"]`, ""},
		{`{"enum": ["yes", "no"]}`, "Yes", `"yes"`},
		{verdict, "I reject this. An approval would be " + approve, ""},
		{verdict, approve + " 是错误的", ""},
		{verdict, "Not this:\n```json\n" + approve + "\n```", ""},
		{verdict, "```never\n" + approve + "\n```", ""},
		{verdict, "```json\n" + approve + "\n```\n```json\n" + reject + "\n```", ""},
		{verdict, approve + " // is what I cannot say", ""},
		{verdict, "/* not */" + approve, ""},
		{verdict, approve + reject, ""},
		{verdict, `{"verdict": "maybe"}`, ""},
		{verdict, `{"wrapped": ` + approve + `}`, ""},
		{verdict, `{"verdict": "reject", "verdict": "approve"}`, ""},
		{verdict, strings.Repeat("[", 1<<22), ""},
		{list, `['args[] is never checked', 'leak']`, ""},
	} {
		if actual, err := mustCompile(t, c.schema).Extract(c.answer); actual != c.expected || (err == nil) != (c.expected != "") {
			t.Errorf("%.80s returned %q (%v), expected %q", c.answer, actual, err, c.expected)
		}
	}
}

// FuzzExtract asserts that every extracted value is valid JSON that matches the schema.
func FuzzExtract(f *testing.F) {
	for _, seed := range []string{approve, "x " + reject + " y", "```\n[" + approve, `{"verdict":"APPROVE",}`, "{{}}[[]"} {
		f.Add(seed)
	}
	s := mustCompile(f, verdict)
	f.Fuzz(func(t *testing.T, answer string) {
		extracted, err := s.Extract(answer)
		if err != nil {
			return
		}
		var data map[string]any
		if err := json.Unmarshal([]byte(extracted), &data); err != nil || data["verdict"] != "approve" && data["verdict"] != "reject" {
			t.Errorf("%q returned %q", answer, extracted)
		}
	})
}
