"""Tests of commit_msg."""

def build_patch(path, lines = 1):
    return "--- /dev/null\n+++ b/%s\n@@ -0,0 +1,%d @@\n" % (path, lines) + "+a line of the new file\n" * lines

def test_staged_changes_take_precedence():
    given.lanes(a = "```\nfeat(db): add an index\nLook-ups were slow.\n```")
    given.changes(build_patch("loose.py"))
    actual = run("commit_msg")
    expect.equal((actual.text, actual.result["staged"]), ("feat(db): add an index\n\nLook-ups were slow.\n", False))
    given.changes(build_patch("staged.py"), staged = True)
    prompt = run("commit_msg").calls[0].prompt
    expect.contains(prompt, "staged.py")
    expect.lacks(prompt, "loose.py")

def test_clean_checkout_fails():
    expect.contains(run_failing("commit_msg").error, "there are no changes to describe")

def test_invalid_message_is_retried_once():
    given.changes(build_patch("a.py"))
    given.lanes(a = ["fix: " + "x" * 68, "fix: shorten it"])
    actual = run("commit_msg")
    expect.equal(actual.text, "fix: shorten it\n")
    expect.contains(actual.calls[1].prompt, "longer than 72")
    given.lanes(a = "Sure! Here is your message.")
    expect.contains(run_failing("commit_msg").error, "a returned an invalid answer")

def test_error_text_is_not_a_commit_type():
    given.changes(build_patch("a.py"))
    given.lanes(a = ["error: I could not read the diff", "chore(db)!: drop it"])
    expect.equal(run("commit_msg").text, "chore(db)!: drop it\n")

def test_outage_falls_through():
    given.changes(build_patch("a.py"))
    given.lanes(a = outage("limit"), b = "docs: add a line")
    expect.equal(run("commit_msg").result["lane"], "b")
    expect.contains(run_failing("commit_msg", lane = "a").error, "(limit)")

def test_large_diff_is_summarized_in_parts():
    given.changes(build_patch("one.py", 3000) + build_patch("two.py", 3000))
    given.lane("claude", by_label(summarising = ["Adds one.", "Adds two."], writing = "feat: add both"), cost = "limited", host = True)
    actual = run("commit_msg")
    expect.contains(actual.calls[1].prompt, "two.py")
    expect.contains(actual.calls[2].prompt, "Adds one.\n\nAdds two.")
