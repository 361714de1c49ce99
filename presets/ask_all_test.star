"""Tests of ask_all and ask_all_async."""

load("@presets//lib/agreement.star", "estimate_agreement")

def list_called_lanes(actual):
    return [call.lane for call in actual.calls]

def test_sends_unmodified_task_to_each_free_lane():
    given.lanes(a = reply("Yes, it is.", seconds = 100), b = reply("Yes. Go ahead.", seconds = 70))
    actual = run("ask_all", task = "Is it safe?")
    expect.equal([call.prompt for call in actual.calls], ["Is it safe?"] * 2)
    expect.equal([(e["lane"], e["ok"], e["kind"], e["latency_ms"], e["output"]) for e in actual.result["lanes"]], [
        ("a", True, "ok", 100000, "Yes, it is."),
        ("b", True, "ok", 70000, "Yes. Go ahead."),
    ])
    expect.equal((actual.result["agreement"], actual.seconds), (1, 100))
    expect.contains(actual.text, "## b\n\nYes. Go ahead.")
    expect.lacks(run("ask_all", task = "Is it safe?", summary_only = True).text, "## b")

def test_agreement_detects_negation():
    for a, b in [
        ("This migration is safe to run.", "This migration is not safe to run."),
        ("It is safe.", "It is unsafe."),
        ("You can delete it.", "You can't delete it."),
        ("**Yes**, the lock is held here.", "No: the lock is held here."),
        ("The port is 8080.", "The port is 8081."),
        ("**Answer:** Yes", "**Answer:** No"),
        ("Safe to merge: yes, the lock is held.", "Safe to merge: no, the lock is held."),
        ("The answer is yes.", "The answer is **no**."),
        ("You should.", "You shouldn't."),
        ("Yes", "No it is not"),
        ("No-op: it does nothing.", "No, it deletes everything."),
        ("## Verdict\n\nIt is safe. The lock is held.", "## Verdict\n\nIt is not safe. The lock is held."),
        ("1. The port is 8080.", "1. The port is 8081."),
        ("Sure, why not?", "No."),
        ("# Is it safe?\nYes.", "# Is it safe?\nNo."),
        ("Here is my answer:\nYes.", "Here is my answer:\nNo."),
        ("The result is -5.", "The result is 5."),
    ]:
        expect.equal((a, estimate_agreement([a, b])), (a, 0))
    for a, b in [("It is not safe.", "It is unsafe."), ("Paris.", "paris"), ("No, never.", "No. It deadlocks."), ("Short answer: no.", "It is not.")]:
        expect.equal((a, estimate_agreement([a, b])), (a, 1))
    expect.equal(estimate_agreement(["Safe.", "Safe.", "Not safe."]), 0.33)
    expect.equal(estimate_agreement(["Safe."]), None)

def test_synthesize_uses_model_judged_agreement():
    compared = {"A": 1, "B": 1, "summary": "Both would ship it."}
    given.lanes(a = by_label({"comparing": compared, "": "Ship it."}), b = "Fine by me.")
    actual = run("ask_all", task = "Well?", synthesize = True)
    expect.equal([actual.result[key] for key in ("agreement", "agreement_by", "synthesis")], [1, "meaning", "Both would ship it."])
    expect.contains(actual.calls[2].prompt, "## Answer B\n\n```\nFine by me.\n```")

def test_invalid_synthesis_is_omitted_and_reported():
    given.lanes(a = "Safe.", b = "Not safe.")
    actual = run("ask_all", task = "Well?", synthesize = True)
    expect.equal((actual.result["synthesis"], actual.result["agreement"]), (None, 0))
    expect.contains(actual.text, "The synthesis call failed")

def test_outage_affects_only_its_lane():
    given.lanes(a = outage("limit"), b = "Paris")
    actual = run("ask_all", task = "Capital?")
    expect.equal((actual.outcome, actual.result["agreement"], actual.result["lanes"][0]["kind"]), (None, None, "limit"))
    given.lanes(b = outage("auth"))
    expect.equal(run("ask_all", task = "Capital?").outcome, "inconclusive")

def test_subscription_lanes_are_added_to_reach_two_families():
    given.lane("free")
    given.lane("twin", family = "free", cost = "limited")
    given.lane("other", cost = "limited")
    given.lane("spare", cost = "limited")
    given.lane("metered", cost = "paid")
    actual = run("ask_all", task = "Hi")
    expect.equal((list_called_lanes(actual), actual.result["skipped"]), (["free", "other"], ["twin", "spare", "metered"]))
    expect.equal(len(run("ask_all", task = "Hi", include_paid = True).calls), 5)
    given.setting("profile", "saver")
    expect.equal(list_called_lanes(run("ask_all", task = "Hi", include_paid = True)), ["free", "other"])

def test_host_is_used_only_without_other_lanes():
    given.lane("claude", cost = "limited", host = True)
    actual = run("ask_all", task = "Hi")
    expect.equal(list_called_lanes(actual), ["claude"])
    expect.contains(actual.text, "not independent")
    given.lane("gpt", cost = "limited")
    expect.equal(list_called_lanes(run("ask_all", task = "Hi")), ["gpt"])
    expect.equal(list_called_lanes(run("ask_all", task = "Hi", lanes = ["claude", "gpt"])), ["claude", "gpt"])

def test_error_explains_how_to_use_metered_lane():
    given.lane("metered", cost = "paid")
    expect.contains(run_failing("ask_all", task = "Hi").error, "metered: metered; select the lane by name, or pass include_paid")

def test_async_variant_returns_same_report():
    given.lanes(a = "Safe.", b = outage(), c = "")
    expect.equal(run("ask_all_async", task = "Well?").text, run("ask_all", task = "Well?").text)

def test_same_reply_to_different_topics_is_low_agreement():
    for a, b in [
        ("Bugs found: no. It is safe.", "Safe to merge: no. It deadlocks."),
        ("Небезопасно, будет гонка.\n\nSummary: lock", "Безопасно, гонки нет.\n\nSummary: lock"),
    ]:
        expect.equal((a, estimate_agreement([a, b]) < 0.5), (a, True))
