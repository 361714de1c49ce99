"""Time lanes on one prompt."""

meta(tool = False)

def main(
        prompt = param.string("The prompt", min = 1),
        lane = param.lane("The lane to measure", default = None),
        all = param.bool("Every lane of the pool", default = False),
        runs = param.int("Calls for each lane, one after another", default = 5, min = 1),
        model = param.string("Model override", default = None),
        timeout_s = param.float("Seconds for each call", default = None)):
    if bool(lane) == all:
        fail("pass exactly one of --lane and --all")

    def measure_lane(lane):
        replies = [ask(prompt, lane = lane, model = model, timeout_s = timeout_s) for _ in range(runs)]
        answered = [reply for reply in replies if reply]
        times = sorted([round(reply.seconds * 1000) for reply in answered])
        row = {"lane": lane.key, "runs": runs, "ok_rate": len(answered) / runs}
        for percent in (50, 95, 99):
            row["p%d_ms" % percent] = times[math.ceil(len(times) * percent / 100) - 1] if times else None
        row["mean_ms"] = round(sum(times) / len(times)) if times else None
        row["est_output_tokens"] = sum([reply.usage.output_tokens for reply in answered])
        row["error"] = ([reply.error.message for reply in replies if not reply] or [None])[-1]
        return row

    rows = parallel(measure_lane, pool(None if all else lane))
    return {"outcome": None if any([row["ok_rate"] for row in rows]) else "inconclusive", "lanes": rows}

def render(result):
    def format_row(row):
        if not row["ok_rate"]:
            return "- {lane}: no answer. {error}".format(**row)
        times = "p50 {p50_ms}, p95 {p95_ms}, p99 {p99_ms}, mean {mean_ms} ms; {est_output_tokens} tokens out".format(**row)
        return "- %s: %d%% answered; %s" % (row["lane"], round(100 * row["ok_rate"]), times)

    return "\n".join([format_row(row) for row in result["lanes"]]) or "No lane is available; run cli-bridge doctor for the reasons."
