"""Tests of premortem."""

def test_answers_are_merged_anonymously():
    given.lanes(alpha = by_label(answering = "The disk fills.", merging = "1. Disk. 2. Keys."), beta = "The keys expire.")
    actual = run("premortem", task = "Move to S3")
    expect.equal((actual.outcome, actual.result["merged"]), (None, "1. Disk. 2. Keys."))
    expect.contains(actual.calls[2].prompt, "```\nMove to S3\n```", "## Answer B\n\n```\nThe keys expire.\n```")
    expect.lacks(actual.calls[2].prompt, "alpha", "beta")
    expect.contains(actual.text, "## Merged by alpha", "## beta\n\nThe keys expire.")

def test_merge_skips_unavailable_lane():
    given.lanes(a = outage("limit"), b = by_label(answering = "Disk.", merging = "Both."), c = "Keys.")
    actual = run("premortem", task = "Move to S3")
    expect.equal((actual.outcome, actual.result["judge"]["lane"]), (None, "b"))

def test_empty_answers_are_not_counted():
    given.lanes(a = " ", b = outage())
    actual = run("premortem", task = "Move to S3")
    expect.equal((actual.outcome, len(actual.calls)), ("inconclusive", 2))

def test_single_lane_skips_merge():
    given.lane("claude", "The disk fills.", cost = "limited", host = True)
    actual = run("premortem", task = "Move to S3")
    expect.equal((actual.outcome, len(actual.calls)), (None, 1))
    expect.contains(actual.text, "The disk fills.", "not independent")
