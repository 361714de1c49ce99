"""Have another family write tests from a specification, unable to see the implementation, and run them against it.

A test that fails rejects the implementation. One that does not compile is sent back for repair.
Without apply, the checkout is not changed: the result has the tests as a diff.
"""

load("@presets//lib/diffs.star", "format_patch", "format_patch_location", "get_changed_paths")
load("@presets//lib/format.star", "format_section", "join_paragraphs", "truncate_middle")
load("@presets//lib/prompts.star", "build_data_prompt")
load("@presets//lib/selection.star", "override_model")
load("@presets//lib/steering.star", "CONTINUE", "new_instruction_reader", "run_steered_build")
load("@presets//lib/test_results.star", "classify_test_result")
load("@presets//lib/tests.star", "TEST_PATH", "parse_command_param")

meta(writes = True)

WRITE = """Write tests for the specification below, in new files, placed and named so that the test command finds them.
The implementation (%s) has been removed from this folder on purpose. Do not look for it or write one: the tests need not run here.
Test through the public interface, with boundaries and failures, and assert only what the specification says."""

REPAIR = "Against the real implementation, your tests did not get as far as running. Mend that, and change nothing that they expect."

# Maps each final status to its outcome and reason. Only a test that ran can reject.
STATUSES = {
    "passed": ("approved", "the implementation passes the tests"),
    "failed": ("rejected", "a test fails, so either the implementation or the test departs from the specification"),
    "did_not_compile": ("inconclusive", "the tests do not compile against the implementation; pass its names and types in interface"),
    "did_not_run": ("inconclusive", "the test command could not start, or found no test"),
    "timed_out": ("inconclusive", "the test command timed out"),
    "unclear": ("inconclusive", "the test command failed without reporting a failed test; pass compile_cmd to detect compile errors"),
    "vacuous": ("inconclusive", "the test command also passes with no implementation, so it proves nothing"),
    "dod_not_run": ("inconclusive", "the test command could not produce a verdict"),
    "already_failing": ("inconclusive", "the test command fails before any test is added: fix that failure, or narrow the command"),
    "writer_failed": ("inconclusive", "the writer of the tests failed"),
    "no_tests": ("inconclusive", "no test was written"),
    "conflict": ("inconclusive", "the implementation passes the tests, but the apply failed"),
}

