"""Tests of refine_plan."""

given.files({"docs/plan.md": "1. Drop the table.\n", "empty.md": "\n"})

def test_angles_are_assigned_round_robin():
    given.lanes(a = by_label({"merging": "One list.", "": "No backup."}), b = "Too early.")
    actual = run("refine_plan", plan_file = "docs/plan.md", judge_lane = "a")
    expect.equal([(call.lane, call.label) for call in actual.calls], [
        ("a", "technical flaws"),
        ("b", "gaps"),
        ("a", "over-engineering"),
        ("b", "sequencing"),
        ("a", "merging"),
    ])
    expect.contains(actual.calls[1].prompt, "one angle only: gaps", "1. Drop the table.")
    expect.equal(actual.result["merged"], "One list.")

def test_angle_falls_through_or_is_inconclusive():
    given.lanes(a = outage(), b = by_label(cost = "", risk = "It is risky."))
    expect.equal(run("refine_plan", plan = "Go", angles = ["risk"]).result["answers"][0]["lane"], "b")
    expect.equal(run("refine_plan", plan = "Go", angles = ["risk", "cost"]).outcome, "inconclusive")

def test_missing_plan_is_rejected():
    given.lane("a")
    expect.contains(run_failing("refine_plan", plan_file = "nowhere.md").error, "nowhere.md")
    expect.contains(run_failing("refine_plan", plan_file = "empty.md").error, "empty.md is empty")
    expect.contains(run_failing("refine_plan").error, "exactly one of plan_file and plan")
