"""Put one question to several lanes. A judge_lane states where they agree, where not, and a conclusion."""

load("@presets//lib/format.star", "format_section")
load("@presets//lib/gather.star", "format_gather_report", "gather_answers", "new_job")
load("@presets//lib/selection.star", "select_lanes")

CONCLUDE = """Several advisers answered the question below. Under three headings, state what they agree on, what they disagree on,
and your conclusion. Weigh their reasons, not their number."""

def main(
        task = param.string("The question", default = None),
        question = param.string("Alias of task", default = None),
        lanes = param.list("Lanes (default: up to four)", items = "lane", default = []),
        judge_lane = param.lane("The judge", default = None),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    asked = set([text for text in (task, question) if text])
    if len(asked) != 1:
        fail("pass exactly one of task and question")
    question = asked.pop()
    return gather_answers([new_job(lane, question) for lane in select_lanes(lanes)], judge_lane, CONCLUDE, format_section("The question", question), timeout_s, instructions = "committed")

def render(result):
    return format_gather_report(result)
