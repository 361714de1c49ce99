package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
)

// scriptErrors maps an invalid line to a pattern for its diagnostic.
var scriptErrors = map[string]string{
	`y = f"{x}"`:                        `no f-strings`,
	`ask("b", lnae = "one")`:            `ask has no parameter lnae \(did you mean lane`,
	`print(nothing)`:                    `undefined: nothing`,
	`y = x is None`:                     `write == for is`,
	`y = x is not None`:                 `write != for is not`,
	`try:`:                              `no exceptions`,
	`import json`:                       `need no import`,
	`class A: pass`:                     `no classes`,
	`async def f(): pass`:               `no async`,
	`raise ValueError("x")`:             `write fail`,
	`assert x`:                          `if not condition`,
	`y = any(c for c in x.attempts)`:    `no generator expressions`,
	`y = {1, 2}`:                        `no set literal`,
	`def f(a: int): pass`:               `no type annotations`,
	`y = 2 ** 3`:                        `math.pow`,
	`y = {**{}, "a": 1}`:                `a \| b`,
	`y = 1 < 2 < 3`:                     `a < b and b < c`,
	`y = "\d"`:                          `raw string`,
	`y = ("a" "b")`:                     `put \+ or a comma between`,
	`y = {"a": true}`:                   `write True`,
	`isinstance(x, str)`:                `write type\(x\)`,
	`y = "%.2f" % 1.0`:                  `a width or precision`,
	`y = "{:.2f}".format(1.0)`:          `a width or precision`,
	`[3, 1].sort()`:                     `sorted\(`,
	`enumerate([], start = 1)`:          `as a positional argument`,
	`json.loads("1")`:                   `json has no .loads \(write decode`,
	`x.txt`:                             `a reply has no .txt \(did you mean text`,
	`[f.name for f in changes().files]`: `a file has no .name`,
	`[r.dta for r in parallel(lambda q: ask(q), ["q"])]`: `a reply has no .dta`,
	`vote([x]).outcome()`:                                `outcome: missing argument yes`,
	`panel()`:                                            `panel: missing argument size`,
	`fs.read("a", "b")`:                                  `too many positional arguments.*at most 1;`,
	`ask("b", schema = {"type": "str"})`:                 `unknown type "str"`,
	`ask("b", schema = {"verdict": "string"})`:           `every answer would match`,
	`load("missing.star", "f")`:                          `cannot load missing.star`,
	`load("lib.star", "helpr")`:                          `lib.star does not define helpr \(did you mean helper`,
	`load("lib.star", "helper"); helper(1, size = 2)`:    `helper has no parameter size`,
	`load("lib.star", "builds"); builds()`:               `builds needs meta\(writes = True\)`,
	`worktree()`:                                         `worktree needs meta\(writes = True\)`,
	`call("verify_repair", task = "t")`:                  `calling verify_repair needs meta`,
	`call("jury", tsak = "t")`:                           `jury has no parameter tsak`,
	`call("jruy")`:                                       `unknown tool "jruy"`,
	`parallel([lambda: ask(q) for q in ["a", "b"]])`:     `captures the loop variable q`,
	`def f(): x += 1`:                                    `cannot assign to an outer variable`,
}

// Each invalid line is line 3 of a script whose line 2 would call a lane.
func TestCheck_ReportsErrorsBeforeAnyCall(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeFile("repo/lib.star", "def helper(a):\n    pass\ndef builds():\n    return worktree()\n")
	for line, diagnostic := range scriptErrors {
		env.writeFile("repo/s.star", fmt.Sprintf("\"\"\"A script.\"\"\"\nx = ask(\"a\", lane = \"a\")\n%s\n", line))
		assertMatches(t, env.runCommand(1, "run", "s.star"), `s\.star:3:\d+: .*`+diagnostic, `\n    `+regexp.QuoteMeta(line))
	}
	if calls, _ := filepath.Glob(env.resolvePath("log/*")); calls != nil {
		t.Errorf("lanes were started: %v", calls)
	}
}

func TestCheck_HasNoFalsePositives(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeFile("repo/s.star", `
def spread(a, *rest, last = 0, **named):
    return last

def shadowed(ask, worktree):
    return ask(anything = worktree).whatever

def main():
    reply = ask("hi", lane = "a", **{"label": "x"})
    either = reply
    if reply:
        either = struct(other = 1, sort = lambda: 2)
    for item in panel(1):
        item = item.key.upper()
    shape = {"type": "object", "properties": {"a": None}}
    shape["properties"]["a"] = {"type": "string"}
    grown = parallel(lambda q: ask(q, schema = shape), [])
    grown.append(struct(score = 1))
    count = grown[0].score - 1
    count += spread(1, 2, 3, last = 4, more = 5) + either.sort() + either.other
    thunks = [lambda n = n: n + count for n in range(2)]
    log("a", "b", sep = "")
    return "%s, 100%%: {a:b} " % parallel(thunks) + "{{a:b}} {}: {}".format(item, shadowed(lambda anything: struct(whatever = anything), 7))
`)
	assertMatches(t, env.runCommand(0, "run", "s.star"), `\[7, 8\], 100%: \{a:b\} \{a:b\} A: 7`)
}
