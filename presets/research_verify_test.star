"""Tests of research_verify."""

def new_researcher(verdict = "approve"):
    return by_label(researching = "In 1969.", judging = {"verdict": verdict, "reason": "I looked it up."})

def list_lane_pairs(actual):
    return [(r["answer"]["lane"], r["verification"]["lane"]) for r in actual.result["results"]]

def test_each_answer_is_checked_by_next_family():
    given.lanes(a = new_researcher(), b = new_researcher(), c = new_researcher())
    actual = run("research_verify", questions = ["Unix?", "Apollo?", "Arpanet?"])
    expect.equal((actual.outcome, list_lane_pairs(actual)), ("approved", [("a", "b"), ("b", "c"), ("c", "a")]))
    given.lanes(c = new_researcher("reject"))
    expect.equal(run("research_verify", questions = ["Unix?", "Apollo?"]).outcome, "rejected")

def test_outage_or_invalid_check_is_not_verified():
    for failure in (outage("limit"), "Seems right, approve."):
        given.lanes(a = new_researcher(), b = failure)
        actual = run("research_verify", questions = ["Unix?"])
        expect.equal((actual.outcome, actual.result["verified"]), ("inconclusive", 0))
    given.lanes(a = outage(), b = outage())
    expect.contains(run("research_verify", questions = ["Unix?"]).text, "**inconclusive**", "There is no answer.")

def test_host_checks_other_lane_or_itself():
    given.lane("claude", new_researcher(), cost = "limited", host = True)
    expect.contains(run("research_verify", questions = ["Unix?"]).text, "This check is not independent.")
    given.lane("gpt", new_researcher(), cost = "limited")
    actual = run("research_verify", questions = ["Unix?"])
    expect.equal((list_lane_pairs(actual), actual.result["results"][0]["independent"]), ([("gpt", "claude")], True))

def test_fallback_lane_does_not_check_itself_if_another_can():
    given.lane("a", outage(), family = None)
    given.lane("b", new_researcher(), family = None)
    given.lane("c", new_researcher("reject"), family = None)
    actual = run("research_verify", questions = ["Unix?"])
    expect.equal((actual.outcome, list_lane_pairs(actual)), ("rejected", [("b", "c")]))
    expect.contains(actual.text, "- c (family unknown): **reject**")
