"""ask_build in isolated mode: it returns a diff, and changes no file without apply."""

load("@presets//lib/build_task.star", "format_build_report", "run_build_task")
load("@presets//lib/repair.star", "build_task_prompt")

meta(writes = True)

def main(
        task = param.string("The task", min = 1),
        lane = param.lane("Builder", default = None),
        architect_lane = param.lane("Planner lane", default = None),
        model = param.string("Model override", default = None),
        effort = param.string("Reasoning effort", default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"]),
        timeout_s = param.float("Seconds per turn", default = 1800, min = 0),
        dod_cmd = param.command("Must exit 0", default = None),
        dod_timeout_s = param.float("Seconds for dod_cmd", default = 3600, min = 0),
        apply = param.bool("Also apply the diff", default = False)):
    return run_build_task(
        task,
        build_task_prompt(task, dod_cmd = dod_cmd),
        lane = lane,
        model = model,
        effort = effort,
        timeout_s = timeout_s,
        architect = architect_lane,
        dod_cmd = dod_cmd,
        dod_timeout_s = dod_timeout_s,
        apply = apply,
    )

def render(result):
    return format_build_report(result)
