package scripttest

import (
	"encoding/json"
	"testing"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
)

// singleScript is an effect.Handler that returns the same source for every script name.
type singleScript string

func newProgram(source string) effect.Program {
	return effect.Program{Main: "main.star", Sources: map[string]string{"main.star": source}}
}

func (s singleScript) Notify(effect.Notification) {}

func (s singleScript) Next(effect.Batch) (effect.Response, error) {
	return effect.Response{Result: effect.Result{Program: new(newProgram(string(s)))}}, nil
}

// assertPasses runs the function test_it of testSource, in which run executes scriptSource.
func assertPasses(t *testing.T, scriptSource, testSource string) {
	t.Helper()
	request := builtins.ExecutionRequest{Program: newProgram(testSource), Limits: builtins.Limits{Steps: 1e6, ParallelItems: 10, CallDepth: 10}}
	result := Execute(request, []string{"test_it"}, singleScript(scriptSource))
	var results []Result
	if err := json.Unmarshal([]byte(result.JSON), &results); err != nil || results[0].Error != "" {
		t.Errorf("result = %s%s, expected a pass", result.JSON, result.Error)
	}
}

func TestRouter_KeepsActualFamilyBetweenCalls(t *testing.T) {
	assertPasses(t, `
def main():
    ask("Question", lane = panel(1)[0])
    return panel(1)[0].family
`, `
def test_it():
    given.lane("a", reply("Yes", model = "claude-sonnet-4"), family = "openai")
    expect.equal(run("script").result, "anthropic")
`)
}

func TestRun_ProfileMaxIncludesPaidLanesByDefault(t *testing.T) {
	assertPasses(t, "def main():\n    return len(pool())\n", `
def test_it():
    given.lane("a")
    given.lane("b", cost = "paid")
    expect.equal(run("script").result, 1)
    given.setting("profile", "max")
    expect.equal(run("script").result, 2)
    expect.equal(run("script", include_paid = False).result, 1)
`)
}
