package gate

import (
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/sandbox"
)

func newAttempt(code int, output string) Attempt {
	return Attempt{Command: effect.CommandResult{Code: code, Output: output}, CommandText: "sh ./check.sh", OmittedPaths: []string{".env", "data"},
		OmittedVariables: map[string]string{"DATABASE_URL": ".env"}, IsSandboxed: true}
}

func TestDecide_SameFaultWithoutThePatchIsAnError(t *testing.T) {
	for _, c := range []struct {
		code           int
		output, reason string
	}{
		{127, "/bin/sh: 1: pytest: not found\n", "pytest was not found"},
		{127, "bash: line 1: pytest: command not found\n", "pytest was not found"},
		{127, "bash: ./check.sh: No such file or directory\n", "./check.sh was not found"},
		{127, "/usr/bin/env: ‘node’: No such file or directory\n", "node was not found"},
		{127, `exec: "pytest": executable file not found in $PATH`, "pytest was not found"},
		{127, "sh: 1: .venv/bin/pytest: not found\n", ".venv/bin/pytest was not found"},
		{127, "", "a program was not found"},
		{126, "sh: 1: ./check.sh: Permission denied\n", "./check.sh is not executable"},
		{2, "sh: 0: cannot open ./check.sh: No such file\n", "./check.sh was not found"},
		{2, "python3: can't open file '/tree/check.sh': [Errno 2] No such file or directory\n", "check.sh was not found"},
		{2, "make: cargo: No such file or directory\nmake: *** [Makefile:2: test] Error 127\n", "cargo was not found"},
		{1, "/usr/bin/python3: No module named pytest\n", "pytest was not found"},
		{1, "Command not found: pytest\n", "pytest was not found"},
		{101, "error: no such command: `nextest`\n", "nextest was not found"},
		{2, "error: Failed to spawn: `pytest`\n  Caused by: No such file or directory (os error 2)\n", "pytest was not found"},
		{1, "Error: ENOENT: no such file or directory, open '.env'\n", "needs .env"},
		{1, "FileNotFoundError: No such file or directory: '/tree/data/big.csv'\n", "needs data"},
		{2, "make: *** No rule to make target 'tset'.  Stop.\n", "tset was not found"},
		{1, "npm error Missing script: \"test\"\n", "test was not found"},
		{4, "pytest: error: unrecognized arguments: --cov=app\n  rootdir: /tree\n", "--cov was not found"},
		{1, "The JAVA_HOME environment variable is not defined correctly,\n", "JAVA_HOME was not found"},
		{1, "    raise child_exception_type(errno_num, err_msg, err_filename)\nFileNotFoundError: [Errno 2] No such file or directory: 'lint'\n", "lint was not found"},
		{1, "KeyError: 'DATABASE_URL'\n", "needs the variable DATABASE_URL from .env"},
		{1, "touch: cannot touch 'x.db': Permission denied\n", "sandbox_writable"},
		{1, "sqlite3.OperationalError: unable to open database file\n", "sandbox_writable"},
		{1, "listen tcp :8080: bind: address already in use\n", "port"},
		{1, "write /tmp/x: no space left on device\n", "disk space"},
	} {
		attempt := newAttempt(c.code, c.output)
		gate, err := DecideVerdict(attempt, "", func() (Attempt, error) { return attempt, nil })
		if err != nil || gate.Status != effect.GateError || !strings.Contains(gate.Reason, c.reason) || gate.Baseline == nil {
			t.Errorf("%q returned %+v, error %v; expected an error that contains %q", c.output, gate, err, c.reason)
		}
		if gate, _ := DecideVerdict(attempt, "", func() (Attempt, error) { return newAttempt(0, ""), nil }); gate.Status != effect.GateFailed {
			t.Errorf("%q after a passing baseline returned %s, expected failed", c.output, gate.Status)
		}
	}
}

func TestDecide_OrdinaryFailureRunsNoBaseline(t *testing.T) {
	excluded := newAttempt(127, "sh: 1: ./check.sh: not found\n")
	excluded.Excluded = []string{"check.sh"}
	for _, attempt := range []Attempt{
		newAttempt(1, "--- FAIL: TestAdd\n    expected 5, actual 6\n"),
		newAttempt(1, "sh: 1: optional-tool: not found\n"+strings.Repeat("test output\n", 20)),
		newAttempt(1, "AssertionError: data not found\n"),
		newAttempt(127, "check.sh: 2: ./bin/feature: not found\n"),
		newAttempt(2, "make: *** No rule to make target 'a.c', needed by 'a.o'.  Stop.\n"),
		newAttempt(1, "AssertionError: DATABASE_URL has the wrong scheme\n"),
		excluded,
	} {
		gate, err := DecideVerdict(attempt, "", nil) // calling nil would panic
		if err != nil || gate.Status != effect.GateFailed {
			t.Errorf("%q returned %+v, error %v; expected failed", attempt.Command.Output, gate, err)
		}
	}
}

func TestDecide_ComparesWithFailingBaseline(t *testing.T) {
	denied, warned, timedOut := newAttempt(1, ""), newAttempt(0, ""), newAttempt(124, "")
	denied.Denial, warned.Denial, timedOut.Command.TimedOut = &sandbox.Denial{Path: "/home/x"}, &sandbox.Denial{Path: "/home/x"}, true
	missing, failed := newAttempt(127, "sh: 1: tool: not found\n"), newAttempt(1, "FAIL")
	for name, c := range map[string]struct {
		attempt, baseline Attempt
		patch             string
		expected          effect.GateStatus
	}{
		"the patch names the missing program": {missing, failed, "+tool --run\n", effect.GateFailed},
		"the patch only exposes the fault":    {missing, failed, "+fixed\n", effect.GateError},
		"a new denial":                        {denied, newAttempt(0, ""), "", effect.GateError},
		"a denial that is only a warning":     {denied, warned, "", effect.GateFailed},
		"a slow suite":                        {timedOut, timedOut, "", effect.GateError},
		"a patch that hangs":                  {timedOut, failed, "", effect.GateFailed},
	} {
		if gate, _ := DecideVerdict(c.attempt, c.patch, func() (Attempt, error) { return c.baseline, nil }); gate.Status != c.expected {
			t.Errorf("%s: status = %s, expected %s", name, gate.Status, c.expected)
		}
	}
}
