"""Have a lane resolve the conflicts between a run's patch and the checkout, repeat the run's test and review, and apply the result.

A resolution that drops either side, or edits anything outside the conflicts, is applied only if a lane of another family accepts it.
"""

load("@presets//lib/ballot.star", "request_ballot")
load("@presets//lib/conflicts.star", "build_conflict_prompt", "list_dropped_changes", "read_conflicted_files")
load("@presets//lib/diffs.star", "format_patch")
load("@presets//lib/follow_up.star", "format_follow_up_report", "open_follow_up", "run_follow_up")
load("@presets//lib/format.star", "format_section", "join_paragraphs")
load("@presets//lib/repair.star", "build_task_prompt")
load("@presets//lib/stored_run.star", "get_result_field", "load_requirements")

meta(writes = True, tool = False)

QUESTION = """A patch conflicted with changes that the user had made since, and a builder resolved the conflicts. The resolution may have dropped one side.
Approve if it keeps the intent of both the user's changes and the patch. Reject if either is lost."""

def main(
        job_id = param.string("The run whose patch conflicts", min = 1),
        lane = param.lane("The resolver (default: the run's builder)", default = None)):
    run = load_run(job_id)
    if not run.diff:
        fail("%s has no patch to resolve (status: %s)" % (run.id, run.status))
    if run.applied:
        fail("the patch of %s is already applied, so there is nothing to resolve" % run.id)
    requirements = load_requirements(run)
    is_successful = run.status == "done" and run.outcome != "rejected" and get_result_field(run, "status") != "failed"
    if not is_successful and not requirements["dod_cmd"] and not requirements["reviewed"]:
        fail("%s did not succeed, and has no test command or review that could approve its patch; finish it with: cli-bridge runs continue %s INSTRUCTION" % (run.id, run.id))

    follow_up = open_follow_up(run)
    tree, merged = follow_up.tree, follow_up.merged
    conflicted_files = read_conflicted_files(tree, merged, follow_up.conflicts)

    def check_both_sides(task, turn):
        dropped = list_dropped_changes(tree, merged, follow_up.conflicts, conflicted_files)
        if not dropped:
            return None
        turn["resolution_review"] = review_resolution(follow_up, task, dropped)
        verdict = turn["resolution_review"] and turn["resolution_review"]["verdict"]
        if verdict == "approve":
            return None
        why = "the resolution may drop one side (%s)" % "; ".join(dropped)
        if not verdict:
            return "not_reviewed", why + ", and no lane of another family has accepted it: review it manually", None
        objection = format_section("A reviewer found that your resolution drops one side. Keep the intent of both", turn["resolution_review"]["reason"])
        return "review_failed", why + ", and a reviewer rejected it", objection

    prompt = None  # without a conflict, the merged patch only needs to be checked
    if follow_up.conflicts:
        request = join_paragraphs([
            build_conflict_prompt(follow_up.conflicts, run.diff, merged),
            "Change nothing else, unless the merged code needs it.",
            format_section("The task that the patch was written for", requirements["task"]),
        ])
        prompt = build_task_prompt(request, zone = requirements["zone"], dod_cmd = requirements["dod_cmd"])
    return run_follow_up(follow_up, requirements, prompt, check_both_sides, lane, model = None, apply = True)

def review_resolution(follow_up, task, dropped):
    """Returns the ballot of a lane whose family did not build, or None if there is no such lane."""
    tree = follow_up.tree
    lanes = panel(3, exclude = [tree], min = 0)
    if not lanes:
        return None
    return request_ballot(lanes, QUESTION, [
        format_section("The task that the patch was written for", task),
        format_section("What may have been dropped", "\n".join(dropped)),
        format_section("The original patch", format_patch(follow_up.run.diff)),
        format_section("The conflicts, as a diff from the user's files. The user's side comes first", format_patch(follow_up.merged)),
        format_section("The resolution, as a diff from the user's files, already applied in this directory", format_patch(tree.diff()) or "(no change)"),
    ], cwd = tree)

def render(result):
    return format_follow_up_report(result)
