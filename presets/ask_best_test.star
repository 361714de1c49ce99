"""Tests of ask_best."""

given.lane("small", "From small.", strength = 10)
given.lane("large", "From large.", cost = "limited", strength = 90)

def test_mode_selects_lane():
    expect.equal(run("ask_best", task = "Hi").result["lane"], "small")
    actual = run("ask_best", task = "Hi", mode = "deep")
    expect.contains(actual.text, "From large.", 'rate_lane(lane="large", mode="deep"')

def test_outage_or_empty_answer_falls_through():
    for failure, kind in [(outage("limit"), "limit"), ("", "empty")]:
        given.lane("large", failure, cost = "limited", strength = 90)
        actual = run("ask_best", task = "Hi", mode = "deep")
        expect.equal([(step["lane"], step["kind"]) for step in actual.result["trace"]], [("large", kind), ("small", "ok")])

def test_cheap_mode_uses_subscription_lanes_if_none_is_free():
    given.lane("small", cost = "limited", host = True)
    expect.equal(run("ask_best", task = "Hi").result["lane"], "large")

def test_unknown_mode_is_rejected():
    expect.contains(run_failing("ask_best", task = "Hi", mode = "depe").error, '"depe" (did you mean deep?)')
