package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// contractFixture describes to "cli-bridge test" the environment that newContractEnv creates for a real run.
const contractFixture = `
given.files({"top.txt": "top\n", "sub/inner.txt": "inner\n"})
given.lane("a", reply("A"), build = reply("A", files = {"built.txt": "built\n"}), family = "acme")
given.lane("b", outage("limit"), family = "bolt")
given.lane("c", reply("C"), build = outage("empty", files = {"silent.txt": "silent\n"}), family = "cato")
given.command("true")
given.command("false", exits(1))
`

func newContractEnv(t *testing.T) *testEnv {
	env := newTestEnv(t, "ASK_a=printf A", "BUILD_a=echo built >built.txt; printf A", "ASK_b=fail_rate_limited", "ASK_c=printf C", "BUILD_c=echo silent >silent.txt")
	env.writeFile("repo/top.txt", "top\n")
	env.writeFile("repo/sub/inner.txt", "inner\n")
	env.runShell("git init -q --template= && git add . && git commit -qm initial")
	return env
}

// contractOutcome is the part of a script's execution that must not depend on the runtime.
type contractOutcome struct {
	Result any    `json:"result"`
	Error  string `json:"error"`
}

var failurePositionPattern = regexp.MustCompile(`\w+\.star:\d+`)

// reduceError replaces the message, which may contain a temporary path, with the file and line of the failure.
func (o contractOutcome) reduceError() contractOutcome {
	if position := failurePositionPattern.FindString(o.Error); position != "" {
		o.Error = position
	}
	return o
}

// runUnderTestCommand runs each script under "cli-bridge test", and returns the outcomes by name.
func runUnderTestCommand(t *testing.T, sourceByName map[string]string) map[string]contractOutcome {
	env := newTestEnv(t)
	var tests strings.Builder
	for name, source := range sourceByName {
		env.writeFile("repo/"+name+".star", source)
		runner := "run"
		if strings.HasPrefix(name, "fail_") {
			runner = "run_failing"
		}
		fmt.Fprintf(&tests, "def test_%s():\n    r = %s(%[1]q)\n    log(json.encode({'result': r.result, 'error': r.error}))\n", name, runner)
	}
	env.writeFile("repo/contract_test.star", contractFixture+tests.String())
	stdout, _ := env.newCommand("test", "--json", "contract_test.star").Output()
	var report struct {
		Files []struct {
			Tests []struct {
				Name, Error string
				Logs        []string
			}
		}
	}
	if json.Unmarshal(stdout, &report) != nil || len(report.Files) != 1 || len(report.Files[0].Tests) != len(sourceByName) {
		t.Fatalf("expected a report of %d tests, got:\n%s", len(sourceByName), stdout)
	}
	outcomes := map[string]contractOutcome{}
	for _, test := range report.Files[0].Tests {
		outcome := contractOutcome{Error: "test failed: " + test.Error}
		if test.Error == "" {
			outcome.Error = ""
			requireNoError(t, json.Unmarshal([]byte(test.Logs[len(test.Logs)-1]), &outcome))
			outcome = outcome.reduceError()
		}
		outcomes[strings.TrimPrefix(test.Name, "test_")] = outcome
	}
	return outcomes
}

// TestContract_TestCommandMatchesRealRun runs each script of testdata/contract on stub lanes and under
// "cli-bridge test". Both must return the same result or, if its name starts with fail_, fail at the same line.
func TestContract_TestCommandMatchesRealRun(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(repoRoot, "testdata", "contract", "*.star"))
	if len(paths) == 0 {
		t.Fatalf("found no script in testdata/contract (error: %v)", err)
	}
	sourceByName := map[string]string{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		requireNoError(t, err)
		sourceByName[strings.TrimSuffix(filepath.Base(path), ".star")] = string(source)
	}
	for name, actual := range runUnderTestCommand(t, sourceByName) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newContractEnv(t)
			env.writeWorkflow(name, sourceByName[name])
			stdout, _ := env.newCommand("run", name, "--json").Output()
			var expected contractOutcome
			requireNoError(t, json.Unmarshal(stdout, &expected))
			if !reflect.DeepEqual(actual, expected.reduceError()) {
				t.Errorf("under cli-bridge test: %+v\nin a real run:         %+v", actual, expected)
			}
		})
	}
}
