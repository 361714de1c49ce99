"""Ask the lane that suits a kind of question best, by cost, health, strength and your ratings, and the next if it fails."""

load("@presets//lib/selection.star", "list_available_lanes")
load("@presets//lib/trace.star", "format_trace", "list_attempts")

def main(
        task = param.string("The question", min = 1),
        mode = param.string("The kind of question", default = "cheap", choices = ["cheap", "fast", "deep", "code", "review", "security"]),
        timeout_s = param.float("Seconds per lane", default = 600, min = 0)):
    lanes = list_available_lanes(mode)
    reply = ask(task, lane = lanes, timeout_s = timeout_s)
    return {"answer": reply.text, "lane": reply.lane, "mode": mode, "trace": list_attempts(reply, lanes)}

def render(result):
    rating = 'To improve routing, rate the answer from 1 to 5: rate_lane(lane="%s", mode="%s", score=…)' % (result["lane"], result["mode"])
    return "%s\n\n%s\n%s" % (result["answer"], format_trace(result["trace"]), rating)
