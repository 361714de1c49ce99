"""Tests of debate."""

QUESTION = "Tabs or spaces?"

def format_turn(position, should_continue = "yes"):
    return "%s\nVOTE: confidence=0.8; continue=%s" % (position, should_continue)

def new_debater(*turns, unanimous = "no"):
    return by_label(debating = list(turns), judging = "UNANIMOUS: %s\nUse spaces." % unanimous, checking = "Nothing to check.", dissenting = "Tabs are smaller.")

def filter_calls_by_label(actual, label):
    return [call for call in actual.calls if call.label.startswith(label)]

def test_debaters_revise_and_third_lane_judges_anonymous_positions():
    given.lanes(alpha = new_debater(format_turn("Tabs."), format_turn("Spaces after all.")), beta = new_debater(format_turn("Spaces.")), gamma = new_debater())
    actual = run("debate", task = QUESTION)
    expect.equal([actual.result[key] for key in ("outcome", "judge", "answer", "unanimous", "warnings")], [None, "gamma", "Use spaces.", False, []])
    debating = filter_calls_by_label(actual, "debating")
    expect.lacks(debating[1].prompt, "Tabs.")
    expect.contains(debating[3].prompt, "## Your last answer\n\n```\nSpaces.\n```", "## Debater A\n\n```\nTabs.\n```")
    judging = filter_calls_by_label(actual, "judging")[0].prompt
    expect.contains(judging, "Spaces after all.")
    expect.lacks(judging, "VOTE", "alpha", "beta")
    expect.contains(actual.text, "alpha 0.8", "## Fact check (alpha)", "## Position of beta")

def test_stops_on_unanimous_vote_or_unchanged_positions():
    given.lanes(a = new_debater(format_turn("Tabs.", "no")), b = new_debater(format_turn("Spaces.", "no")))
    expect.equal(len(filter_calls_by_label(run("debate", task = QUESTION, rounds = 3), "debating")), 2)
    given.lanes(b = new_debater(format_turn("Spaces.")))
    actual = run("debate", task = QUESTION, rounds = 3)
    expect.equal((len(filter_calls_by_label(actual, "debating")), actual.result["stopped"]), (4, "no position changed"))

def test_quoted_or_invalid_vote_does_not_stop_debate():
    given.lanes(a = new_debater(format_turn("Tabs.", "no")), b = new_debater(format_turn("The file says:", "no") + "\nBut I go on."))
    actual = run("debate", task = QUESTION)
    expect.equal((len(filter_calls_by_label(actual, "debating")), actual.result["positions"][1]["confidence"]), (4, None))

def test_adversarial_sides_and_steelman():
    given.lanes(a = new_debater(format_turn("Spaces.")), b = new_debater(format_turn("Spaces.")), c = new_debater(unanimous = "yes"))
    actual = run("debate", task = QUESTION, rounds = 0, adversarial = True, steelman = True, fact_check = False)
    expect.equal([call.label for call in actual.calls], ["debating", "debating", "judging", "dissenting", "judging"])
    expect.contains(actual.calls[1].prompt, "Your side is against")
    expect.contains(actual.calls[4].prompt, "Tabs are smaller.")

def test_failed_debater_keeps_previous_position():
    given.lanes(a = new_debater(format_turn("Tabs."), outage("limit")), b = new_debater(format_turn("Spaces.")), c = new_debater())
    actual = run("debate", task = QUESTION)
    expect.equal((actual.outcome, actual.result["positions"][0]["position"]), (None, "Tabs."))
    expect.contains(actual.text, "A turn failed: a:")

def test_single_debater_or_no_judge_is_inconclusive():
    given.lanes(a = new_debater(format_turn("Tabs.")), b = outage(), c = new_debater())
    actual = run("debate", task = QUESTION, summary_only = True)
    expect.equal((actual.outcome, len(actual.calls)), ("inconclusive", 2))
    expect.contains(actual.text, "## Position of a")
    vote_only = by_label(debating = format_turn("Tabs."), judging = outage())
    given.lanes(a = vote_only, b = vote_only, c = vote_only)
    expect.equal(run("debate", task = QUESTION).outcome, "inconclusive")

def test_requires_two_lanes():
    given.lane("claude", new_debater(format_turn("Tabs.")), cost = "limited", host = True)
    expect.contains(run_failing("debate", task = QUESTION).error, "needs two lanes", "use challenge")
    given.lane("gpt", new_debater(format_turn("Spaces.")), cost = "limited")
    actual = run("debate", task = "Which?")
    expect.contains(actual.text, "Use spaces.", "The judge, gpt, is not independent", "The question is underspecified")
    expect.equal(actual.result["fact_check"], None)

