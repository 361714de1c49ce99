"""Have several lanes list the tests that a diff or a feature needs, and merge them into one small plan."""

load("@presets//lib/format.star", "format_section")
load("@presets//lib/gather.star", "format_gather_report", "gather_answers", "new_job")
load("@presets//lib/prompts.star", "build_data_prompt")
load("@presets//lib/review/parts.star", "number_diff", "split_diff")
load("@presets//lib/review/target.star", "load_target")
load("@presets//lib/selection.star", "rotate", "select_lanes")

PLAN = """List the fewest tests that would catch what is likely to go wrong in the work below, most valuable first.
For each give the code that it exercises, its set-up and input, and the result to expect. Include boundaries and failures. Write no test code."""

MERGE = """Merge these lists of tests into one plan, grouped by area of the code, with the most valuable first in each.
Drop repeats, and any test that another makes needless."""

def main(
        task = param.string("A feature to test (default: the diff)", default = None),
        diff = param.string("A patch to test", default = None),
        base = param.string("A commit or range; untracked files count", default = "HEAD"),
        lanes = param.list("Lanes (default: up to four)", items = "lane", default = []),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    goal = format_section("What it should do", task)
    change = None if task and not diff and base == "HEAD" else load_target(base, diff or None).diff
    pieces = split_diff(change) if change else []
    if not pieces and not task:
        return {"outcome": None, "answers": []}
    members = select_lanes(lanes)
    prompts = [build_data_prompt(PLAN, goal, format_section("The diff", number_diff(piece).listing)) for piece in pieces] or [build_data_prompt(PLAN, goal)]
    if len(prompts) == 1:
        jobs = [new_job(lane, prompts[0]) for lane in members]
    else:
        jobs = [new_job(rotate(members, i), prompt, "Part %d" % (i + 1)) for i, prompt in enumerate(prompts)]
    return gather_answers(jobs, members, MERGE, goal, timeout_s, need_all = len(prompts) > 1, instructions = change or True)

def render(result):
    return format_gather_report(result) if result["answers"] else "There are no changes to text files, and no task, so there is nothing to test."
