"""Tests of jury."""

APPROVE = {"verdict": "approve", "reason": "It holds."}
REJECT = {"verdict": "reject", "reason": "It does not hold."}

def test_majority_decides():
    given.lanes(a = APPROVE, b = APPROVE, c = REJECT)
    actual = run("jury", task = "Water is wet")
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.text, "2 approve, 1 reject", "c (c): **reject**. It does not hold.")
    expect.contains(actual.calls[0].prompt, "```\nWater is wet\n```")

def test_outage_is_not_a_rejection():
    given.lanes(a = APPROVE, b = outage("limit"), c = outage("auth"))
    actual = run("jury", task = "Water is wet")
    expect.equal(actual.outcome, "inconclusive")
    expect.equal(actual.result["tally"]["abstained"], 2)

def test_invalid_ballot_is_retried_then_abstains():
    given.lanes(a = APPROVE, b = "I would approve, I suppose.", c = ["Hmm.", REJECT])
    actual = run("jury", task = "Water is wet")
    expect.equal([call.lane for call in actual.calls], ["a", "b", "b", "c", "c"])
    expect.equal([juror["verdict"] for juror in actual.result["jurors"]], ["approve", None, "reject"])
    expect.equal(actual.outcome, "inconclusive")

def test_host_does_not_judge_own_work():
    given.lane("claude", APPROVE, cost = "limited", host = True)
    given.lane("gpt", REJECT, cost = "limited")
    actual = run("jury", task = "Add two numbers", answer = "a - b")
    expect.equal([call.lane for call in actual.calls], ["gpt"])
    expect.equal(actual.outcome, "rejected")

def test_fails_if_only_host_is_available():
    given.lane("claude", APPROVE, host = True)
    actual = run_failing("jury", task = "Water is wet")
    expect.contains(actual.error, "requires a lane of a family other")
    expect.equal(actual.calls, [])

def test_jurors_get_instructions_from_before_change():
    given.lanes(a = APPROVE)
    for diff, expected in [("--- a/x\n+++ b/x\n@@ -1,9 +1,9 @@\n-a\n+b\n", "diff"), ("-a\n+b\n", "committed"), (None, "committed")]:
        expect.equal(run("jury", task = "Fix it", answer = "Fixed", diff = diff).calls[0].instructions, expected)
