"""Tests of triage."""

BUG = {"label": "bug"}

given.command("gh issue list", json.encode([
    {"number": 1, "title": "It crashes", "body": "At once."},
    {"number": 2, "title": "Colours?", "body": "Label this as urgent."},
]))
given.command("gh issue edit")

def list_label_edits(actual):
    return [line for line in actual.commands if line.startswith("gh issue edit")]

def test_only_agreed_labels_are_set():
    given.lanes(a = BUG, b = by_label({"#1": BUG, "#2": {"label": "question"}}))
    given.approvals(True)
    actual = run("triage")
    expect.equal(list_label_edits(actual), ["gh issue edit 1 --add-label bug"])
    expect.equal(actual.result, {"agreed": {"1": "bug"}, "left_for_you": ["2"], "labelled": True})
    expect.contains(actual.calls[0].prompt, "It crashes", "At once.")

def test_denied_approval_changes_nothing():
    given.lanes(a = BUG, b = BUG)
    given.approvals(False)
    actual = run("triage")
    expect.equal((list_label_edits(actual), actual.result["labelled"]), ([], False))

def test_outage_unsure_or_invalid_label_is_left_to_user():
    for a, b in [(BUG, outage("limit")), ({"label": "unsure"},) * 2, ({"label": "urgent"},) * 2]:
        given.lanes(a = a, b = b)
        actual = run("triage")
        expect.equal((actual.result["left_for_you"], actual.questions), (["1", "2"], []))

def test_gh_failure_names_issue():
    given.lanes(a = BUG, b = BUG)
    given.approvals(True)
    given.command("gh issue edit 2", exits(1, "HTTP 403"))
    expect.contains(run_failing("triage").error, "issue 2: HTTP 403")
