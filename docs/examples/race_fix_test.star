"""Tests of race_fix."""

YES = {"verdict": "approve", "reason": "It does."}
NO = {"verdict": "reject", "reason": "It does not."}

given.files({"app.txt": "broken\n"})
given.command("go test", lambda call: "ok" if "fixed" in call.files["app.txt"] else exits(1))

def run_race(a, b, ballot = YES):
    given.lane("a", ballot, build = a)
    given.lane("b", ballot, build = b)
    return run("race_fix", bug = "It is broken")

def new_write_reply(text, seconds):
    return reply("done", files = {"app.txt": text + "\n"}, seconds = seconds)

def test_first_approved_fix_cancels_other_attempt():
    actual = run_race(new_write_reply("fixed slowly", 600), new_write_reply("fixed quickly", 5))
    expect.contains(actual.result["diff"]["patch"], "+fixed quickly")
    expect.true(actual.seconds < 600)
    expect.equal([call.lane for call in actual.calls if not call.build], ["a"])

def test_faster_fix_that_fails_tests_loses():
    actual = run_race(new_write_reply("fixed slowly", 600), new_write_reply("worse", 5))
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.result["diff"]["patch"], "+fixed slowly")

def test_rejection_is_distinguished_from_outage():
    fix = new_write_reply("fixed", 5)
    expect.equal(run_race(fix, fix, NO).outcome, "rejected")
    expect.equal(run_race(fix, fix, outage("limit")).outcome, "inconclusive")
