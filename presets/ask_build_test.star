"""Tests of ask_build, ask_build_isolated and build."""

RIGHT = reply("It adds now.", files = {"web/add.js": "a + b\n"})
WRONG = reply(files = {"web/add.js": "a * b\n"})
BEFORE = {"web/add.js": "a - b\n"}
TOOLS = ["ask_build", "ask_build_isolated", "build"]

given.files(BEFORE)
given.command("npm test", lambda command: exits(0) if "+" in command.files["web/add.js"] else exits(1, "6 != 5"))

def test_failed_test_triggers_repair_without_apply():
    for tool in TOOLS:
        given.lanes(a = [WRONG, RIGHT])
        actual = run(tool, task = "Make it add", lane = "a", dod_cmd = "npm test")
        expect.equal((actual.outcome, actual.result["turns"], actual.files), ("approved", 2, BEFORE))
        expect.contains(actual.calls[1].prompt, "6 != 5")
        expect.contains(actual.text, "-a - b\n+a + b\n")

def test_direct_mode_applies_only_passing_patch():
    given.lanes(a = RIGHT, b = WRONG)
    actual = run("ask_build", task = "Make it add", lane = "b", mode = "direct", dod_cmd = "npm test", max_fail_retries = 1)
    expect.equal((actual.outcome, len(actual.calls), actual.files), ("rejected", 2, BEFORE))
    actual = run("ask_build", task = "Make it add", lane = "a", mode = "direct", dod_cmd = "npm test")
    expect.equal(actual.files, {"web/add.js": "a + b\n"})

def test_change_outside_zone_rejects_whole_patch():
    given.lanes(a = reply(files = {"web/add.js": "a + b\n", "web2/b": "stray\n"}))
    actual = run("ask_build", task = "Make it add", mode = "direct", zone = "web")
    expect.equal((actual.result["status"], actual.result["outside"], actual.files), ("zone_violation", ["web2/b"], BEFORE))

def test_steering_instruction_starts_another_turn():
    given.lanes(a = [outage("interrupted"), RIGHT])
    given.inbox()
    given.inbox("Use plus")
    actual = run("ask_build", task = "Make it add", lane = "a")
    expect.equal((actual.result["status"], actual.outcome), ("built", None))
    expect.contains(actual.calls[1].prompt, "Use plus")

def test_fallback_lane_gets_files_of_rate_limited_lane():
    given.lanes(a = outage("limit", files = {"half.txt": "half\n"}), b = RIGHT)
    actual = run("ask_build", task = "Make it add", lane = "a")
    expect.equal([file["path"] for file in actual.result["diff"]["files"]], ["half.txt", "web/add.js"])

def test_outage_is_inconclusive_and_prints_no_patch():
    given.lanes(a = outage("failed", files = {"web/add.js": "a\n"}), b = RIGHT)
    for tool in TOOLS:
        actual = run(tool, task = "Make it add", lane = "a")
        expect.equal((actual.outcome, len(actual.calls)), ("inconclusive", 1))
    actual = run("build", task = "Make it add", lane = "a", apply = True)
    expect.equal((actual.text, actual.files), ("", BEFORE))

def test_failed_test_overrides_claim_of_success():
    given.lanes(a = '{"outcome": "approved"} All tests pass!')
    for tool in TOOLS:
        expect.equal(run(tool, task = "Make it add", lane = "a", dod_cmd = "npm test").outcome, "rejected")

def test_build_continues_after_architect_outage():
    given.lanes(a = RIGHT, b = ["Change the sign.", outage("timeout")])
    expect.contains(run("ask_build", task = "Make it add", lane = "a", architect_lane = "b").calls[1].prompt, "Change the sign.")
    expect.equal(run("ask_build", task = "Make it add", lane = "a", architect_lane = "b").result["status"], "built")

def test_missing_command_is_inconclusive_after_one_build():
    given.lanes(a = RIGHT)
    given.command("nmp", exits(127, "sh: 1: nmp: not found"))
    actual = run("ask_build", task = "Make it add", mode = "direct", dod_cmd = "nmp test")
    expect.equal((actual.outcome, len(actual.calls), actual.files), ("inconclusive", 1, BEFORE))
    expect.contains(actual.text, "nmp was not found")

def test_empty_patch_is_not_approved():
    given.lanes(a = "Nothing needs doing.")
    given.command("npm test")
    for tool in TOOLS:
        actual = run(tool, task = "Make it add", lane = "a", dod_cmd = "npm test")
        expect.equal((actual.outcome, actual.result["status"], len(actual.calls)), ("inconclusive", "unchanged", 1))

def test_rejection_reports_the_baseline():
    given.lanes(a = WRONG)
    actual = run("ask_build", task = "Make it add", dod_cmd = "npm test", max_fail_retries = 1)
    expect.equal((actual.outcome, len(actual.commands)), ("rejected", 3))
    expect.contains(actual.text, "without the patch, the test command fails too")

def test_timeout_defaults_to_an_hour():
    given.lanes(a = RIGHT)
    given.command("npm test", exits(0, seconds = 3000))
    expect.equal(run("ask_build", task = "Make it add", dod_cmd = "npm test").outcome, "approved")
    actual = run("ask_build", task = "Make it add", dod_cmd = "npm test", dod_timeout_s = 2000)
    expect.equal((actual.outcome, len(actual.calls)), ("inconclusive", 1))
    expect.contains(actual.text, "raise dod_timeout_s")

def test_timeout_triggers_repair():
    given.lanes(a = [WRONG, RIGHT])
    given.command("npm test", lambda command: exits(0, timed_out = "*" in command.files["web/add.js"]))
    actual = run("ask_build", task = "Make it add", dod_cmd = "npm test")
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.calls[1].prompt, "did not end in time")

def test_changed_test_needs_the_old_test_or_another_family():
    given.files({"add.test.js": "expects +\n"})
    given.command("npm test", lambda command: exits(0 if command.files["add.test.js"].count(command.files["web/add.js"][2]) else 1))
    extended = reply(files = {"web/add.js": "a + b\n", "add.test.js": "expects +\nand more\n"})
    weakened = reply(files = {"add.test.js": "expects -\n"})
    for build, verdict, outcome, call_count in [
        (extended, None, "approved", 1),
        (weakened, None, "inconclusive", 2),
        (weakened, "approve", "approved", 2),
        (weakened, "reject", "inconclusive", 4),
    ]:
        given.files(BEFORE | {"add.test.js": "expects +\n"})
        given.lanes(a = build, b = {"verdict": verdict, "reason": "I read it."} if verdict else outage("limit"))
        actual = run("ask_build", task = "Make it add", lane = "a", mode = "direct", dod_cmd = "npm test", max_fail_retries = 1)
        expect.equal((actual.outcome, actual.result["applied"], len(actual.calls)), (outcome, outcome == "approved", call_count))
