"""Builds on the patch of a stored run, with that run's gate, zone and review."""

load("ballot.star", "format_ballot")
load("build_review.star", "new_review", "select_reviewers")
load("build_task.star", "finish_build", "format_build_report", "select_builders")
load("conflicts.star", "list_markers", "list_unresolved")
load("format.star", "format_section", "join_paragraphs")
load("gate.star", "new_gate")
load("repair.star", "run_build_loop")
load("stored_run.star", "FOLLOW_UP_TOOLS", "get_result_field")

PARTLY_APPLIED = "(The work on the earlier parts of this task was applied to the files before, so the diff may not show it.)"

def open_follow_up(run):
    """Returns a struct of run, a worktree that continues it, that worktree's diff (.merged), and its conflicts."""
    tree = worktree(base = run.id, markers = True)
    merged = tree.diff()
    markers = {file.path: list_markers(file) for file in run.diff.files} if run.diff else {}
    if run.tool not in FOLLOW_UP_TOOLS or get_result_field(run, "unresolved") == []:
        return struct(run = run, tree = tree, merged = merged, conflicts = tree.conflicts, expected_markers = markers)

    # The run's patch may contain the markers of conflicts that it did not resolve.
    conflicts = sorted(set(tree.conflicts + list_unresolved(merged, get_result_field(run, "unresolved") or [], {})))
    return struct(run = run, tree = tree, merged = merged, conflicts = conflicts, expected_markers = {})

def run_follow_up(follow_up, requirements, prompt, postcheck, lane, model, apply):
    """Runs the build loop in the worktree of follow_up, and returns the result of the preset.

    prompt and postcheck are as for run_build_loop. lane defaults to the builder of the stored run.
    """
    tree, dod_cmd, zone = follow_up.tree, requirements["dod_cmd"], requirements["zone"]
    verifier_lane, cross_family = requirements["verifier_lane"], requirements["cross_family"]
    gate = new_gate(dod_cmd, requirements["dod_timeout_s"], env = {"ZONE": zone or "."}, judges = verifier_lane or None)
    lane = lane or follow_up.run.builder
    if lane and verifier_lane and cross_family and not panel(1, exclude = [tree] + pool([lane], min = 0), among = verifier_lane, min = 0):
        verifier_lane = None  # the run's reviewer cannot review its own work, so another family does
    builders = select_builders(lane, model, requirements["take_over"])
    review = new_review(tree, dod_cmd, verifier_lane, cross_family) if requirements["reviewed"] else None
    if review and builders:
        select_reviewers([tree, builders[0]], verifier_lane, cross_family, min = 1)  # fail before the build if no reviewer is available

    def build(prompt):
        return tree.build(prompt, lane = builders, only_limits = bool(lane), effort = requirements["effort"], timeout_s = requirements["timeout_s"], label = "building")

    def list_marked_paths(diff):
        return list_unresolved(diff, follow_up.conflicts, follow_up.expected_markers) if follow_up.conflicts else []

    def check_markers(task, turn):
        paths = list_marked_paths(tree.diff())
        if not paths:
            return None
        return "unresolved", "conflict markers remain in " + ", ".join(paths), format_section("Conflict markers remain in these files. Resolve them, keeping the intent of both sides", "\n".join(paths))

    task = join_paragraphs([requirements["task"], requirements["partly_applied"] and PARTLY_APPLIED])
    max_turns = requirements["max_repairs"] + 1
    loop = run_build_loop(tree, task, prompt, build, gate, max_turns = max_turns, zone = zone, review = review, precheck = check_markers, postcheck = postcheck)
    return finish_build(tree, loop, gate, apply, zone) | {
        "turns": len(loop.turns) if prompt else len(loop.turns) - 1,
        "parent": follow_up.run.id,
        "tested": bool(gate),
        "conflicts": follow_up.conflicts,
        "unresolved": list_marked_paths(loop.diff),
        "reviews": [turn[key] for turn in loop.turns for key in ("resolution_review", "review") if turn.get(key)],
        "requirements": requirements,
    }

def format_follow_up_report(result):
    return format_build_report(result, [
        "" if result["tested"] else "Nothing was tested, because %s has no test command." % result["parent"],
        format_section("The patch of %s conflicted with the checkout in these files" % result["parent"], "\n".join(result["conflicts"])),
        "\n".join([format_ballot(ballot) for ballot in result["reviews"]]),
    ])
