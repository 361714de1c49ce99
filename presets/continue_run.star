"""Give the builder of a finished run a further instruction, with that run's test command, zone and review.

The diff includes the run's patch, unless that is already applied.
"""

load("@presets//lib/conflicts.star", "build_conflict_prompt")
load("@presets//lib/follow_up.star", "format_follow_up_report", "open_follow_up", "run_follow_up")
load("@presets//lib/format.star", "join_paragraphs")
load("@presets//lib/repair.star", "build_task_prompt")
load("@presets//lib/stored_run.star", "add_continuation", "load_requirements")

meta(writes = True, tool = False)

CONTINUE = "The files contain the work so far, and any changes that the user has made since. The user who set the task has a further instruction:"

def main(
        job_id = param.string("The run to continue", min = 1),
        instruction = param.string("What to do next", min = 1),
        apply = param.bool("Apply a successful result", default = False),
        lane = param.lane("Builder (default: the run's)", default = None),
        model = param.string("Model override", default = None),
        effort = param.string("Reasoning effort (default: the run's)", default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"]),
        timeout_s = param.float("Seconds per turn (default: the run's)", default = None, min = 0)):
    if not instruction.strip():
        fail("instruction is blank; pass the change that the builder should make")
    run = load_run(job_id)
    requirements = add_continuation(load_requirements(run), {"instruction": instruction, "effort": effort, "timeout_s": timeout_s})
    follow_up = open_follow_up(run)

    def check_changed(task, turn):
        if follow_up.tree.diff().patch == follow_up.merged.patch:
            return "unchanged", "the builder changed no file for this instruction", None
        return None

    request = join_paragraphs([CONTINUE, instruction, build_conflict_prompt(follow_up.conflicts, run.diff, follow_up.merged)])
    prompt = build_task_prompt(request, zone = requirements["zone"], dod_cmd = requirements["dod_cmd"])
    return run_follow_up(follow_up, requirements, prompt, check_changed, lane, model, apply)

def render(result):
    return format_follow_up_report(result)
