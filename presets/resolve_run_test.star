"""Tests of resolve_run."""

APPROVE = {"verdict": "approve", "reason": "Both are kept."}
REJECT = {"verdict": "reject", "reason": "One side is lost."}
EDITED = {"app.txt": "user\n"}
MERGED = {"app.txt": "user and patch\n"}

given.files({"app.txt": "original\n"})
given.lanes(a = reply(files = MERGED))
given.command("check", lambda command: exits(1, "syntax error") if "broken" in command.files["app.txt"] else exits(0))

def add_run(tool = "ask_build", dod_cmd = "check", files = {"app.txt": "patch\n"}, **fields):
    given.run("run_1", tool = tool, args = {"task": "Patch the app", "dod_cmd": dod_cmd}, files = files, builder = "a", **fields)

def add_conflicting_run(**fields):
    add_run(**fields)
    given.files(EDITED)

def resolve_run(**args):
    return run("resolve_run", job_id = "run_1", **args)

def test_resolution_is_tested_and_applied():
    add_conflicting_run()
    actual = resolve_run()
    expect.equal((actual.outcome, actual.result["applied"], actual.files, actual.commands), ("approved", True, MERGED, ["check"]))
    expect.contains(actual.calls[0].prompt, "Patch the app", "app.txt", "intent of both sides")

def test_lane_overrides_the_builder():
    given.lanes(b = reply(files = MERGED))
    add_conflicting_run()
    expect.equal([call.lane for call in resolve_run(lane = "b").calls], ["b"])

def test_remaining_markers_or_failed_gate_apply_nothing():
    add_conflicting_run()
    for answer, status in [("Resolved.", "unresolved"), (reply(files = {"app.txt": "broken\n"}), "dod_failed")]:
        given.lanes(a = answer)
        actual = resolve_run()
        expect.equal((actual.outcome, actual.result["status"], len(actual.calls), actual.files), ("rejected", status, 4, EDITED))

def test_without_a_gate_it_applies_and_reports_no_test():
    add_conflicting_run(dod_cmd = None)
    actual = resolve_run()
    expect.equal((actual.outcome, actual.files), (None, MERGED))
    expect.contains(actual.text, "Nothing was tested")

def test_dropped_side_needs_the_approval_of_another_family():
    add_conflicting_run()
    for text in ["patch\n", "user\n"]:
        for ballot, outcome in [(outage("limit"), "inconclusive"), (REJECT, "rejected")]:
            given.lanes(a = reply(files = {"app.txt": text, "other.txt": "other\n"}), b = ballot)
            actual = resolve_run()
            expect.equal((actual.outcome, actual.files), (outcome, EDITED))
            expect.contains(actual.result["why"], "may drop one side")
    given.lanes(a = reply(files = {"app.txt": "patch\n"}), b = APPROVE)
    expect.equal(resolve_run().files, {"app.txt": "patch\n"})

def test_edit_of_a_file_without_conflicts_needs_the_approval_of_another_family():
    add_conflicting_run()
    given.files({"notes.txt": "edited\n"})
    given.lanes(a = reply(files = MERGED | {"notes.txt": "original\n"}))
    actual = resolve_run()
    expect.equal((actual.outcome, actual.files), ("inconclusive", EDITED | {"notes.txt": "edited\n"}))
    expect.contains(actual.result["why"], "notes.txt: the file had no conflict, but was edited")

def test_reverted_file_of_the_patch_is_a_dropped_side():
    given.lanes(a = reply(files = MERGED | {"new.txt": None}))
    add_conflicting_run(files = {"app.txt": "patch\n", "new.txt": "new\n"})
    actual = resolve_run()
    expect.equal(actual.files, EDITED)
    expect.contains(actual.result["why"], "new.txt: only the user's version remains")

def test_conflict_without_markers_shows_the_patch():
    add_conflicting_run(files = {"app.txt": None, "new.txt": "new\n"}, dod_cmd = None)
    given.lanes(a = reply(files = {"app.txt": None}))
    actual = resolve_run()
    expect.contains(actual.calls[0].prompt, "without markers", "-original")
    expect.equal((actual.outcome, actual.files), ("inconclusive", EDITED))

def test_original_review_is_repeated():
    given.lanes(b = REJECT)
    add_conflicting_run(tool = "verify_repair")
    actual = resolve_run()
    expect.equal((actual.outcome, actual.files), ("rejected", EDITED))

def test_patch_without_conflicts_is_applied_with_no_call():
    add_run()
    actual = resolve_run()
    expect.equal((actual.outcome, actual.calls, actual.result["turns"], actual.files), ("approved", [], 0, {"app.txt": "patch\n"}))

def test_unusable_run_fails():
    for fields, expected in [
        ({"files": None}, "has no patch"),
        ({"outcome": "rejected", "dod_cmd": None}, "did not succeed"),
        ({"applied": True}, "already applied"),
    ]:
        add_run(**fields)
        expect.contains(run_failing("resolve_run", job_id = "run_1").error, expected)
