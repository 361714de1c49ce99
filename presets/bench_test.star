"""Tests of bench."""

def test_percentiles_count_only_successful_calls():
    given.lanes(a = [reply("x", seconds = s) for s in (3, 1, 2)] + [outage(seconds = 60)])
    row = run("bench", prompt = "hi", lane = "a", runs = 4).result["lanes"][0]
    expect.equal([row["ok_rate"], row["p50_ms"], row["p99_ms"], row["mean_ms"]], [0.75, 2000, 3000, 2000])

def test_no_answer_is_inconclusive():
    given.lanes(a = outage("auth", "log in"), b = " ")
    actual = run("bench", prompt = "hi", all = True)
    expect.equal(actual.outcome, "inconclusive")
    expect.contains(actual.text, "log in")
