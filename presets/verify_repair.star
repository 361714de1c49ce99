"""Build a change in a worktree, test it, and have another family review it.

The builder repairs failures. A failing test overrides review.
Returns a diff. Only apply changes the checkout.
"""

load("@presets//lib/ballot.star", "format_ballot")
load("@presets//lib/build_review.star", "list_changed_tests", "new_review", "select_reviewers")
load("@presets//lib/build_task.star", "conclude_loop")
load("@presets//lib/diffs.star", "format_patch", "format_patch_location")
load("@presets//lib/format.star", "format_section", "join_paragraphs")
load("@presets//lib/gate.star", "format_check", "new_gate")
load("@presets//lib/repair.star", "build_task_prompt", "run_build_loop")
load("@presets//lib/selection.star", "override_model")

meta(writes = True)

def main(
        task = param.string("The task", min = 1),
        dod_cmd = param.command("Test command: shell line or JSON argv", default = None),
        builder_lane = param.lane("Builder (default: the strongest)", default = None),
        verifier_lane = param.lane("Reviewer (default: another family)", default = None),
        cross_family = param.bool("Reject a same-family reviewer", default = True),
        max_rounds = param.int("Maximum build count", default = 3, min = 1),
        dod_timeout_s = param.float("Seconds for dod_cmd", default = 3600, min = 0),
        apply = param.bool("Apply an approved diff", default = False),
        model = param.string("Model of builder_lane", default = None),
        effort = param.string("Reasoning effort", default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"]),
        timeout_s = param.float("Seconds per build", default = 1800, min = 0)):
    builder_lane = override_model(builder_lane, model, "builder_lane")
    gate = new_gate(dod_cmd, dod_timeout_s, judges = verifier_lane or None)
    prompt = build_task_prompt(task, dod_cmd = dod_cmd)
    reserved = pool([verifier_lane])[0].family if verifier_lane and cross_family else ""
    builders = pool([builder_lane]) if builder_lane else [lane for lane in pool(mode = "code") if lane.family != reserved]
    builders = builders or pool(mode = "code")
    if builders:
        select_reviewers(builders[:1], verifier_lane, cross_family, min = 1)  # fail before the build if no reviewer is available

    tree = worktree()

    def build(prompt):
        return tree.build(prompt, lane = builders or None, effort = effort, timeout_s = timeout_s, label = "building")

    review = new_review(tree, dod_cmd, verifier_lane, cross_family)
    loop = run_build_loop(tree, task, prompt, build, gate, max_turns = max_rounds, review = review, unit = "round")
    return conclude_loop(tree, loop, gate, apply) | {
        "tested": bool(gate),
        "rounds": loop.turns[:-1] if loop.status == "failed" else loop.turns,
        "changed_tests": list_changed_tests(loop.diff, loop.last),
    }

def render(result):
    diff, rounds = result["diff"], result["rounds"]
    last = rounds[-1] if rounds else {}
    return join_paragraphs([
        "**%s** after %d %s: %s." % (result["outcome"], len(rounds), "round" if len(rounds) == 1 else "rounds", result["why"]),
        "" if result["tested"] else "Nothing was tested, because no dod_cmd was given.",
        "The review is not known to be independent: its family and the builder's are the same, or unknown." if last.get("independent") == False else "",
        format_patch_location(diff, result["applied"], result["needs_force"]),
        "\n".join([format_round(number + 1, turn) for number, turn in enumerate(rounds)]),
        last and format_check(last, result["baseline"]) or format_section("Tests that were changed or removed", "\n".join(result["changed_tests"])),
        format_section("The builder's answer", last.get("answer")),
        fence(format_patch(diff), "diff") if diff else "",
    ])

def format_round(number, turn):
    status = turn["test"].status if turn["test"] != None else None
    line = "- Round %d: %s built%s." % (number, turn["builder"], {"passed": ", and the tests pass", "failed": ", and the tests fail"}.get(status, ""))
    return line + "\n  " + format_ballot(turn["review"]) if turn["review"] else line
