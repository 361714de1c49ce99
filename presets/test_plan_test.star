"""Tests of test_plan."""

def build_patch(path, lines = 1):
    return "--- /dev/null\n+++ b/%s\n@@ -0,0 +1,%d @@\n" % (path, lines) + "+a line of the new file\n" * lines

given.lanes(a = by_label({"merging": "The plan.", "": "Test zero."}), b = "Test overflow.")

def test_target_is_diff_then_task_then_checkout():
    given.changes(build_patch("local.py"))
    expect.contains(run("test_plan", diff = build_patch("given.py"), task = "Add").calls[0].prompt, "=== given.py", "```\nAdd\n```")
    expect.lacks(run("test_plan", task = "Add").calls[0].prompt, "local.py")
    actual = run("test_plan")
    expect.contains(actual.calls[1].prompt, "=== local.py")
    expect.equal(actual.result["merged"], "The plan.")

def test_empty_target_is_not_an_error():
    actual = run("test_plan")
    expect.equal((actual.outcome, actual.calls), (None, []))
    expect.contains(actual.text, "nothing to test")

def test_large_diff_is_split_and_every_part_is_required():
    large = build_patch("one.py", 3000) + build_patch("two.py", 3000)
    expect.equal([(call.lane, call.label) for call in run("test_plan", diff = large).calls], [("a", "Part 1"), ("b", "Part 2"), ("a", "merging")])
    given.lanes(a = by_label({"Part 2": outage(), "": "Test zero."}), b = "")
    expect.equal(run("test_plan", diff = large).outcome, "inconclusive")
