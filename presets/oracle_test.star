"""Tests of oracle."""

load("@presets//lib/test_results.star", "classify_test_result")

TESTS = reply(files = {"add_test.go": "want 5\n"})
BROKEN = reply(files = {"add_test.go": "typo\n"})

def go_test(command):
    code, test = command.files.get("add.go"), command.files.get("add_test.go")
    if not test:
        return exits(0, "? add [no test files]")
    if not code or "typo" in test:
        return exits(1, "./add_test.go:3: undefined: Ad\nFAIL add [build failed]")
    return exits(0, "ok") if "+" in code else exits(1, "--- FAIL: TestAdd\ngot -1")

def run_oracle(**extra_args):
    return run("oracle", task = "Add adds", implementation = ["add.go"], dod_cmd = "go test", **extra_args)

given.files({"add.go": "a + b\n", "old_test.go": "strict\n"})
given.command("go test", go_test)

def test_other_family_writes_tests_without_implementation():
    given.lane("claude", outage(), cost = "limited", host = True)
    given.lane("gpt", TESTS, cost = "limited")
    actual = run_oracle(interface = "func Add(a, b int) int")
    expect.equal([actual.result[key] for key in ("outcome", "lane", "independent")], ["approved", "gpt", True])
    expect.lacks(actual.calls[0].files, "add.go")
    expect.contains(actual.calls[0].prompt, "Add adds", "func Add")
    expect.lacks(actual.files, "add_test.go")
    given.files({"add.go": "a - b\n"})
    actual = run_oracle()
    expect.equal((actual.outcome, len(actual.calls)), ("rejected", 1))
    expect.contains(actual.text, "got -1", "+want 5")

def test_compile_error_triggers_repair_not_rejection():
    given.lanes(a = [BROKEN, TESTS])
    actual = run_oracle()
    expect.equal((actual.outcome, actual.result["repairs"]), ("approved", 1))
    expect.contains(actual.calls[1].prompt, "undefined: Ad")
    given.lanes(a = BROKEN)
    actual = run_oracle(max_repairs = 1)
    expect.equal((actual.outcome, actual.result["status"], len(actual.calls)), ("inconclusive", "did_not_compile", 2))

def test_compile_cmd_classifies_ambiguous_output():
    given.lanes(a = TESTS)
    given.command("go test", lambda command: exits(1 if "add_test.go" in command.files else 0))
    expect.equal(run_oracle().result["status"], "unclear")
    given.command("go vet", [exits(1), exits(0)])
    actual = run_oracle(compile_cmd = "go vet")
    expect.equal((actual.result["status"], actual.result["repairs"]), ("failed", 1))

def test_preexisting_failure_is_not_a_rejection():
    given.lanes(a = TESTS)
    given.command("go vet")
    given.command("go test", exits(2, "cannot connect to database"))
    expect.equal(run_oracle(compile_cmd = "go vet").result["status"], "already_failing")
    given.command("go test", [exits(2, "cannot open add_test.go"), exits(1)])
    expect.equal(run_oracle(compile_cmd = "go vet").result["status"], "failed")

def test_only_new_tests_are_merged():
    given.files({"add.go": "a - b\n"})
    given.lanes(a = reply(files = {"add_test.go": "want 5\n", "add.go": "a + b\n", "old_test.go": "lax\n"}))
    actual = run_oracle()
    expect.equal((actual.outcome, actual.result["left_out"]), ("rejected", ["add.go", "old_test.go"]))

def test_vacuous_command_is_not_approved():
    given.lanes(a = TESTS)
    given.command("go test")
    expect.equal(run_oracle().result["status"], "vacuous")
    given.command("go test", exits(1, "--- FAIL: TestOld"))
    actual = run_oracle()
    expect.equal((actual.result["status"], actual.calls), ("already_failing", []))

def test_outage_or_no_written_test_is_inconclusive():
    for answer, status in [(outage("limit"), "writer_failed"), ("All tests pass!", "no_tests")]:
        given.lanes(a = answer)
        actual = run_oracle()
        expect.equal((actual.outcome, actual.result["status"]), ("inconclusive", status))

def test_host_is_reported_as_not_independent():
    given.lane("claude", TESTS, host = True)
    expect.contains(run_oracle().text, "**approved**", "not known to be of a family other")

def test_classifies_output_of_common_test_runners():
    for code, output, expected in [
        (2, "ERROR collecting test_add.py\nE   ImportError: cannot import name 'ad'", "did_not_compile"),
        (1, "FAILED test_add.py::test_add - assert -1 == 5", "failed"),
        (1, "E   AttributeError: module 'calc' has no attribute 'ad'\nFAILED test_add.py", "did_not_compile"),
        (5, "no tests ran in 0.01s", "did_not_run"),
        (101, "error[E0425]: cannot find function `ad`", "did_not_compile"),
        (101, "thread 'adds' panicked at tests/add.rs:3:5\nerror: test failed", "failed"),
        (1, "FAIL add.test.js\n  ● Test suite failed to run", "did_not_compile"),
        (1, "AddTest.java:5: error: cannot find symbol", "did_not_compile"),
        (127, "sh: 1: pytest: not found", "did_not_run"),
    ]:
        given.command("check", exits(code, output))
        expect.equal((output, classify_test_result(worktree().exec("check"))), (output, expected))
