"""Tests, on scripted lanes. Run them with: cli-bridge test"""

TRUE = {"verdict": "true", "reason": "I checked"}
FALSE = {"verdict": "false", "reason": "it is not so"}

def test_majority_approves():
    given.lanes(a = TRUE, b = TRUE, c = FALSE)
    result = run("starter", claim = "Water is wet")
    expect.equal(result.outcome, "approved")
    expect.contains(result.calls[0].prompt, "Water is wet")

def test_outage_is_inconclusive():
    given.lanes(a = TRUE, b = outage("limit"), c = FALSE)
    expect.equal(run("starter", claim = "Water is wet").outcome, "inconclusive")
