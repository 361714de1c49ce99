package scripttest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
)

// act runs the commands of request in the checkout if the user approves, and stops at the first that fails.
func (r *fakeRun) act(request effect.Act) effect.Result {
	if !r.askUser(request.Reason) {
		return effect.Result{}
	}
	result := effect.Result{Bool: true}
	for _, line := range request.Commands {
		command, _ := r.runCommand(line, r.fixture.checkout, "", effect.CommandTimeout.Seconds())
		result.Commands = append(result.Commands, *command)
		if command.Code != 0 {
			break
		}
	}
	return result
}

// exec applies the allow-list of a real run, but matches and records the arguments as the script wrote them.
func (r *fakeRun) exec(request effect.Exec) (result effect.Result, seconds float64, err error) {
	if _, err := r.fixture.settings.CheckCommand(request.Argv); err != nil {
		return result, 0, err
	}
	timeoutS := cmp.Or(request.TimeoutS, effect.ExecTimeout.Seconds())
	result.Command, seconds = r.runCommand(effect.CommandLine{Argv: request.Argv}, maps.Clone(r.fixture.checkout), "", timeoutS)
	return result, seconds, nil
}

func formatCommandLine(line effect.CommandLine) string {
	return line.Shell + strings.Join(line.Argv, " ")
}

// runCommand returns the response of the last stub whose prefix matches line, and applies its edits to workDir in files.
func (r *fakeRun) runCommand(line effect.CommandLine, files memFS, workDir string, timeoutS float64) (result *effect.CommandResult, seconds float64) {
	text := formatCommandLine(line)
	r.commandLines = append(r.commandLines, text)
	for _, stub := range slices.Backward(r.fixture.commands) {
		if !strings.HasPrefix(text, stub.prefix) {
			continue
		}
		argument := builtins.NewStruct(starlark.StringDict{"line": starlark.String(text), "files": files.toDict()})
		next, err := r.resolver.resolve(stub.responses, stub.useCounts, text, argument)
		if err != nil {
			r.fixtureErr = fmt.Errorf("response of command %q: %w", text, err)
			return &effect.CommandResult{}, 0
		}
		files.applyEdits(workDir, next.edits)
		if next.timedOut || float64(next.seconds) > timeoutS {
			result = &effect.CommandResult{Output: next.text}
			result.TimeOut(time.Duration(timeoutS * float64(time.Second)))
			return result, timeoutS
		}
		return &effect.CommandResult{Code: next.exitCode, Stdout: next.text, Output: next.text}, float64(next.seconds)
	}
	r.fixtureErr = fmt.Errorf("the script runs the command %q, which has no stub; add one with given.command", text)
	return &effect.CommandResult{}, 0
}
