"""Tests of flaky."""

FIX = reply("It needed a lock.", files = {"cache.go": "locked\n"})
GUESS = reply("Perhaps this.", files = {"cache.go": "guessed\n"})

given.files({"cache.go": "racy\n", "cache_test.go": "check\n"})

def new_flaky_command(fixed_text):
    seen = []

    def answer(call):
        seen.append(call.line)
        return exits(1, "DATA RACE") if len(seen) % 5 == 0 and not fixed_text(call.files) else "ok"

    given.command("go test", answer)

def run_flaky(builder):
    given.lanes(a = builder)
    return run("flaky", test = "go test", runs = 10)

new_flaky_command(lambda files: files["cache.go"] == "locked\n")

def test_fix_must_pass_required_consecutive_runs():
    actual = run_flaky(FIX)
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.calls[0].prompt, "2 of 10 runs", "DATA RACE")
    expect.equal(len(actual.commands), 10 + 31)  # 0.8 to the power of 31 is just under 0.001
    expect.equal(actual.files["cache.go"], "racy\n")

def test_ineffective_fix_is_retried():
    actual = run_flaky([GUESS, FIX])
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.calls[1].prompt, "still fails", "DATA RACE")

def test_rejects_after_last_try():
    actual = run_flaky(GUESS)
    expect.equal((actual.outcome, len(actual.calls)), ("rejected", 3))

def test_changed_test_is_reported():
    new_flaky_command(lambda files: "cache_test.go" not in files)
    expect.equal(run_flaky(reply("Gone.", files = {"cache_test.go": None})).result["changed_tests"], ["cache_test.go (deleted)"])

def test_empty_diff_or_outage_is_not_approved():
    expect.equal(run_flaky(outage("limit")).outcome, "inconclusive")
    given.command("go test", [exits(1), "ok"])
    expect.equal(run_flaky("I changed nothing.").outcome, "inconclusive")

def test_stable_test_makes_no_call():
    for answer in ["ok", exits(1)]:
        given.command("go test", answer)
        actual = run_flaky(FIX)
        expect.equal((actual.outcome, actual.calls), ("inconclusive", []))