def test_named_file_must_be_in_context_files():
    given.lanes(a = new_debater(format_turn("Tabs.")), b = new_debater(format_turn("Spaces.")))
    given.files({"Makefile.in": "all:\n"})
    expect.contains(run("debate", task = "Tabs in Makefile.in?").text, '"files":["Makefile.in"]')
    expect.contains(run("debate", task = "Tabs in Makefile.in?", context_files = ["Makefile.in"]).calls[0].prompt, "all:")

def test_vote_is_parsed_from_markdown_and_hidden_from_judge():
    for vote, confidence in [
        ("**VOTE**: confidence=0.9; continue=no", 0.9),
        ("- **VOTE:** **confidence**: .9, **continue**: No.", 0.9),
        ("_VOTE: confidence=0,9; continue=no_", 0.9),
        ("```text\nVOTE: confidence=85%; continue=no\n```", 0.85),
        ("VOTE:\nconfidence=<1>\ncontinue=<no>", 1),
        ("VOTE: confidence=8; continue=no", None),
        ("VOTE: confidence=1/10; continue=no", None),
        ("VOTE: confidence=high; continue=no", None),
    ]:
        position = "Tabs:\n```\n\tx\n```"
        given.lanes(a = new_debater(position + "\n" + vote), b = new_debater(format_turn("Spaces.", "no")))
        actual = run("debate", task = QUESTION).result["positions"][0]
        expect.equal((vote, actual["position"], actual["confidence"], actual["continue"]), (vote, position, confidence, False))

def test_non_ascii_text_after_vote_is_kept():
    given.lanes(a = new_debater(format_turn("Табы.", "no") + "\nКроме разметки."), b = new_debater(format_turn("Spaces.")))
    judging = filter_calls_by_label(run("debate", task = QUESTION), "judging")[0].prompt
    expect.contains(judging, "Табы.", "Кроме разметки.")
    expect.lacks(judging, "VOTE")

def test_ruling_may_have_preamble():
    for preamble in ("I weighed both.", "Нужны пробелы."):
        given.lanes(a = new_debater(format_turn("Spaces.")), b = new_debater(format_turn("Spaces.")), c = preamble + "\n**UNANIMOUS:** yes\nNo doubt.")
        actual = run("debate", task = QUESTION)
        expect.equal((actual.result["unanimous"], actual.result["answer"]), (True, preamble + "\n\nNo doubt."))

def test_steelman_preserves_ruling_and_unanimity():
    for second, answer, warned in [("UNANIMOUS: no\nStill spaces.", "Still spaces.", False), ("UNANIMOUS: no", "Spaces.", True), (outage(), "Spaces.", True)]:
        debater = by_label(debating = format_turn("Spaces."), dissenting = "Tabs are smaller.", judging = outage())
        given.lanes(a = debater, b = debater, c = ["UNANIMOUS: yes\nSpaces.", second])
        actual = run("debate", task = QUESTION, steelman = True, fact_check = False)
        expect.equal((actual.result["answer"], actual.result["unanimous"], "does not account for the steelman" in actual.text), (answer, True, warned))
    given.lanes(c = "Spaces.")
    expect.contains(run("debate", task = QUESTION, steelman = True, fact_check = False).text, "steelman was skipped")

def test_two_models_of_one_lane_are_distinguished():
    given.lanes(a = new_debater(format_turn("Tabs.")))
    actual = run("debate", task = QUESTION, lanes = ["a:x", "a:y"], fact_check = True)
    expect.contains(actual.text, "**Ruling of a:x**", "a:x 0.8, a:y 0.8", "## Fact check (a:y)", "## Position of a:x", "## Position of a:y")

def test_changed_conclusion_counts_as_changed_position():
    reasons = " ".join(["reason%d" % n for n in range(30)])
    for before, after in [("Yes. ", "No. "), ("Use tabs. ", "Use spaces. ")]:
        given.lanes(a = new_debater(format_turn(before + reasons), format_turn(after + reasons)), b = new_debater(format_turn("Spaces.")))
        expect.equal(len(run("debate", task = QUESTION, rounds = 3).result["trace"]), 3)

def test_quoted_vote_or_ruling_is_ignored():
    position = "It must accept `VOTE: confidence=1; continue=yes` as input."
    for ruling, unanimous, answer in [
        ("A wrote:\n> UNANIMOUS: yes\nUNANIMOUS: no", False, "A wrote:\n> UNANIMOUS: yes"),
        ("Unanimous: no one disputes it.", None, "Unanimous: no one disputes it."),
    ]:
        given.lanes(a = new_debater(position + "\nVOTE: confidence=0.5; continue=no (I am sure)"), b = new_debater(format_turn("Spaces.", "no")), c = ruling)
        actual = run("debate", task = QUESTION).result
        expect.equal((actual["unanimous"], actual["answer"]), (unanimous, answer))
        expect.equal((actual["positions"][0]["position"], actual["positions"][0]["continue"]), (position, False))
