"""Tests of consensus."""

def list_shown_answers(call):
    return re.findall(r"## Answer (\w)\n\n```\n(\w+)", call.prompt)

def new_voter(answer, preference = ["Canberra", "Sydney", "Perth"]):
    """Returns a lane that replies with answer, and ranks the other answers in the order of preference."""

    def respond(call):
        return {"ranking": [label for label, _ in sorted(list_shown_answers(call), key = lambda pair: preference.index(pair[1]))]}

    return by_label(answering = answer, ranking = respond, blending = "Canberra, inland.")

def test_ballots_exclude_own_answer_and_rotate_order():
    given.lanes(a = new_voter("Sydney"), b = new_voter("Perth"), c = new_voter("Canberra"))
    actual = run("consensus", task = "Capital of Australia?")
    expect.equal((actual.outcome, actual.result["winner"], actual.result["answer"]), (None, "c", "Canberra"))
    expect.equal([[text for _, text in list_shown_answers(call)] for call in actual.calls[3:]], [["Perth", "Canberra"], ["Canberra", "Sydney"], ["Sydney", "Perth"]])
    expect.contains(actual.text, "| c | 2.0 | 2 |", "| a | 1.5 | 1 |")
    expect.equal(run("consensus", task = "Capital?", synthesize = True).result["answer"], "Canberra, inland.")

def test_missing_ballot_does_not_favor_its_lane():
    given.lanes(a = by_label(answering = "Perth", ranking = outage()), b = new_voter("Sydney"), c = new_voter("Canberra", ["Perth", "Sydney"]))
    actual = run("consensus", task = "Capital?")
    expect.equal([a["score"] for a in actual.result["answers"]], [1.5, 1, 2])
    expect.equal(actual.result["winner"], "c")
    expect.contains(actual.text, "No ballot from a")

def test_invalid_ballots_select_no_winner():
    given.lanes(a = new_voter("Sydney"), b = by_label(answering = "Perth", ranking = {"ranking": ["A", "A"]}), c = "Canberra")
    actual = run("consensus", task = "Capital?", summary_only = True)
    expect.equal((actual.outcome, actual.result["answer"]), ("inconclusive", None))
    expect.contains(actual.text, "only 1 of 3 ballots", "## c\n\nCanberra")

def test_two_lanes_must_agree_and_may_include_host():
    for position, outcome in [(1, None), (2, "inconclusive")]:
        given.lane("claude", "Canberra", cost = "limited", host = True)
        given.lane("gpt", by_label(answering = "It is Canberra", comparing = {"A": 1, "B": position, "summary": ""}), cost = "limited")
        actual = run("consensus", task = "Capital?")
        expect.equal(actual.outcome, outcome)
        expect.contains(actual.text, "It is Canberra", "## claude")

def test_single_answer_is_shown_but_inconclusive():
    given.lanes(a = "Canberra", b = outage(), c = outage())
    actual = run("consensus", task = "Capital?")
    expect.equal(actual.outcome, "inconclusive")
    expect.contains(actual.text, "only one lane answered", "## a\n\nCanberra")

def test_named_file_must_be_in_context_files():
    given.lanes(a = None, b = None, c = None)
    given.files({"src/db.go": "package db\n"})
    actual = run("consensus", task = "Is ./src/db.go right, e.g. on node.js?")
    expect.equal((actual.result["status"], actual.result["files"], actual.calls), ("files_required_to_continue", ["src/db.go"], []))
    actual = run("consensus", task = "Is src/db.go right?", context_files = ["src/db.go"])
    expect.equal(len([call for call in actual.calls if "package db" in call.prompt]), 6)
    expect.equal(run("consensus", task = "Is src/db.go right?", allow_ungrounded = True).outcome, None)
    expect.contains(run("consensus", task = "Well?", context_files = ["src/db.go"], dry_run = True).text, "src/db.go (11 bytes) would be sent to a (a), b (b)")
    expect.contains(run_failing("consensus", task = "Well?", context_files = ["nowhere.go"]).error, "nowhere.go")

def test_result_names_winning_model_of_one_lane():
    given.lanes(a = new_voter(lambda call: {"x": "Sydney", "y": "Perth", "z": "Canberra"}[call.model]))
    actual = run("consensus", task = "Capital?", lanes = ["a:x", "a:y", "a:z"])
    expect.equal((actual.result["winner"], actual.result["model"]), ("a", "z"))
    expect.contains(actual.text, "**The answer of a:z**", "| a:z | 2.0 | 2 |", "| a:x | 1.5 | 1 |")

def test_file_name_matches_non_ascii_and_alternate_paths():
    given.lanes(a = None, b = None, c = None)
    given.files({"résumé.md": "Me\n", "src/db.go": "package db\n", "old/db.go": "package old\n"})
    expect.equal(run("consensus", task = "Is résumé.md right? 请看src/db.go吧").result["files"], ["src/db.go", "résumé.md"])
    expect.equal(run("consensus", task = "Is old/../src/db.go right?", context_files = ["src/db.go"]).outcome, None)
    expect.equal(run("consensus", task = "Is src/db.go right?", context_files = ["old/db.go"]).result["files"], ["src/db.go"])
