"""Tests of continue_run."""

APPROVE = {"verdict": "approve", "reason": "Correct."}
REJECT = {"verdict": "reject", "reason": "Incomplete."}
BEFORE = {"web/app.txt": "original\n"}
PATCHED = {"web/app.txt": "patched\n"}
ADD_FILE = reply("Added.", files = {"web/new.txt": "new\n"})

given.files(BEFORE)
given.lanes(a = APPROVE, b = ADD_FILE)
given.command("check", lambda command: exits(1, "broken exists") if "web/broken" in command.files else exits(0))

def add_run(id = "run_1", tool = "ask_build", args = {}, **fields):
    given.run(id, tool = tool, args = {"task": "Patch the app", "dod_cmd": "check"} | args, files = PATCHED, builder = "b:large", **fields)

def continue_run(job_id = "run_1", **args):
    return run("continue_run", job_id = job_id, instruction = "Add a file", **args)

def list_paths(actual):
    return [file["path"] for file in actual.result["diff"]["files"]]

def test_builder_and_options_are_inherited_except_apply():
    add_run(args = {"apply": True, "mode": "direct", "effort": "high", "timeout_s": 77})
    actual = continue_run()
    call = actual.calls[0]
    expect.equal((call.lane, call.model, call.effort, call.timeout_s, len(actual.calls)), ("b", "large", "high", 77, 1))
    expect.equal((actual.outcome, actual.result["applied"], actual.files, actual.commands), ("approved", False, BEFORE, ["check"]))
    expect.equal(list_paths(actual), ["web/app.txt", "web/new.txt"])

def test_options_override_the_original():
    add_run(args = {"effort": "high"})
    actual = continue_run(model = "small", effort = "low", timeout_s = 5, apply = True)
    call = actual.calls[0]
    expect.equal((call.lane, call.model, call.effort, call.timeout_s), ("b", "small", "low", 5))
    expect.equal(actual.files, PATCHED | {"web/new.txt": "new\n"})

def test_gate_and_repair_limit_are_inherited():
    given.lanes(b = reply(files = {"web/broken": "x\n"}))
    add_run(args = {"max_fail_retries": 1})
    actual = continue_run(apply = True)
    expect.equal((actual.outcome, len(actual.calls), actual.files), ("rejected", 2, BEFORE))
    expect.contains(actual.calls[1].prompt, "broken exists")

def test_zone_is_inherited():
    given.lanes(b = reply(files = {"outside.txt": "x\n"}))
    add_run(args = {"zone": "web"})
    actual = continue_run(apply = True)
    expect.equal((actual.result["status"], actual.files), ("zone_violation", BEFORE))

def test_reviewer_sees_the_task_and_each_instruction():
    add_run(tool = "verify_repair", result = {"instructions": ["Use tabs"]})
    given.run("run_2", tool = "continue_run", args = {"instruction": "Rename it"}, parent = "run_1", files = PATCHED, builder = "b")
    actual = continue_run("run_2")
    expect.equal((actual.outcome, [call.lane for call in actual.calls]), ("approved", ["b", "a"]))
    expect.contains(actual.calls[1].prompt, "Patch the app\n\nUse tabs\n\nRename it\n\nAdd a file")
    expect.contains(actual.text, "**approve**. Correct.")

def test_requirements_survive_a_pruned_parent():
    add_run(tool = "verify_repair")
    given.run("run_2", tool = "continue_run", result = continue_run().result, files = PATCHED, builder = "b")
    actual = continue_run("run_2")
    expect.equal((actual.commands, [call.lane for call in actual.calls]), (["check"], ["b", "a"]))

def test_rejected_review_applies_nothing():
    given.lanes(a = REJECT)
    add_run(tool = "verify_repair", args = {"max_rounds": 2})
    actual = continue_run(apply = True)
    expect.equal((actual.outcome, len(actual.calls), actual.files), ("rejected", 4, BEFORE))

def test_missing_reviewer_fails_before_the_build():
    add_run(tool = "verify_repair")
    expect.equal(run_failing("continue_run", job_id = "run_1", instruction = "Add a file", lane = "a").calls, [])

def test_applied_patch_is_not_in_the_diff():
    add_run(tool = "verify_repair", applied = True)
    actual = continue_run()
    expect.equal(list_paths(actual), ["web/new.txt"])
    expect.contains(actual.calls[1].prompt, "was applied to the files before")

def test_user_script_supplies_its_last_check():
    add_run(tool = "my_script", args = {"dod_cmd": "ignored", "zone": 3}, check = "check --all")
    expect.equal(continue_run().commands, ["check --all"])

def test_no_change_is_not_a_success():
    given.lanes(b = "It is done.")
    for dod_cmd in ["check", None]:
        add_run(args = {"dod_cmd": dod_cmd})
        actual = continue_run(apply = True)
        expect.equal((actual.outcome, actual.result["status"], actual.files), ("inconclusive", "unchanged", BEFORE))

def test_conflict_markers_are_repaired_or_rejected():
    add_run()
    given.files({"web/app.txt": "edited\n"})
    actual = continue_run(apply = True)
    expect.equal((actual.outcome, actual.result["unresolved"], actual.files), ("rejected", ["web/app.txt"], {"web/app.txt": "edited\n"}))
    expect.contains(actual.calls[0].prompt, "Add a file", "Resolve each conflict", "web/app.txt")
    given.lanes(b = [ADD_FILE, reply(files = {"web/app.txt": "edited and patched\n"})])
    expect.equal(continue_run().outcome, "approved")

def test_markers_in_the_patch_of_an_earlier_continuation_are_rejected():
    add_run()
    marked = {"web/app.txt": "<<<<<<< checkout\noriginal\n=======\npatched\n>>>>>>> patch\n"}
    given.run("run_2", tool = "continue_run", args = {"instruction": "Rename it"}, parent = "run_1", status = "cancelled", files = marked, builder = "b")
    expect.equal(continue_run("run_2").result["status"], "unresolved")

def test_steering_starts_another_turn():
    add_run()
    given.inbox()
    given.inbox("Use tabs")
    expect.contains(continue_run().calls[1].prompt, "Use tabs")
