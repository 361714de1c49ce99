"""Tests of batch_run."""

def test_results_keep_task_order():
    given.lanes(a = reply("slow", seconds = 9), b = reply("quick", seconds = 1))
    actual = run("batch_run", tasks = [{"task": "one", "lane": "a"}, {"task": "two", "lane": "b", "model": "small"}])
    expect.equal([(r["output"], r["latency_ms"], r["model"]) for r in actual.result["results"]], [("slow", 9000, None), ("quick", 1000, "small")])
    expect.equal((actual.outcome, actual.seconds), (None, 9))

def test_max_concurrency_limits_running_tasks():
    given.lanes(a = reply("Yes", seconds = 10))
    expect.equal(run("batch_run", tasks = [{"task": "Well?"}] * 5, max_concurrency = 2).seconds, 30)

def test_failed_task_does_not_affect_others():
    given.lanes(a = ["Yes", outage("timeout"), ""])
    actual = run("batch_run", tasks = [{"task": "Well?"}] * 3)
    expect.equal([r["kind"] for r in actual.result["results"]], ["ok", "timeout", "empty"])
    expect.equal(actual.outcome, "inconclusive")

def test_invalid_task_fails_before_any_call():
    given.lanes(a = "Yes")
    for task, expected_error in [({"task": "Hi", "lane": "z"}, 'unknown lane "z"'), ({"task": "Hi", "lnae": "a"}, '"lnae"'), ({}, 'task 1: "task" must be')]:
        actual = run_failing("batch_run", tasks = [{"task": "Hi"}, task])
        expect.contains(actual.error, expected_error)
        expect.equal(actual.calls, [])

def test_wrong_field_type_fails_before_any_call():
    given.lanes(a = "Yes")
    for name, value in [("timeout_s", "30"), ("timeout_s", -1), ("model", 5), ("model", "-x"), ("lane", "a:-x"), ("lane", ["a"]), ("cwd", 1)]:
        actual = run_failing("batch_run", tasks = [{"task": "Hi"}, {"task": "Hi", name: value}], max_concurrency = 1)
        expect.contains(actual.error, "task 1: ")
        expect.equal(actual.calls, [])
