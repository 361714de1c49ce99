"""Tests of fanout_compare."""

def test_each_model_is_an_anonymous_option():
    given.lanes(a = lambda call: "Written at size %d." % len(call.model), j = "Option 2.")
    actual = run("fanout_compare", task = "Name it", lanes = ["a:tiny", "a:enormous"], judge_lane = "j")
    expect.contains(actual.text, "## Option 1 (a:tiny)", "## Merged by j\n\nOption 2.")
    expect.contains(actual.calls[2].prompt, "## Option 2\n\n```\nWritten at size 8.")
    expect.lacks(actual.calls[2].prompt, "enormous")

def test_options_keep_numbers_after_outage():
    given.lanes(a = outage(), b = "Bee.", c = "Sea.")
    actual = run("fanout_compare", task = "Name it")
    expect.equal((actual.outcome, actual.result["merged"]), (None, None))
    expect.contains(actual.text, "- Option 1 (a): **failed**", "## Option 3 (c)\n\nSea.")

def test_empty_judgement_is_inconclusive_and_keeps_options():
    given.lanes(a = "Ay.", b = "Bee.", j = "")
    actual = run("fanout_compare", task = "Name it", lanes = ["a", "b"], judge_lane = "j")
    expect.equal(actual.outcome, "inconclusive")
    expect.contains(actual.text, "could not be merged", "Bee.")

def test_unknown_lane_is_rejected():
    given.lanes(a = "Ay.")
    expect.contains(run_failing("fanout_compare", task = "Name it", lanes = ["a", "zed"]).error, '"zed"')