def main(
        task = param.string("The specification", min = 1),
        implementation = param.list("Files, directories or patterns to hide", min = 1),
        dod_cmd = param.command("The command that runs the tests", min = 1),
        interface = param.string("The names and types that tests may use", default = None),
        compile_cmd = param.command("A command that only compiles them", default = None),
        lane = param.lane("The test writer (default: the strongest of another family)", default = None),
        author_lane = param.lane("The implementation's author (default: the host)", default = None),
        max_repairs = param.int("Repairs of tests that do not compile", default = 2, min = 0),
        timeout_s = param.float("Seconds per build", default = 1800, min = 0),
        dod_timeout_s = param.float("Seconds for dod_cmd", default = 3600, min = 0),
        apply = param.bool("Apply the tests if they pass", default = False),
        model = param.string("Model of lane", default = None),
        effort = param.string("Reasoning effort", default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"])):
    if setting("disable_build"):  # before dod_cmd, which runs ahead of any build
        fail("builds are disabled by the setting disable_build")
    lane = override_model(lane, model)
    builders = pool([lane]) if lane else pool(mode = "code", host = True, min = 1)
    outsiders = panel(len(builders), exclude = [author_lane or None], among = builders, min = 0)
    full_tree = worktree()
    writer_tree = worktree(base = full_tree, hide = implementation)
    read_instructions, instructions = new_instruction_reader(), []
    result = {
        "lane": None,
        "independent": bool(outsiders),
        "repairs": 0,
        "test": None,
        "diff": None,
        "left_out": [],
        "error": None,
        "applied": False,
        "needs_force": False,
        "instructions": instructions,
    }

    def finish(status):
        return {"outcome": STATUSES[status][0], "status": status, "why": STATUSES[status][1]} | result

    check, compile = parse_command_param(dod_cmd), parse_command_param(compile_cmd)
    before = full_tree.verify(check, timeout_s = dod_timeout_s)
    result["test"] = before
    if before.status == "error" and classify_test_result(before) != "did_not_run":  # the tests may be meant to supply the command
        return finish("dod_not_run") | {"error": before.why}
    if classify_test_result(before) == "failed":
        return finish("already_failing")

    def build(prompt):
        return writer_tree.build(prompt, lane = outsiders or builders, effort = effort, timeout_s = timeout_s, label = "writing tests")

    def evaluate_tests():
        """Runs the new tests against the implementation. Returns a status, and a worktree whose only changes are those tests."""
        tree = worktree(base = full_tree)
        result["diff"], result["left_out"] = merge_new_tests(writer_tree, tree)
        if not result["diff"]:
            return "no_tests", tree

        # The files that compile_cmd writes must not be applied, so it runs in a copy.
        status, test = run_tests(worktree(base = tree) if compile and apply else tree, check, compile, dod_timeout_s)
        result.update(test = test, error = test.why if status == "dod_not_run" else None)

        # The baseline may have failed only because the tests were missing. If adding them did not change the failure, it has another cause.
        if status in ("failed", "unclear") and (before.code, classify_test_result(before)) == (test.code, classify_test_result(test)):
            return "already_failing", tree
        if status == "passed":
            control = worktree(base = full_tree, hide = implementation)
            status = "vacuous" if control.merge(result["diff"]) and control.verify(check, timeout_s = dod_timeout_s) else status
        return status, tree

    sections = [format_section("The specification", task), format_section("The interface", interface), format_section("The test command", dod_cmd)]
    prompt = build_data_prompt(WRITE % ", ".join(implementation), *sections)
    while True:
        built = run_steered_build(build, prompt, read_instructions, instructions)
        result.update(lane = built.lane, error = None if built else built.error.message)
        if not built:
            return finish("writer_failed")
        status, tree = evaluate_tests()
        needs_repair = status in ("did_not_compile", "did_not_run")
        prompt = build_data_prompt(REPAIR, format_section("The output", truncate_middle(result["test"].output))) if needs_repair else CONTINUE
        if read_instructions() != instructions:
            continue
        if not needs_repair or result["repairs"] == max_repairs:
            break
        result["repairs"] += 1

    if not apply or status != "passed":
        return finish(status) | {"needs_force": status == "failed"}
    apply_result = tree.apply()
    result.update(applied = apply_result.ok, needs_force = apply_result.needs_force, error = apply_result.why)
    return finish("conflict" if apply_result.why else status)

def merge_new_tests(writer_tree, tree):
    """Merges the new test files of writer_tree into tree. Returns their diff, and the paths of the other changes.

    Other changes are omitted, because a stub implementation or a weakened test would make any implementation pass.
    """
    written = writer_tree.diff()
    for file in written.files:
        if file.status == "added" and re.search(TEST_PATH, file.path):
            tree.merge(file.patch)  # fails if the implementation has a file at that path
    tests = tree.diff()
    return tests, sorted(get_changed_paths(written) - get_changed_paths(tests))

def run_tests(tree, check, compile, timeout_s):
    if not compile:
        test = tree.verify(check, timeout_s = timeout_s)
        return ("dod_not_run" if test.status == "error" else classify_test_result(test)), test
    compiled = tree.exec(compile, timeout_s = timeout_s)
    if not compiled:
        return "did_not_compile", compiled
    test = tree.exec(check, keep = False, timeout_s = timeout_s)  # it needs what compile_cmd wrote, which a gate leaves out
    return classify_test_result(test, compiles = True), test

def render(result):
    diff, test = result["diff"], result["test"]
    return join_paragraphs([
        "**%s**: %s." % (result["outcome"], result["why"]),
        result["error"],
        result["lane"] and not result["independent"] and "The writer, %s, is not known to be of a family other than the author's." % result["lane"],
        result["left_out"] and "These changes were omitted, because they are not new tests: " + ", ".join(result["left_out"]),
        diff and "%s wrote the tests. %s" % (result["lane"], format_patch_location(diff, result["applied"], result["needs_force"])),
        not test and result["status"] not in ("no_tests", "writer_failed") and format_section("The output", truncate_middle(test.output, 1000)),
        diff and fence(format_patch(diff), "diff"),
    ])
