"""Tests of the gh_* tools."""

ISSUE = {"number": 7, "title": "It breaks", "author": {"id": "U1", "login": "ann"}, "labels": [{"name": "bug", "color": "f00"}]}
LISTS = ["gh_issue_list", "gh_pr_list", "gh_run_list", "gh_release_list"]
CALLS = [(name, {}) for name in LISTS] + [("gh_issue_view", {"number": 7}), ("gh_pr_view", {"number": 7})]

def test_lists_return_simplified_records():
    given.command("gh", json.encode([ISSUE]))
    for name in LISTS:
        actual = run(name, repo = "o/r", limit = 5)
        expect.contains(actual.commands[0], "gh %s list --repo=o/r --limit=5 " % name.split("_")[1])
        expect.equal(json.decode(actual.text), {
            "data": [{"number": 7, "title": "It breaks", "author": "ann", "labels": ["bug"]}],
            "meta": {"truncated": False, "returnedItems": 1},
        })

def test_label_is_passed_literally():
    given.command("gh", "[]")
    for label, sent in {"delete": "delete", "--web": "--web", "a, b": '"a, b"'}.items():
        expect.contains(run("gh_issue_list", label = label).commands[0], " --label=%s --json=" % sent)

def test_repo_on_other_host_is_rejected():
    expect.contains(run_failing("gh_pr_list", repo = "example.com/o/r").error, "is not OWNER/REPO")

def test_long_list_is_truncated_between_items():
    given.command("gh", json.encode([ISSUE | {"number": n} for n in range(200)]))
    actual = run("gh_issue_list", limit = 200)
    shown = json.decode(actual.text)
    expect.true(len(actual.text) < 8000 and shown["meta"]["truncated"] and shown["meta"]["limitReached"])
    expect.equal([issue["number"] for issue in shown["data"]], list(range(shown["meta"]["returnedItems"])))
    expect.equal(len(actual.result["data"]), 200)
    expect.equal(json.decode(actual.artifacts["whole.json"]), actual.result)

def test_long_thread_drops_whole_comments():
    given.command("gh", ISSUE | {"comments": [{"body": "x" * 3000}] * 5})
    for name in ["gh_issue_view", "gh_pr_view"]:
        shown = json.decode(run(name, number = 7).text)
        expect.equal((shown["data"]["comments"], shown["data"]["labels"]), ([{"body": "x" * 3000}] * 2, ["bug"]))
        expect.true(shown["meta"]["truncated"])

def test_command_failure_reports_gh_output():
    given.command("gh", exits(4, "To get started, run: gh auth login"))
    for name, arguments in CALLS:
        expect.contains(run_failing(name, **arguments).error, "gh exited with code 4", "gh auth login")

def test_invalid_json_is_an_error():
    given.command("gh", '[{"number": 7')
    for name, arguments in CALLS:
        expect.contains(run_failing(name, **arguments).error, "did not print the expected JSON")

def test_pull_request_reports_omitted_files():
    given.command("gh", ISSUE | {"changedFiles": 130, "files": [{"path": "a"}] * 100})
    expect.equal(run("gh_pr_view", number = 7).result["meta"], {"truncated": True, "omittedFiles": 30})

def test_review_supports_old_gh_version():
    given.lanes(a = {"findings": []})
    given.command("gh pr diff", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    given.command("gh pr diff --color=never --allow-escape-sequences", exits(1, "unknown flag: --allow-escape-sequences"))
    expect.equal(run("review_diff", pr = 7).result["verdict"], "ship")
