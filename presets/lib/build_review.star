"""Has a lane of another family review a builder's work."""

load("ballot.star", "request_ballot")
load("diffs.star", "format_patch")
load("format.star", "format_section")
load("tests.star", "touched_tests")

def new_review(tree, dod_cmd, verifier_lane, cross_family):
    """Returns the review function for run_build_loop."""

    def review(task, rounds):
        reviewers = select_reviewers([tree], verifier_lane, cross_family, min = 0)
        if not reviewers:
            return None
        ballot = review_work(reviewers[0], task, tree, rounds, dod_cmd)
        builder_family = rounds[-1]["family"]
        rounds[-1]["independent"] = builder_family != None and ballot["family"] not in (None, builder_family)
        return ballot

    return review

def select_reviewers(authors, verifier_lane, cross_family, min):
    """Returns a list of at most one reviewer for the work of authors. Fails if it has fewer than min."""
    if verifier_lane and not cross_family:
        return pool([verifier_lane])
    return panel(1, exclude = authors, among = verifier_lane or None, min = min)

def list_changed_tests(diff, round):
    return round["changed_tests"] if round["test"] != None else touched_tests(diff, None)

def review_work(lane, task, tree, rounds, dod_cmd):
    diff, last = tree.diff(), rounds[-1]
    objections = ["Round %d: %s" % (i + 1, earlier["review"]["reason"]) for i, earlier in enumerate(rounds) if earlier["review"] and earlier["review"]["verdict"] == "reject"]
    return request_ballot(lane, "Review the work below. Does it do all that the task asks, correctly, and nothing harmful?", [
        format_section("The task", task),
        format_section("The work: a diff, already applied to the files in this folder", format_patch(diff)) or
        format_section("The work: an answer, with no file changed", last["answer"]),
        format_section("This test command passes", dod_cmd) or "Nothing was tested.",
        format_section("The builder changed or removed these tests. Reject it if that hides a failure", "\n".join(list_changed_tests(diff, last))),
        format_section("Git ignores these changed files, so they are no part of the work", "\n".join(last["test"].excluded)) if dod_cmd else "",
        format_section("Earlier versions were rejected for these reasons. Check that each is dealt with", "\n\n".join(objections)),
    ], cwd = tree)
