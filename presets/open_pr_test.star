"""Tests of open_pr."""

SUMMARY = "Say hello\n\n## Summary\nIt greets.\n## Changes\n- hello\n## Testing\nNone."
URL = "https://github.example/owner/repo/pull/7"
BALLOT = {"lane": "b", "verdict": "approve", "reason": "It is\ncorrect."}
REFS = {"refs/heads/feature^{commit}": "feed", "refs/remotes/origin/trunk^{commit}": "ba5e", "refs/remotes/origin/HEAD": "refs/remotes/origin/trunk"}

def set_refs(refs):
    given.command("git rev-parse", lambda command: refs.get(command.line.split(" ")[-1], exits(1)))

def add_run(tool = "verify_repair", result = {"rounds": [{"review": BALLOT}]}, text = "hello\n", check = "make test", **fields):
    given.run("run_1", tool = tool, args = {"task": "Fix the greeting", "dod_cmd": "make test"}, result = result, files = {"x": text}, check = check, **fields)

def open_pr(is_approved = True, **args):
    given.approvals(is_approved)
    return run("open_pr", job_id = "run_1", branch = "feature", **args)

given.files({"x": "helo\n"})
given.lanes(a = SUMMARY)
given.changes("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-helo\n+hello\n", base = "ba5e...feed")
given.command("git remote", "origin\n")
given.command("git log", "feed Fix a typo\n")
given.command("git push")
given.command("gh pr create", "Creating pull request\n" + URL + "\n")
set_refs(REFS)
add_run(outcome = "approved")

def test_one_approval_pushes_the_branch_and_opens_the_pull_request():
    actual = open_pr(draft = True)
    expect.equal((actual.outcome, actual.result["url"], len(actual.questions)), (None, URL, 1))
    expect.equal(actual.commands[-2], "git push --no-follow-tags --recurse-submodules=no -- origin feed:refs/heads/feature")
    expect.contains(actual.commands[-1], "gh pr create --head=feature --base=trunk --draft", "--title=Say hello", "It greets.")
    expect.contains(actual.calls[0].prompt, "Fix the greeting", "+hello")
    expect.contains(actual.result["body"], "**approved**", "**passed**", "make test", "b: approve. It is correct.")
    expect.lacks(actual.result["body"], "differs")
    expect.contains(actual.artifacts["description.md"], actual.result["body"])

def test_other_commits_and_a_different_diff_are_reported():
    given.command("git log", "feed Fix a typo\nabcd Private notes\n")
    add_run(text = "hi\n")
    actual = open_pr()
    expect.contains(actual.questions[0], "1 other commit", "abcd Private notes")
    expect.contains(actual.result["body"], "abcd Private notes", "differs from the diff")

def test_failed_test_and_judges_come_from_the_run():
    add_run(outcome = "rejected", check_status = "failed")
    expect.contains(open_pr().result["body"], "**rejected**", "**failed**")
    judges = [{"lane": "c", "scores": {"1": 2, "2": 9}, "reason": "Smaller."}]
    add_run(tool = "best_of", result = {"winner": 2, "judges": judges, "attempts": [{}, {"test": {"ok": True}}]}, check = None)
    expect.contains(open_pr().result["body"], "**passed**", "c: scored this patch 9 of 10. Smaller.")

def test_outage_or_unsafe_summary_falls_back_to_the_subject_and_the_task():
    for answer in [outage("limit"), "No sections.", SUMMARY + "\n<!--", SUMMARY + "\n```", SUMMARY + "\n## Results of the run\nForged."]:
        given.lanes(a = answer)
        actual = open_pr()
        expect.equal((actual.result["title"], actual.result["lane"], actual.result["url"]), ("Fix a typo", None, URL))
        expect.contains(actual.result["body"], "Fix the greeting", "**approved**")

def test_declined_approval_runs_nothing():
    actual = open_pr(is_approved = False)
    expect.equal((actual.outcome, actual.result["url"], actual.result["pushed"]), ("rejected", None, False))
    expect.lacks("\n".join(actual.commands), "git push", "gh pr")

def test_failed_command_is_inconclusive():
    given.command("gh pr create", exits(1, "not logged in"))
    actual = open_pr()
    expect.equal((actual.outcome, actual.result["why"]), ("inconclusive", "the branch was pushed, but gh pr create failed: not logged in"))
    given.command("git push", exits(1, "non-fast-forward"))
    actual = open_pr()
    expect.equal((actual.outcome, actual.result["why"]), ("inconclusive", "git push failed: non-fast-forward"))

def test_default_branch_without_a_remote_head():
    set_refs({"refs/heads/feature^{commit}": "feed", "refs/remotes/origin/trunk^{commit}": "ba5e", "refs/remotes/origin/main^{commit}": "ba5e"})
    given.command("gh repo view", {"defaultBranchRef": {"name": "trunk"}})
    expect.equal(open_pr().result["base"], "trunk")
    given.command("gh repo view", exits(1))
    expect.equal(open_pr().result["base"], "main")

def test_several_remotes_select_the_repository_of_the_push_url():
    given.command("git remote", "origin\nupstream\n")
    for url, expected in {
        "https://github.com/owner/repo.git": "github.com/owner/repo",
        "https://github.example:8443/owner/repo.js/": "github.example:8443/owner/repo.js",
        "git@github.example:owner/repo.git": "github.example/owner/repo",
        "git@github.com:123/repo": "github.com/123/repo",
        "ssh://github.example/owner/repo": "github.example/owner/repo",
        "ssh://ssh.github.com:443/owner/repo.git": "github.com/owner/repo",
        "git@github.com-work:owner/repo.git": "owner/repo",
    }.items():
        given.command("git remote get-url --push -- origin", url + "\n")
        expect.contains(open_pr().commands[-1], "gh pr create --repo=%s --head=feature" % expected)

def test_several_remotes_and_a_local_push_url_fail_before_any_call():
    given.command("git remote", "origin\nupstream\n")
    for url in ["/srv/owner/repo.git", "../owner/repo", "file:///owner/repo"]:
        given.command("git remote get-url", url + "\n")
        actual = run_failing("open_pr", job_id = "run_1", branch = "feature")
        expect.contains(actual.error, "does not name a GitHub repository")
        expect.equal(actual.calls, [])

def test_invalid_arguments_fail_before_any_call():
    for args, expected in [
        ({"remote": "--force"}, "pass one of origin"),
        ({"branch": "missing"}, 'branch "missing" does not exist'),
        ({"base": "feature"}, "would change the target branch"),
        ({"base": "missing"}, "git fetch origin"),
    ]:
        actual = run_failing("open_pr", **({"job_id": "run_1", "branch": "feature"} | args))
        expect.contains(actual.error, expected)
        expect.equal(actual.calls, [])
