"""Have a lane do a task in a private worktree, and print the patch.

Only the patch goes to stdout, and only if the work is finished, so this is safe:

    cli-bridge build gpt "Add a --version flag" | git apply
"""

load("@presets//lib/build_task.star", "format_build_summary", "run_build_task")
load("@presets//lib/format.star", "quote_lines")
load("@presets//lib/repair.star", "build_task_prompt")

meta(writes = True, tool = False, raw = True)

def main(
        lane = param.lane("The builder: a lane, or lane:model"),
        task = param.string("The task", min = 1),
        architect = param.lane("A lane that writes a plan first", default = None),
        model = param.string("A model other than the lane's own", default = None),
        effort = param.string("Reasoning effort", default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"]),
        timeout = param.float("Timeout of each turn, in seconds", default = 1800, min = 0),
        take_over = param.bool("Fall back to another lane on a rate limit", default = True),
        zone = param.string("The only directory that the builder may change", default = None),
        dod_cmd = param.command("A command that must exit 0: a shell line, or a JSON array", default = None),
        apply = param.bool("Also apply the patch", default = False),
        dod_timeout_s = param.float("Seconds for dod_cmd", default = 3600, min = 0),
        timeout_s = param.float("Alias of timeout, which it overrides", default = None, min = 0)):
    result = run_build_task(
        task,
        build_task_prompt(task, zone = zone, dod_cmd = dod_cmd),
        lane = lane,
        model = model,
        effort = effort,
        timeout_s = timeout if timeout_s == None else timeout_s,
        take_over = take_over,
        architect = architect,
        zone = zone,
        dod_cmd = dod_cmd,
        dod_timeout_s = dod_timeout_s,
        apply = apply,
    )
    if result["answer"]:
        log(quote_lines(result["answer"]))
    log(format_build_summary(result))
    return result

def render(result):
    return result["diff"].patch if result["status"] in ("done", "built") else ""
