"""Tests of verify_repair."""

APPROVE = {"verdict": "approve", "reason": "It adds."}
REJECT = {"verdict": "reject", "reason": "It multiplies."}
RIGHT = reply(files = {"add.py": "a + b\n"})
WRONG = reply(files = {"add.py": "a * b\n"})

given.files({"add.py": "a - b\n"})

def test_failed_test_triggers_repair():
    given.lanes(a = [WRONG, RIGHT], b = APPROVE)
    given.command("pytest", lambda command: exits(0) if "+" in command.files["add.py"] else exits(1, "6 != 5"))
    actual = run("verify_repair", task = "Make it add", dod_cmd = "pytest")
    expect.equal(actual.outcome, "approved")
    expect.equal([(call.lane, call.build) for call in actual.calls], [("a", True), ("a", True), ("b", False)])
    expect.contains(actual.calls[1].prompt, "6 != 5")
    expect.contains(actual.result["diff"]["patch"], "-a - b\n+a + b\n")
    expect.equal(actual.files, {"add.py": "a - b\n"})

def test_persistent_objection_rejects():
    given.lanes(a = WRONG, b = REJECT)
    actual = run("verify_repair", task = "Make it add", max_rounds = 2)
    expect.equal(actual.outcome, "rejected")
    expect.contains(actual.calls[2].prompt, "It multiplies.")

def test_builder_or_reviewer_outage_is_inconclusive():
    given.lanes(a = RIGHT, b = outage("limit"))
    expect.equal(run("verify_repair", task = "Make it add").outcome, "inconclusive")
    actual = run("verify_repair", task = "Make it add", builder_lane = "b")
    expect.equal(actual.outcome, "inconclusive")
    expect.contains(actual.text, "the builder failed")

def test_invalid_review_is_not_an_approval():
    given.lanes(a = RIGHT, b = "LGTM, approve")
    expect.equal(run("verify_repair", task = "Make it add").outcome, "inconclusive")

def test_host_reviews_build_of_other_lane():
    given.lane("claude", APPROVE, cost = "limited", host = True)
    given.lane("gpt", RIGHT, cost = "limited")
    actual = run("verify_repair", task = "Make it add")
    expect.equal((actual.outcome, [call.lane for call in actual.calls]), ("approved", ["gpt", "claude"]))

def test_missing_command_is_inconclusive_after_one_build():
    given.lanes(a = RIGHT, b = APPROVE)
    given.command("pytset", exits(127, "sh: 1: pytset: not found"))
    actual = run("verify_repair", task = "Make it add", dod_cmd = "pytset")
    expect.equal((actual.outcome, len(actual.calls)), ("inconclusive", 1))
    expect.contains(actual.text, "pytset was not found")

def test_builder_answer_is_shown():
    given.lanes(a = reply("It adds. I did not update the docs.", files = {"add.py": "a + b\n"}), b = APPROVE)
    actual = run("verify_repair", task = "Make it add")
    expect.contains(actual.calls[0].prompt, "Nobody can answer questions", "what you did not do")
    expect.contains(actual.text, "I did not update the docs.", "+a + b")

def test_later_reviewer_gets_earlier_objections():
    given.lanes(a = [WRONG, RIGHT], b = [REJECT, APPROVE])
    actual = run("verify_repair", task = "Make it add")
    expect.lacks(actual.calls[1].prompt, "Earlier versions")
    expect.contains(actual.calls[3].prompt, "Earlier versions", "Round 1: It multiplies.")

def test_empty_patch_is_not_reviewed():
    given.lanes(a = "It works already.", b = APPROVE)
    given.command("pytest")
    actual = run("verify_repair", task = "Make it add", dod_cmd = "pytest")
    expect.equal((actual.outcome, len(actual.calls)), ("inconclusive", 1))

def test_builder_family_cannot_accept_changed_tests():
    given.files({"test_add.py": "strict\n"})
    given.lane("a", APPROVE, build = reply(files = {"test_add.py": ""}))
    given.command("pytest", lambda command: exits(1 if command.files["test_add.py"] else 0))
    actual = run("verify_repair", task = "Make it add", dod_cmd = "pytest", verifier_lane = "a", cross_family = False)
    expect.equal((actual.outcome, actual.result["changed_tests"]), ("inconclusive", ["test_add.py (modified)"]))
