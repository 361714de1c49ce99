package main

import (
	"testing"
)

func TestWorkflowTool_CallsEveryEnabledTool(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CLI_BRIDGE_DISABLED_TOOLS=jury,ask_b")
	client := env.connectClient("test", nil)
	guide := client.callTool("workflow", `{}`)
	assertMatches(t, guide, `panel\(size`, ` best_of\(task\)`, `Lanes: .*a, b, c`, `! jury\(`, "!"+truncationNotice)
	env.writeWorkflow("later", "def main(word, times = 1):\n    return word * times\n")
	for args, expected := range map[string]string{
		`{"preset": "later", "word": "ab", "times": 2}`:              `abab$`,
		`{"preset": "later", "args": {"word": "ab"}, "times": 3}`:    `ababab$`,
		`{"preset": "later", "args": "{\"word\": \"ab\"}"}`:          `\nab$`,
		`{"preset": "later", "describe": true}`:                      `"times":\{"type":"integer"`,
		`{"preset": "later", "wrod": "x"}`:                           `^ERROR .*did you mean word`,
		`{"preset": "ask_a", "task": "hi", "output_format": "json"}`: `^\{.*"calls":1`,
		`{"preset": "usage-report"}`:                                 `credits`,
		`{"preset": "latter"}`:                                       `^ERROR unknown tool "latter".*later`,
		`{"preset": "jury", "task": "x"}`:                            `^ERROR .*disabled_tools`,
		`{"script": "call('@presets//' + 'jury', task = 'x')"}`:      `^ERROR (?s:.*)disabled_tools`,
		`{"preset": "ask_b", "task": "x"}`:                           `^ERROR .*disabled_tools`,
		`{"preset": "ask", "lane": "b", "task": "x"}`:                `^ERROR .*ask_<lane>`,
		`{"preset": "runs_approve", "job_id": "x"}`:                  `^ERROR .*only on the command line`,
		`{"preset": "setup", "write": "made"}`:                       ignoredArgumentsNotice + `: write`,
	} {
		assertMatches(t, client.callTool("workflow", args), expected)
	}
}
