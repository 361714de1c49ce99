"""Have a plan criticised from several angles, each by another lane. A judge_lane makes one ranked list."""

load("@presets//lib/format.star", "format_section")
load("@presets//lib/gather.star", "format_gather_report", "gather_answers", "new_job")
load("@presets//lib/prompts.star", "build_data_prompt")
load("@presets//lib/selection.star", "rotate", "select_lanes")

CRITICISE = """Criticise the plan below from one angle only: %s. Check it against the files in this folder where they bear on it.
For each finding give a severity (high, medium or low), the place in the plan, the problem and a fix. If you find none, say so."""

MERGE = "Merge these critiques of a plan into one list, most severe first, with no repeats. Keep each finding's place, problem and fix."

def main(
        plan_file = param.string("Path of the plan", default = None),
        plan = param.string("Or the plan itself", default = None),
        angles = param.list("One critique for each", default = ["technical flaws", "gaps", "over-engineering", "sequencing"], min = 1),
        lanes = param.list("Critics, in turn (default: up to four)", items = "lane", default = []),
        judge_lane = param.lane("Merges the critiques", default = None),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    if bool(plan_file) == bool(plan):
        fail("pass exactly one of plan_file and plan")
    text = plan or fs.read(plan_file)
    if not text.strip():
        fail("%s is empty" % (plan_file or "the plan"))
    members, shown = select_lanes(lanes), format_section("The plan", text)
    jobs = [new_job(rotate(members, i), build_data_prompt(CRITICISE % angle, shown), angle) for i, angle in enumerate(angles)]
    return gather_answers(jobs, judge_lane, MERGE, shown, timeout_s, need_all = True)

def render(result):
    return format_gather_report(result)
