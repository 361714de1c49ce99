"""Give several lanes or models one task, and show their answers as options. A judge_lane recommends one."""

load("@presets//lib/format.star", "format_section")
load("@presets//lib/gather.star", "format_gather_report", "gather_answers", "new_job")
load("@presets//lib/selection.star", "select_lanes")

CHOOSE = """Each option below is an attempt at the task. Compare them, first on being right and then on being simple.
Recommend one by its number, or say exactly what to take from which, and give your reasons."""

def main(
        task = param.string("What to ask", min = 1),
        lanes = param.list("Each a lane, or lane:model (default: up to four)", items = "lane", default = []),
        judge_lane = param.lane("The judge", default = None),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    jobs = [new_job(lane, task, "Option %d" % (i + 1)) for i, lane in enumerate(select_lanes(lanes))]
    return gather_answers(jobs, judge_lane, CHOOSE, format_section("The task", task), timeout_s)

def render(result):
    return format_gather_report(result)
