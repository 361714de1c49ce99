"""Tests of the options and the steering that all building presets share."""

APPROVE = {"verdict": "approve", "reason": "Correct."}
REJECT = {"verdict": "reject", "reason": "Incorrect."}
SCORES = {"reason": "Compared.", "candidate_1": 5, "candidate_2": 5}
BEFORE = {"app.txt": "app\n"}
WRITE = reply(files = {"new_test.txt": "new\n"})

# Maps each preset to the arguments that make lane "a" its builder.
LANE_ARGS = {
    "ask_build": {"lane": "a"},
    "ask_build_isolated": {"lane": "a"},
    "build": {"lane": "a"},
    "verify_repair": {"builder_lane": "a"},
    "best_of": {"lanes": ["a"], "n": 1},
    "oracle": {"lane": "a", "implementation": ["app.txt"]},
}

given.files(BEFORE)
given.command("check", lambda command: exits(0 if "app.txt" in command.files else 1))

def run_preset(tool, **args):
    return run(tool, task = "Add a file", dod_cmd = "check", **(LANE_ARGS[tool] | args))

def list_prompts(actual, build):
    return [call.prompt for call in actual.calls if call.build == build]

def queue_instruction(text, empty_read_count):
    """Makes inbox() return text after empty_read_count empty reads."""
    for _ in range(empty_read_count):
        given.inbox()
    given.inbox(text)

def write_prompt(call):
    """Appends the prompt to a file, so that a diff shows each instruction that its builder received."""
    path = call.lane + "_test.txt"
    return reply(files = {path: call.files.get(path, "") + call.prompt + "\n"}, seconds = {"a": 1, "b": 10}[call.lane])

def test_options_reach_the_builder():
    given.lanes(a = WRITE, b = APPROVE)
    for tool in LANE_ARGS:
        actual = run_preset(tool, model = "large", effort = "high", timeout_s = 77)
        call = actual.calls[0]
        expect.equal((tool, call.model, call.effort, call.timeout_s, actual.files), (tool, "large", "high", 77, BEFORE))

def test_apply_changes_the_checkout():
    for tool in LANE_ARGS:
        path = tool + "_test.txt"
        given.lanes(a = reply(files = {path: "new\n"}), b = APPROVE)
        actual = run_preset(tool, apply = True)
        expect.equal((tool, actual.outcome, actual.result["applied"], actual.files[path]), (tool, "approved", True, "new\n"))

def test_failing_patch_is_not_applied():
    given.lanes(a = WRITE, b = APPROVE)
    given.command("check", lambda command: exits(1, "FAIL") if "new_test.txt" in command.files else exits(0))
    for tool in LANE_ARGS:
        actual = run_preset(tool, apply = True)
        expect.equal((tool, actual.outcome, actual.files), (tool, "rejected", BEFORE))

def test_verify_repair_applies_nothing_without_approval():
    for ballot in [REJECT, outage("limit")]:
        given.lanes(a = WRITE, b = ballot)
        expect.equal(run_preset("verify_repair", apply = True).files, BEFORE)

def test_oracle_does_not_apply_compiler_output():
    given.lanes(a = WRITE)
    given.command("compile", exits(0, files = {"app.o": "object\n"}))
    expect.equal(run_preset("oracle", compile_cmd = "compile", apply = True).files, BEFORE | {"new_test.txt": "new\n"})

def test_build_keeps_timeout():
    given.lanes(a = WRITE)
    expect.equal(run_preset("build", timeout = 55).calls[0].timeout_s, 55)

def test_model_requires_one_lane():
    given.lanes(a = WRITE, b = APPROVE)
    for tool, args, expected in [
        ("ask_build", {}, "model requires lane;"),
        ("ask_build_isolated", {}, "model requires lane;"),
        ("verify_repair", {}, "model requires builder_lane;"),
        ("best_of", {}, "model requires lanes;"),
        ("best_of", {"lanes": ["a", "b"]}, "pass each lane as lane:model"),
        ("oracle", {"implementation": ["app.txt"]}, "model requires lane;"),
    ]:
        expect.contains(run_failing(tool, task = "Add a file", dod_cmd = "check", model = "large", **args).error, expected)

