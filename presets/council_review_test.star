"""Tests of council_review."""

def test_judge_receives_every_answer():
    given.lanes(a = "Yes.", b = by_label(answering = "No.", merging = "They differ."))
    for argument in ("task", "question"):
        actual = run("council_review", judge_lane = "b", **{argument: "Rewrite it?"})
        expect.equal((actual.calls[0].prompt, actual.result["merged"]), ("Rewrite it?", "They differ."))
        expect.contains(actual.calls[2].prompt, "Yes.", "No.")

def test_outages_and_empty_answers_are_listed():
    given.lanes(a = outage("auth"), b = "")
    actual = run("council_review", question = "Rewrite it?")
    expect.equal((actual.outcome, [a["kind"] for a in actual.result["answers"]]), ("inconclusive", ["auth", "empty"]))

def test_requires_exactly_one_question():
    expect.contains(run_failing("council_review").error, "exactly one of task and question")
    expect.contains(run_failing("council_review", task = "This?", question = "That?").error, "exactly one of task and question")
