"""Have several lanes assume that a plan has failed and say why, then merge that into one ranked list."""

load("@presets//lib/format.star", "format_section")
load("@presets//lib/gather.star", "format_gather_report", "gather_answers", "new_job")
load("@presets//lib/prompts.star", "build_data_prompt")
load("@presets//lib/selection.star", "select_lanes")

IMAGINE = """The plan below was carried out, and some months later it has plainly failed. Explain how.
List the likeliest ways, each with its cause, the first sign that would have shown it, and what would have prevented it.
Keep to what is particular to this plan, and leave out risks that every project has."""

MERGE = """Merge these accounts of how a plan could fail into one list, with no repeats, ordered by likelihood times impact.
Keep each one's cause, early sign and mitigation, and say when only one account raised it."""

def main(
        task = param.string("The plan", min = 1),
        lanes = param.list("Lanes (default: up to four)", items = "lane", default = []),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    members, plan = select_lanes(lanes), format_section("The plan", task)
    return gather_answers([new_job(lane, build_data_prompt(IMAGINE, plan)) for lane in members], members, MERGE, plan, timeout_s)

def render(result):
    return format_gather_report(result)
