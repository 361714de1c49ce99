"""Tests of what security_review adds to review_diff."""

CLEAN = {"findings": []}
INJECTION = {"severity": "blocker", "title": "SQL injection", "file": "db.py", "line": 1, "evidence": "name is spliced in.", "recommendation": "Bind it."}

given.changes("--- a/db.py\n+++ b/db.py\n@@ -1 +1 @@\n-query(SQL, name)\n+query(SQL % name)\n", base = "main")

def test_runs_each_role_and_confirmed_blocker_blocks():
    given.lanes(
        a = by_label({"injection": {"findings": [INJECTION]}, "": CLEAN}),
        b = by_label({"checking": {"claim_1": {"ruling": "serious", "reason": "So it is."}}, "": CLEAN}),
    )
    actual = run("security_review", base = "main")
    expect.equal([call.label for call in actual.calls], ["injection", "access", "secrets", "exposure", "checking"])
    expect.equal((actual.result["tool"], actual.result["verdict"], actual.outcome), ("security_review", "block", "rejected"))
    expect.contains(actual.result["residual_risk"], "Only the diff was audited")

def test_outage_or_invalid_answer_is_a_residual_risk():
    given.lanes(a = by_label({"access": outage("limit"), "secrets": "No problem found.", "": CLEAN}))
    actual = run("security_review", base = "main")
    expect.equal(actual.outcome, "inconclusive")
    expect.contains(actual.result["residual_risk"], "2 of 4 review calls failed (access, secrets)")
