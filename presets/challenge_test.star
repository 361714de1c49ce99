"""Tests of challenge."""

def test_uses_lane_of_another_family():
    given.lane("wrapper", model = "claude-opus", family = None)
    given.lane("gpt", "It fails for zero.")
    given.lane("claude", family = "anthropic", host = True)
    actual = run("challenge", task = "x / x is 1")
    expect.equal(actual.text, "**Challenged by gpt.**\n\nIt fails for zero.")
    expect.contains(actual.calls[0].prompt, "```\nx / x is 1\n```")

def test_outage_or_empty_answer_falls_through_unless_lane_is_named():
    given.lanes(a = outage("limit"), b = "", c = "It holds.")
    expect.equal(run("challenge", task = "1 < 2").result["lane"], "c")
    expect.contains(run_failing("challenge", task = "1 < 2", lane = "a").error, "(limit)")

def test_host_is_reported_as_not_independent():
    given.lane("claude", "It holds.", host = True)
    expect.contains(run("challenge", task = "1 < 2").text, "not independent", "It holds.")
