package check

import (
	"fmt"
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

const librarySource = `
SCHEMA = {"type": 5}
def open_tree(base = None):
    return worktree(base = base)
`

// checkSource checks source as main.star. It can load lib.star, and call the script "builder", which writes.
func checkSource(source string) error {
	program := effect.Program{Main: "main.star", Sources: map[string]string{"main.star": source, "lib.star": librarySource}}
	return Program(program, Options{Callee: func(name string) (*signature.Signature, error) {
		if name != "builder" {
			return nil, fmt.Errorf("unknown script %q", name)
		}
		return &signature.Signature{Writes: true, Params: []signature.Param{{Name: "task"}}}, nil
	}})
}

func TestProgram_ReportsProblem(t *testing.T) {
	for _, test := range []struct{ source, position, expected string }{
		{`x = )`, "1:", "unexpected ')'"},
		{`x = isinstance(1, int)`, "1:5", "undefined: isinstance"},
		{`ask("q", lanes = "a")`, "1:10", "did you mean lane?"},
		{`ask()`, "1:1", "argument prompt"},
		{`fs.read("a", "b")`, "1:14", "at most 1"},
		{`json.loads("1")`, "1:6", "write decode"},
		{`ask("q").txt`, "1:10", "did you mean text?"},
		{`[lane.famly for lane in pool()]`, "1:7", "did you mean family?"},
		{`parallel(lambda q: ask(q), [])[0].eror`, "1:35", "did you mean error?"},
		{`ask("q", schema = {"type": 5})`, "1:10", "JSON Schema"},
		{"load('lib.star', 'SCHEMA')\nask('q', schema = SCHEMA)", "2:10", "JSON Schema"},
		{`load("lib.star", "open_tre")`, "1:", "did you mean open_tree?"},
		{`worktree()`, "1:1", "worktree needs meta(writes = True)"},
		{"load('lib.star', 'open_tree')\nopen_tree()", "1:19", "open_tree needs meta(writes = True)"},
		{`call("builder", task = "t")`, "1:1", "builder needs meta(writes = True)"},
		{"meta(writes = True)\ncall('builder')", "2:1", "argument task"},
		{`call("missing")`, "1:6", `unknown script "missing"`},
		{`[].sort()`, "1:4", "sorted("},
		{`max([], default = 0)`, "1:9", "keyword default"},
		{`"%.2f" % 1.0`, "1:1", `"%."`},
		{`"{:5}".format(1)`, "1:1", "{:5}"},
		{`[lambda: x for x in [1]]`, "1:2", "lambda x = x"},
		{"n = 0\ndef f():\n    n += 1", "3:5", `state["n"]`},
	} {
		err := checkSource(test.source)
		if err == nil || !strings.HasPrefix(err.Error(), "main.star:"+test.position) || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: error is %v, expected %q at %s", test.source, err, test.expected, test.position)
		}
	}
}

func TestProgram_AcceptsValidScript(t *testing.T) {
	for _, source := range []string{
		`ask("q", lane = pool(min = 1)).text`,
		`ask(**{"prompt": "q"})`,
		`log(1, 2, sep = "")`,
		"meta(writes = True)\nworktree().diff().files[0].path",
		"x = ask('q')\nx = struct(other = 1)\nx.other",
		"S = {'type': 5}\nS.update(type = 'object')\nask('q', schema = S)",
		`struct(sort = len).sort([])`,
		`"%d%%" % 1`,
		`[lambda x = x: x for x in [1]]`,
		"def f(x):\n    x = x.next\n    x += 1",
	} {
		if err := checkSource(source); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestProgram_LimitsProblemCount(t *testing.T) {
	err := checkSource(strings.Repeat("ask()\n", maxProblems+2))
	if err == nil || strings.Count(err.Error(), "main.star:") != maxProblems || !strings.HasSuffix(err.Error(), "and 2 more") {
		t.Errorf("error is %v, expected %d problems and a count of the other 2", err, maxProblems)
	}
}