def test_interrupted_build_continues_outside_the_turn_limit():
    for tool, limit in {"ask_build": {"max_turns": 1}, "verify_repair": {"max_rounds": 1}, "best_of": {}, "oracle": {"max_repairs": 0}}.items():
        given.lanes(a = [outage("interrupted"), WRITE], b = APPROVE)
        queue_instruction("", 1)
        actual = run_preset(tool, **limit)
        expect.equal((tool, actual.outcome, actual.result["instructions"]), (tool, "approved", []))
        expect.equal(list_prompts(actual, build = True)[1:], ["Go on with the task, from the files as they are."])

def test_empty_instruction_alone_starts_no_turn():
    given.lanes(a = WRITE, b = APPROVE)
    queue_instruction("", 1)
    expect.equal(len(run_preset("verify_repair").calls), 2)

def test_instruction_during_review_is_built_and_reviewed():
    given.lanes(a = write_prompt, b = APPROVE)
    queue_instruction("Use tabs", 2)
    actual = run_preset("verify_repair", max_rounds = 1, apply = True)
    expect.equal((actual.outcome, [call.build for call in actual.calls]), ("approved", [True, False, True, False]))
    expect.contains(actual.calls[3].prompt, "Add a file\n\nUse tabs")
    expect.contains(actual.files["a_test.txt"], "Use tabs")

def test_steered_turn_leaves_the_repair_rounds():
    given.lanes(a = write_prompt, b = [REJECT, APPROVE])
    queue_instruction("Use tabs", 1)
    actual = run_preset("verify_repair", max_rounds = 2)
    expect.equal((actual.outcome, len(actual.result["rounds"])), ("approved", 3))

def test_instruction_after_the_last_rejection_starts_a_turn():
    given.lanes(a = write_prompt, b = [REJECT, APPROVE])
    queue_instruction("Use tabs", 2)
    actual = run_preset("verify_repair", max_rounds = 1)
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.calls[2].prompt, "Incorrect.", "Use tabs")

def test_instruction_during_oracle_tests_precedes_the_apply():
    given.lanes(a = write_prompt)
    queue_instruction("Use tabs", 2)
    actual = run_preset("oracle", apply = True)
    expect.equal((actual.outcome, actual.result["repairs"]), ("approved", 0))
    expect.contains(actual.files["a_test.txt"], "Use tabs")

def run_steered_best_of(empty_read_count):
    """Checks that both attempts and the last judge receive the instruction. Returns the number of judge calls."""
    given.lanes(a = write_prompt, b = write_prompt, c = SCORES)
    queue_instruction("Use tabs", empty_read_count)
    actual = run_preset("best_of", lanes = ["a", "b"], n = 2, apply = True)
    expect.equal([attempt["diff"]["patch"].count("Use tabs") for attempt in actual.result["attempts"]], [1, 1])
    expect.contains(actual.calls[-1].prompt, "Add a file\n\nUse tabs")
    expect.contains("".join(actual.files.values()), "Use tabs")
    return len(list_prompts(actual, build = False))

def test_finished_attempt_receives_a_later_instruction():
    expect.equal(run_steered_best_of(5), 1)

def test_instruction_during_judging_repeats_the_judging():
    expect.equal(run_steered_best_of(8), 2)

def test_interrupted_agent_receives_the_instruction():
    given.lanes(a = [outage("interrupted", seconds = 2), reply("Done.", files = {"new.txt": "new\n"}, seconds = 3)])
    queue_instruction("Use tabs", 2)
    actual = run("spawn_agent", prompt = "Add a file", adapter = "a")
    expect.equal((actual.result["status"], actual.result["duration_ms"], len(actual.calls)), ("success", 5000, 2))
    expect.contains(actual.calls[1].prompt, "Use tabs")

def test_finished_agent_receives_a_later_instruction():
    given.lanes(a = write_prompt, b = write_prompt)
    queue_instruction("Use tabs", 4)
    actual = run("spawn_agents_parallel", agents = [{"prompt": "First", "adapter": "a"}, {"prompt": "Second", "adapter": "b"}])
    expect.equal([actual.files[path].count("Use tabs") for path in ("a_test.txt", "b_test.txt")], [1, 1])
