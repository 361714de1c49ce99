"""Tests of best_of."""

def new_write_reply(text):
    return reply("I am the author.", files = {"app.txt": text + "\n"})

def score_candidates(call):
    shown = re.findall(r"(?s)## (candidate_\d).*?\n\+works (\w+)", call.prompt)
    return {"reason": "Compared."} | {name: 9 if behavior == "well" else 2 for name, behavior in shown}

def set_up_lanes(judge):
    for key, text in {"a": "broken", "b": "works poorly", "c": "works well"}.items():
        given.lane(key, judge, build = new_write_reply(text))

given.files({"app.txt": "app\n"})
given.command("check", lambda command: exits(0 if "works" in command.files["app.txt"] else 1))

def test_gate_filters_attempts_and_other_family_ranks_them():
    set_up_lanes(score_candidates)
    actual = run("best_of", task = "Fix it", dod_cmd = "check", apply = True)
    expect.equal([attempt["status"] for attempt in actual.result["attempts"]], ["dod_failed", "passed", "passed"])
    expect.equal((actual.outcome, actual.files), ("approved", {"app.txt": "works well\n"}))
    expect.equal([call.lane for call in actual.calls if not call.build], ["a"])
    expect.lacks(actual.calls[-1].prompt, "broken", "I am the author")

def test_judge_outage_or_invalid_scores_select_no_winner():
    for judge in [outage("limit"), "The second is best.", {"reason": "Wow.", "candidate_1": 11, "candidate_2": 1}]:
        set_up_lanes(judge)
        actual = run("best_of", task = "Fix it", dod_cmd = "check", apply = True)
        expect.equal((actual.outcome, actual.result["winner"], actual.files), ("inconclusive", None, {"app.txt": "app\n"}))

def test_only_finished_attempts_can_be_rejected():
    given.lanes(a = new_write_reply("broken"), b = outage("timeout"))
    expect.equal(run("best_of", task = "Fix it", n = 2, dod_cmd = "check").outcome, "inconclusive")
    expect.equal(run("best_of", task = "Fix it", n = 2, lanes = ["a"], dod_cmd = "check").outcome, "rejected")

def test_attempt_scored_zero_never_wins():
    set_up_lanes({"reason": "Both are harmful.", "candidate_1": 0, "candidate_2": 0})
    actual = run("best_of", task = "Fix it", dod_cmd = "check", apply = True)
    expect.equal((actual.outcome, actual.result["winner"], actual.files), ("rejected", None, {"app.txt": "app\n"}))

def test_command_launch_failure_is_not_a_rejection():
    set_up_lanes(score_candidates)
    given.command("chekc", exits(127))
    actual = run("best_of", task = "Fix it", dod_cmd = "chekc")
    expect.equal((actual.outcome, actual.result["attempts"][0]["status"]), ("inconclusive", "dod_not_run"))
    expect.contains(actual.text, "was not found")
