package signature

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"go.starlark.net/syntax"
)

// FuzzDescribe checks that a script either fails with a positioned error or has a schema that encodes as JSON. A
// schema that does not would break the whole MCP tool list.
func FuzzDescribe(f *testing.F) {
	for _, seed := range []string{
		"'''Do it.\n\n  Well.'''\nmeta(writes = True, max_calls = 2 * 3)\ndef main(task, *, size = 3): pass",
		"N = ['a'] + ['b']\ndef main(x = param.list('h', default = ['a'], choices = N, items = 'string', min = 1)): pass",
		"def main(x = param.float(default = -1.5, max = 2), y = {'a': (1, None)}, z = param.lane()): pass",
		"def main(x = param.float(max = 1e308 * 10)): pass",
		"def main(x = param.int(min = 1e308 * 10 - 1e308 * 10)): pass",
		"def main(x = 1e308 * 10, y = {1: 2}, z = b'\\xff'): pass",
		"def main(x, x): pass",
		"X = [X]\ndef main(x = X, *rest): pass",
		"meta(**{}, *[])",
		"A = " + strings.Repeat("9", 400) + "\nB = A * A\nC = B * B\ndef main(x = param.int(max = C)): pass",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		file, err := Dialect.Parse("fuzz.star", source, 0)
		if err != nil {
			return
		}
		sig, err := ParseSignature(file)
		if err != nil {
			if !errors.As(err, new(syntax.Error)) {
				t.Errorf("error has no position: %v", err)
			}
			return
		}
		schema := SchemaOf(sig.Params)
		if _, err := json.Marshal(schema); err != nil {
			t.Errorf("schema does not encode as JSON: %v", err)
		}
		if len(schema.Properties) != len(sig.Params) {
			t.Errorf("%d properties for the parameters %v", len(schema.Properties), sig.Names())
		}
		if _, err := sig.Bind(Args{}); err != nil && schema.Required == nil {
			t.Errorf("Bind rejects the defaults: %v", err)
		}
	})
}
