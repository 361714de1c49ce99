"""Tests of ask_cascade."""

def list_trace_steps(actual):
    return [(step["lane"], step["kind"]) for step in actual.result["trace"]]

def test_falls_through_in_cost_order():
    given.lane("strong", "Paris", cost = "limited", strength = 90)
    given.lane("metered", "Paris", cost = "paid")
    given.lanes(a = outage("limit"), b = " ")
    actual = run("ask_cascade", task = "Capital?")
    expect.equal(list_trace_steps(actual), [("a", "limit"), ("b", "empty"), ("strong", "ok")])
    expect.matches(actual.text, r"^Paris\n\nTrace: a \(free, 0 ms, limit\)")

def test_escalates_in_strength_order_and_accepts_last_answer():
    given.lane("a_strong", "Canberra. [ESCALATE]", strength = 90)
    given.lane("b_weak", "Sydney?\n**[ESCALATE]**", strength = 10)
    actual = run("ask_cascade", task = "Capital?", escalate = True)
    expect.equal((actual.result["answer"], list_trace_steps(actual)), ("Canberra.", [("b_weak", "escalated"), ("a_strong", "ok")]))
    expect.equal(["[ESCALATE]" in call.prompt for call in actual.calls], [True, False])

def test_marker_inside_sentence_is_ignored():
    given.lanes(a = "Write [ESCALATE] to pass it on.", b = outage())
    expect.equal(list_trace_steps(run("ask_cascade", task = "How?", escalate = True)), [("a", "ok")])

def test_escalated_answer_without_successor_is_inconclusive():
    given.lanes(a = "Sydney? [ESCALATE]", b = outage())
    actual = run("ask_cascade", task = "Capital?", escalate = True)
    expect.equal((actual.outcome, actual.result["answer"]), ("inconclusive", "Sydney?"))

def test_no_answer_fails_with_each_reason():
    given.lanes(a = outage("limit", "capped"), b = outage("auth", "logged out"))
    for escalate in (False, True):
        expect.contains(run_failing("ask_cascade", task = "Hi", escalate = escalate).error, "a: capped", "b: logged out")

def test_host_is_used_without_other_lanes():
    given.lane("claude", "Paris", cost = "limited", host = True)
    expect.equal(run("ask_cascade", task = "Capital?").result["answer"], "Paris")

def test_marker_at_line_boundary_escalates_and_keeps_answer():
    for output, expected_answer in [
        ("Sydney?\n[ESCALATE] I am not sure.", "Sydney?\nI am not sure."),
        ("Sydney? [ESCALATE]\nI am not sure.", "Sydney?\nI am not sure."),
        ("Sydney? [ESCALATE] I am not sure.", "Sydney? I am not sure."),
        ("- [ESCALATE] unsure", "unsure"),
        ("[ESCALATE]\n\nSydney?", "Sydney?"),
        ("**Sydney** _\\[ESCALATE\\]_", "**Sydney**"),
        ("Sydney?\n```\n[ESCALATE]\n```", "Sydney?"),
        ("```go\nx()\n```\n\n[ESCALATE]", "```go\nx()\n```"),
    ]:
        given.lanes(a = output, b = outage())
        actual = run("ask_cascade", task = "Capital?", escalate = True)
        expect.equal((actual.outcome, actual.result["answer"]), ("inconclusive", expected_answer))

def test_quoted_marker_is_ignored():
    for output in ["Log this:\n```\n[ESCALATE] page the on-call\nat once\n```", "`[ESCALATE]` is the marker."]:
        given.lanes(a = output, b = outage())
        actual = run("ask_cascade", task = "How?", escalate = True)
        expect.equal((actual.result["answer"], len(actual.calls)), (output, 1))
