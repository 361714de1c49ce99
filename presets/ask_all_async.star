"""Start ask_all in the background, and return its id for job_result."""

load("@presets//ask_all.star", report = "render")

meta(detach = True)

def main(
        task = param.string("The question", min = 1),
        synthesize = param.bool("Have a lane compare the answers", default = False),
        include_paid = param.bool("Ask every lane, metered ones too", default = None),
        timeout_s = param.float("Seconds per lane", default = 600, min = 0)):
    return call("@presets//ask_all", task = task, synthesize = synthesize, include_paid = include_paid, timeout_s = timeout_s)

def render(result):
    return report(result)
