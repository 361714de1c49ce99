"""Write a Conventional Commit message for the patch of a stored run. It never commits."""

load("@presets//lib/commit_message.star", "format_commit_message", "request_commit_message")
load("@presets//lib/format.star", "format_section")
load("@presets//lib/stored_run.star", "load_requirements")

meta(raw = True, tool = False)

def main(
        job_id = param.string("The run", min = 1),
        lane = param.lane("The writer (default: the cheapest)", default = None),
        timeout_s = param.float("Seconds per call", default = 40, min = 0)):
    run = load_run(job_id)
    if not run.diff:
        fail("%s has no patch to describe (status: %s)" % (run.id, run.status))
    return request_commit_message(run.diff, lane, timeout_s, format_section("The task that the change was written for", load_requirements(run)["task"]))

def render(result):
    return format_commit_message(result)
