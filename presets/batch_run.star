"""Ask many independent questions at once.

One task's failure does not affect the rest, and a resume asks only what is unanswered.
"""

meta(max_calls = 10000)

FIELDS = ["task", "lane", "model", "effort", "cwd", "timeout_s"]

def main(
        tasks = param.list("Each has a task, and may have lane, model, effort, cwd and timeout_s", items = "dict", min = 1),
        max_concurrency = param.int("Concurrent tasks", default = 6, min = 1)):
    for i, task in enumerate(tasks):
        validate_task(i, task)
    pool(list(set([task["lane"] for task in tasks if task.get("lane")])))  # resolve every lane name before the first call

    results = parallel(lambda i: run_task(i, tasks[i]), range(len(tasks)), limit = max_concurrency)
    failed = len([result for result in results if not result["ok"]])
    return {"outcome": "inconclusive" if failed else None, "answered": len(results) - failed, "failed": failed, "results": results}

def validate_task(i, task):
    unknown = [name for name in task if name not in FIELDS]
    if unknown:
        fail("task %d: unknown field %r; expected one of %s" % (i, unknown[0], ", ".join(FIELDS)))
    if type(task.get("task")) != "string" or not task["task"].strip():
        fail('task %d: "task" must be a non-empty string' % i)
    if task.get("effort") not in [None, "", "minimal", "low", "medium", "high", "xhigh", "max"]:
        fail("task %d: effort is %r, expected minimal, low, medium, high, xhigh or max" % (i, task["effort"]))
    for name in ["lane", "model", "cwd"]:
        if task.get(name) != None and type(task[name]) != "string":
            fail("task %d: %s is %r, expected a string" % (i, name, task[name]))
    model = task.get("model") or (task.get("lane") or "").partition(":")[2]
    if model.startswith("-"):
        fail("task %d: invalid model %r: a name that starts with - would be parsed as a flag" % (i, model))
    seconds = task.get("timeout_s") or 0
    if type(seconds) not in ("int", "float") or seconds < 0:
        fail("task %d: timeout_s is %r, expected a number of seconds" % (i, seconds))

def run_task(i, task):
    reply = ask(task["task"], **{name: task[name] for name in FIELDS[1:] if task.get(name)})
    return {
        "i": i,
        "task": task["task"],
        "lane": reply.lane,
        "ok": reply.ok,
        "output": reply.text if reply else reply.error.message,
        "cached": reply.replayed,
        "model": reply.model,
        "kind": "ok" if reply else reply.error.kind,
        "latency_ms": round(reply.seconds * 1000),
        "exit_code": reply.code,
    }

def render(result):
    parts = ["%d answered, %d failed." % (result["answered"], result["failed"])]
    for item in result["results"]:
        parts.append("## Task %d (%s, %s)\n\n%s" % (item["i"], item["lane"], item["kind"], item["output"]))
    return "\n\n".join(parts)
