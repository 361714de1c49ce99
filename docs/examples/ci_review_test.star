"""Tests of ci_review."""

given.changes("--- a/pages.py\n+++ b/pages.py\n@@ -7 +7 @@\n-return pages[-1]\n+return pages[len(pages)]\n", base = "origin/main...HEAD")

def review(severity, evidence = "It raises."):
    found = {"findings": [{
        "severity": severity,
        "title": "Index, past the end",
        "file": "pages.py",
        "line": 7,
        "evidence": evidence,
        "recommendation": "Use -1.",
    }]}
    given.lanes(a = found, b = found)
    return run("ci_review")

def test_serious_finding_fails_job_with_annotation():
    actual = review("high")
    expect.equal(actual.outcome, "rejected")
    expect.equal(actual.text.splitlines()[0], "::error file=pages.py,line=7,title=Index%2C past the end::It raises.%0AUse -1.")

def test_minor_findings_pass():
    actual = review("medium")
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.text, "::warning file=pages.py")
    expect.lacks(review("low").text, "::")

def test_model_output_cannot_start_workflow_command():
    expect.contains(review("high", "100%\n::stop-commands::x").text, "100%25%0A::stop-commands")

def test_outage_fails_job():
    given.lanes(a = outage("auth"), b = outage("limit"))
    actual = run("ci_review")
    expect.equal(actual.outcome, "inconclusive")
    expect.contains(actual.text, "::error title=The review is incomplete::")

def test_empty_branch_passes():
    given.changes("", base = "origin/main...HEAD")
    actual = run("ci_review")
    expect.equal((actual.outcome, actual.calls), (None, []))
