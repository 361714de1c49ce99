"""Have a lane do a task in a private worktree, and return its diff.

Mode direct then applies it, atomically. With async, build_steer can redirect it.
"""

load("@presets//lib/build_task.star", "format_build_report", "run_build_task")
load("@presets//lib/format.star", "format_section")
load("@presets//lib/repair.star", "build_task_prompt")

meta(writes = True)

def main(
        task = param.string("The task", min = 1),
        lane = param.lane("Builder (default: the strongest)", default = None),
        mode = param.string(default = "isolated", choices = ["isolated", "direct"]),
        apply = param.bool("Also in isolated mode", default = False),
        model = param.string(default = None),
        effort = param.string(default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"]),
        timeout_s = param.float("Seconds per turn", default = 1800, min = 0),
        architect_lane = param.lane("Planner lane", default = None),
        take_over = param.bool("Fall back on a rate limit", default = True),
        target_dir = param.string("Where to build; may be new", default = None),
        zone = param.string("Writable directory", default = None),
        interface = param.string("API to conform to", default = None),
        dod = param.string("Definition of done", default = None),
        dod_cmd = param.command("Must exit 0; the lane retries", default = None),
        max_turns = param.int(default = 12, min = 1),
        max_fail_retries = param.int(default = 3, min = 0),
        dry_run = param.bool("Only show the prompt", default = False),
        scaffold_git = param.bool("No effect", default = None),
        confirm_dirty = param.bool("No effect", default = None),
        dod_timeout_s = param.float("Seconds for dod_cmd", default = 3600, min = 0)):
    prompt = build_task_prompt(task, zone, interface, dod, dod_cmd)
    result = run_build_task(
        task,
        prompt,
        lane = lane,
        model = model,
        effort = effort,
        timeout_s = timeout_s,
        take_over = take_over,
        architect = architect_lane,
        directory = target_dir,
        zone = zone or ("." if mode == "direct" else None),
        dod_cmd = dod_cmd,
        dod_timeout_s = dod_timeout_s,
        apply = apply or mode == "direct",
        max_turns = max_turns,
        max_fail_retries = max_fail_retries,
    )
    return {"brief": prompt} if dry_run else result

def render(result):
    return format_section("The prompt", result["brief"]) if "brief" in result else format_build_report(result)
