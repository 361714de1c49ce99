"""Tests of pr_describe."""

BODY = "## Summary\nIt greets.\n## Changes\n- hello\n## Testing\nNone."

given.command("git rev-parse", lambda command: exits(0 if command.line.endswith(" main^{commit}") else 1))
given.command("git log", "abc123 Say hello\n")
given.changes("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-helo\n+hello\n", base = "main...HEAD")

def test_falls_back_to_main_and_reads_commits_and_diff():
    given.lanes(a = "# Title: Say hello\n\n" + BODY)
    actual = run("pr_describe")
    expect.equal(actual.result, {"title": "Say hello", "body": BODY, "base": "main", "lane": "a"})
    expect.contains(actual.calls[0].prompt, "abc123 Say hello", "+hello")

def test_unknown_base_fails_and_empty_branch_does_not():
    expect.contains(run_failing("pr_describe", base = "trunk").error, "branch trunk does not exist")
    given.changes("", base = "main...HEAD")
    expect.contains(run("pr_describe").text, "no commit that changes anything since main")

def test_outage_or_invalid_answer_fails():
    given.lanes(a = outage("auth"))
    expect.contains(run_failing("pr_describe").error, "(auth)")
    given.lanes(a = "Say hello\n## Summary\nIt greets.")
    expect.contains(run_failing("pr_describe").error, "no section Changes or Testing")
