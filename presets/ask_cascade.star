"""Ask the cheapest lane, and the next if it fails.

With escalate, starts at the weakest lane, and an unsure lane may defer to a stronger one.
"""

load("@presets//lib/selection.star", "COSTS", "list_available_lanes")
load("@presets//lib/trace.star", "format_trace", "list_attempts")

ESCALATION_PROMPT = "\n\nIf you doubt that your answer is right and complete, end it with [ESCALATE], and a more capable model will take the question over."
MARKER_TOKEN = r"[*_`]*\\?\[ESCALATE\\?\][*_`.:]*"

# The marker is recognized alone in a code block, at either end of a line, or between sentences. The groups capture the text to keep: other
# code blocks, a quoted mention, or the punctuation that ends a sentence.
MARKER = r"(?m)^```\w*\n%s\n```$|(^```(?s:.*?)^```|`\[ESCALATE\]` \pL)|^[ \t-]*%s[ \t]*|[ \t]*%s[ \t\r]*$|([.?!]) +%s" % (MARKER_TOKEN, MARKER_TOKEN, MARKER_TOKEN, MARKER_TOKEN)

def main(
        task = param.string("The question", min = 1),
        escalate = param.bool("Let a lane defer to the next", default = False),
        timeout_s = param.float("Seconds per lane", default = 600, min = 0)):
    lanes = sorted(list_available_lanes("cheap"), key = lambda lane: (COSTS.index(lane.cost), lane.strength if escalate else 0))
    if not escalate:
        reply = ask(task, lane = lanes, timeout_s = timeout_s)
        return {"outcome": None, "answer": reply.text, "lane": reply.lane, "trace": list_attempts(reply, lanes)}

    trace, failures, escalated_result = [], [], None
    for lane in lanes:
        reply = ask(task if lane == lanes[-1] else task + ESCALATION_PROMPT, lane = lane, timeout_s = timeout_s)
        trace += list_attempts(reply, lanes)
        answer = re.sub(MARKER, r"\1\2", reply.text).strip() if reply else ""
        if answer and (answer == reply.text.strip() or lane == lanes[-1]):
            return {"outcome": None, "answer": answer, "lane": lane.key, "trace": trace}
        if reply:
            trace[-1]["kind"] = "escalated"
        if answer:
            escalated_result = {"outcome": "inconclusive", "answer": answer, "lane": lane.key, "trace": trace}
        else:
            failures.append("%s: escalated without an answer" % lane.key if reply else reply.error.message)
    if not escalated_result:
        fail("\n  ".join(["no lane answered"] + failures))
    return escalated_result

def render(result):
    warning = "**inconclusive**: %s escalated this answer, and no later lane answered.\n\n" % result["lane"] if result["outcome"] else ""
    return "%s%s\n\n%s" % (warning, result["answer"], format_trace(result["trace"]))
