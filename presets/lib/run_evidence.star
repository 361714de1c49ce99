"""Formats the outcome, the test result and the reviews that are stored with a run. It calls no model."""

load("format.star", "join_paragraphs", "truncate_line")
load("stored_run.star", "format_command", "get_result_field")

HEADING = "Results of the run"
MAX_REVIEWS = 12
TEST_RESULTS = {"passed": "passed", "failed": "failed", "error": "could not be run"}

def format_evidence(run, dod_cmd):
    """Returns a Markdown section. Stored text is in code blocks, where it cannot mention a user, close an issue or forge a result."""
    why, reviews = get_result_field(run, "why"), list_reviews(run)
    outcome = (run.outcome or "no verdict") if run.status == "done" else "not finished (%s)" % run.status
    return join_paragraphs([
        "## " + HEADING,
        "Outcome of `%s` (`%s`): **%s**" % (run.id, run.tool, outcome),
        fence(truncate_line(why, 1000)) if type(why) == "string" else "",
        format_test(run, dod_cmd),
        "Reviews by models, oldest first:\n\n" + fence("\n".join(reviews[-MAX_REVIEWS:])) if reviews else "No review is recorded.",
    ])

def format_test(run, dod_cmd):
    if run.checks:
        check = run.checks[-1]
        return "The test command **%s**:\n\n%s" % (TEST_RESULTS[check.status], fence(format_command(check.command)))
    if not dod_cmd:
        return "Nothing was tested."
    test = find_test(run)
    result = "has no recorded result" if not test else "passed" if test["ok"] else "failed"
    return "The test command **%s**:\n\n%s" % (result, fence(dod_cmd))

def find_test(run):
    """Returns the test of the run's patch from the result of a building preset, or None."""
    rounds, winner = get_result_field(run, "rounds"), get_result_field(run, "winner")
    if run.tool == "verify_repair" and rounds:
        return rounds[-1].get("test")
    if run.tool == "best_of" and winner:
        return run.result["attempts"][winner - 1].get("test")
    return get_result_field(run, "test")

def list_reviews(run):
    """Returns one line for each reviewer or judge: its lane, its verdict and its reason."""
    if run.tool == "best_of" and run.result:
        return [format_review(judge, format_score(judge, run.result["winner"])) for judge in run.result["judges"]]
    return [format_review(ballot, ballot["verdict"] or "no verdict") for ballot in find_ballots(run.result)]

def format_score(judge, winner):
    score = judge["scores"].get(str(winner))
    return "no score for this patch" if score == None else "scored this patch %s of 10" % score

def format_review(ballot, verdict):
    return truncate_line("%s: %s. %s" % (ballot["lane"], verdict, ballot.get("reason") or ""), 1000)

def find_ballots(value):
    """Returns each dict with a lane and a verdict, at any depth of the JSON data value."""
    if type(value) == "dict" and "lane" in value and "verdict" in value:
        return [value]
    children = value.values() if type(value) == "dict" else value if type(value) == "list" else []
    return [ballot for child in children for ballot in find_ballots(child)]
