package scriptgen

import (
	"fmt"
	"testing"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/allowlist"
)

func TestParseOptions_ReadsEachHelpLayout(t *testing.T) {
	for layout, c := range map[string]struct{ help, expected string }{
		"cobra": {"  -a, --all     Every one\n      --limit int   How many\n                    at most\n  -l, --tag strings   Tags\n  -s, --state string   One of {on|off}\n  -h, --help  Help",
			"[{--all bool [] Every one} {--limit int [] How many at most} {--tag list [] Tags} {--state string [on off] One of {on|off}}]"},
		"kubectl": {"    -A, --all=false:\n\tEvery one. And more.\n\n    --size=500:\n\tHow many\n\n    -f, --file=[]:\n\tFiles\n\n    --by='':\n\tOrder",
			"[{--all bool [] Every one} {--size int [] How many} {--file list [] Files} {--by string [] Order}]"},
		"argparse": {"  -o OUT, --out OUT  Where\n  --mode {fast,slow}\n                     How",
			"[{--out string [] Where} {--mode string [fast slow] How}]"},
		"clap": {"    -e, --expr <A PATTERN>...\n            What, as with\n            --other\n\n        --deep\n            Far",
			"[{--expr list [] What, as with --other} {--deep bool [] Far}]"},
		"getopt": {"  -w, --width=COLS  Wide\n      --color[=WHEN]  Paint\n  -k          Kilo\n    --[no-]fast   Quick",
			"[{--width string [] Wide} {--color string [] Paint} {-k bool [] Kilo} {--fast bool [] Quick}]"},
		"Go":    {"  -out string\n    \tWhere\n  -d\tDiff", "[{-out string [] Where} {-d bool [] Diff}]"},
		"prose": {"--all is not described here\n  - nor in a list\n  --some words about a flag", "[]"},
	} {
		if actual := fmt.Sprint(newHelpParser().parseOptions(c.help)); actual != c.expected {
			t.Errorf("%s:\n  actual %s\nexpected %s", layout, actual, c.expected)
		}
	}
}

// FuzzScript asserts that any help text yields a script that parses, and cannot inject a statement.
func FuzzScript(f *testing.F) {
	f.Add("Say \"\"\"; fail(\"x\") \\\n  --for  \")\n  --3d  a\n  --a-b  \xff\n  --a_b  b\n  --cwd DIR  c")
	list, _ := allowlist.New(nil, nil)
	f.Fuzz(func(t *testing.T, help string) {
		script, err := Generate([]string{"tool"}, "  --x  x\n"+help, list, []string{"cwd"})
		if err != nil {
			t.Skip()
		}
		file, err := signature.Dialect.Parse("draft.star", script, 0)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, script)
		}
		sig, err := signature.ParseSignature(file)
		if err != nil || len(file.Stmts) != 4 || sig.Param("cwd") != nil {
			t.Fatalf("%v in:\n%s", err, script)
		}
	})
}
