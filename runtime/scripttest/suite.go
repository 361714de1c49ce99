// Package scripttest runs the tests in a *_test.star file. Each test builds a fixture (lane responses,
// command results, files), runs scripts against it, and checks their results. Effects are performed in
// memory on a simulated clock, and lane calls use the router of real runs. docs/guides/workflows.md is the user guide.
package scripttest

import (
	"encoding/json"
	"errors"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
)

// Result is the result of one test. Error is "" if the test passed.
type Result struct {
	Name  string   `json:"name"`
	Error string   `json:"error,omitempty"`
	Logs  []string `json:"logs,omitempty"`
}

// Execute runs the functions testNames of a test file, each with an empty fixture. The JSON of its result
// is a list of Result. parent receives a phase notification before each test, and only effect.Script requests.
func Execute(request builtins.ExecutionRequest, testNames []string, parent effect.Handler) builtins.ExecutionResult {
	s := &suite{scripts: scriptLoader{parent}, limits: request.Limits}
	var err error
	if s.module, err = builtins.Compile(request, s.newBuiltins()); err != nil {
		return builtins.ExecutionResult{Error: err.Error()}
	}
	results := make([]Result, len(testNames))
	for i, name := range testNames {
		parent.Notify(effect.Notification{Text: name, Phase: true})
		s.fixture = newFixture()
		if err := s.module.Run(name, newScheduler(s.newRun())); err != nil {
			results[i].Error = s.module.FormatError(err)
		}
		results[i].Name, results[i].Logs = name, s.fixture.logs
	}
	encoded, _ := json.Marshal(results) // strings always encode
	return builtins.ExecutionResult{JSON: string(encoded)}
}

// suite is a test file that is being executed.
type suite struct {
	scripts scriptLoader
	limits  builtins.Limits
	module  *builtins.Module
	fixture *fixture // of the current test
}

// newBuiltins returns the names that a test file has in addition to those of a script.
func (s *suite) newBuiltins() starlark.StringDict {
	names := builtins.Functions{
		"run": s.run, "run_failing": s.runFailing,
		"reply": newReply, "outage": newOutage, "exits": newExit, "by_label": newByLabel,
	}.NewBuiltins("")
	names["given"] = builtins.Functions{
		"lane": s.setFixtureLane, "lanes": s.setFixtureLanes, "files": s.setFixtureFiles, "changes": s.setFixtureChanges, "command": s.setFixtureCommand,
		"approvals": s.setFixtureApprovals, "inbox": s.setFixtureInbox, "setting": s.setFixtureSetting, "run": s.setFixtureRun,
	}.NewModule("given")
	names["expect"] = builtins.Functions{
		"equal": expectEqual, "true": expectTrue, "contains": expectContains, "lacks": expectLacks, "matches": expectMatches,
	}.NewModule("expect")
	return names
}

// scriptLoader loads scripts through the parent process, which has the catalog.
type scriptLoader struct{ parent effect.Handler }

func (l scriptLoader) load(name string) (*effect.Program, error) {
	request := effect.Request{Script: &effect.Script{Name: name}}
	response, err := l.parent.Next(effect.Batch{Start: []effect.PendingRequest{{Request: request}}})
	if err != nil {
		return nil, err
	}
	if response.Result.FatalError != "" {
		return nil, errors.New(response.Result.FatalError)
	}
	return response.Result.Program, nil
}
