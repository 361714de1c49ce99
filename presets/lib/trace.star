"""Lists and formats the attempts of a call."""

def list_attempts(reply, lanes):
    """Returns the lane, cost, duration and status of each attempt in reply."""
    costs = {lane.key: lane.cost for lane in lanes}
    return [{"lane": a.lane, "cost": costs[a.lane], "ms": round(a.seconds * 1000), "kind": a.kind or "ok"} for a in reply.attempts]

def format_trace(trace):
    return "Trace: " + " → ".join(["%s (%s, %d ms, %s)" % (step["lane"], step["cost"], step["ms"], step["kind"]) for step in trace])
