"""Tests of mutants."""

FILES = {"sum.go": "good\n", "sum_test.go": "strict\n"}

given.files(FILES)
given.command("go build", lambda call: exits(2) if call.files["sum.go"] == "typo\n" else "")
given.command("go test", lambda call: exits(1) if call.files["sum.go"] == "glaring\n" and "sum_test.go" in call.files else "ok")

def new_mutation_reply(text):
    return reply("done", files = {"sum.go": text + "\n"})

def run_with_first_mutation(answer):
    given.lanes(a = by_label({"an off-by-one": answer, "": new_mutation_reply("glaring")}))
    return run("mutants", file = "sum.go")

def test_surviving_mutant_is_reported():
    actual = run_with_first_mutation(new_mutation_reply("subtle"))
    expect.equal((actual.outcome, actual.result["bugs"].values()), ("rejected", ["missed", "caught", "caught", "caught"]))
    expect.contains(actual.text, "+subtle")
    expect.equal(actual.files, FILES)

def test_mutation_cannot_remove_test():
    expect.equal(run_with_first_mutation(reply("done", files = {"sum.go": "glaring\n", "sum_test.go": None})).outcome, "approved")

def test_compile_error_outage_or_empty_diff_is_inconclusive():
    for answer in [new_mutation_reply("typo"), outage("limit"), "I would rather not."]:
        expect.equal(run_with_first_mutation(answer).outcome, "inconclusive")

def test_failing_baseline_fails_before_any_call():
    given.lanes(a = new_mutation_reply("subtle"))
    given.command("go test", exits(1))
    expect.equal(run_failing("mutants", file = "sum.go").calls, [])
