package jsonedit

import "testing"

func TestSet_MakesMinimalEdit(t *testing.T) {
	for name, c := range map[string]struct {
		text     string
		value    any
		expected string
	}{
		"empty object":        {"{}", 1, "{\n  \"a\": 1\n}"},
		"file's indentation":  {"{\n\t\"z\": 0 // why\n}", Object{"b": 1}, "{\n\t\"a\": {\n\t\t\"b\": 1\n\t},\n\t\"z\": 0 // why\n}"},
		"comment after brace": {"{ // top\n  \"z\": 0\n}", 1, "{ // top\n  \"a\": 1,\n  \"z\": 0\n}"},
		"replacement":         {`{"a": 0 /* why */} // end`, "<&>", `{"a": "<&>" /* why */} // end`},
		"duplicate key":       {`{"a": 0, "a": 0}`, 1, `{"a": 0, "a": 1}`},
		"equal value":         {`{"a": [ 1, /* two */ 2 ]}`, []int{1, 2}, `{"a": [ 1, /* two */ 2 ]}`},
		"merge into object":   {`{"a": {"b": 0, "c": 0}}`, Object{"b": 1}, `{"a": {"b": 1, "c": 0}}`},
	} {
		if actual, err := Set(c.text, nil, "a", c.value); err != nil || actual != c.expected {
			t.Errorf("%s: Set returned %q, %v; expected %q", name, actual, err, c.expected)
		}
	}
}

func TestSet_RejectsInvalidRoot(t *testing.T) {
	for _, text := range []string{"", "[]", `{"a": }`} {
		if actual, err := Set(text, nil, "a", 1); err == nil {
			t.Errorf("Set(%q) = %q, expected an error", text, actual)
		}
	}
}

func TestRemove_DeletesMemberAndOneComma(t *testing.T) {
	for text, expected := range map[string]string{
		`{"in": {"a": 1}}`:                       `{"in": {}}`,
		"{\"in\": {\n \"a\": 1,\n \"z\": 0}}":    "{\"in\": {\n \"z\": 0}}",
		`{"in": {"z": 0, "a": 1}, "a": 2}`:       `{"in": {"z": 0}, "a": 2}`,
		"{\"in\": {\"z\": 0, // why\n\"a\": 1}}": "{\"in\": {\"z\": 0 // why\n}}",
	} {
		if actual, err := Remove(text, []string{"in"}, "a"); err != nil || actual != expected {
			t.Errorf("Remove(%q) = %q, %v; expected %q", text, actual, err, expected)
		}
	}
}

func TestWithRoot_AddsObjectOnlyIfMissing(t *testing.T) {
	for text, expected := range map[string]string{"": "{}\n", "// note": "// note\n{}\n", `{"a": 1}`: `{"a": 1}`, "{": "{"} {
		if actual := EnsureRootObject(text); actual != expected {
			t.Errorf("WithRoot(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestIsBare_IsFalseForMemberOrComment(t *testing.T) {
	for text, expected := range map[string]bool{`{"in": {}}`: true, `{"in": {/* note */}}`: false, `{"in": {"a": 1}}`: false} {
		if actual := IsEmptyObject(text, []string{"in"}); actual != expected {
			t.Errorf("IsBare(%q) = %t", text, actual)
		}
	}
}
