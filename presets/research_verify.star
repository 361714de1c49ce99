"""Distribute questions across lanes, and have another family check each answer."""

load("@presets//lib/answers.star", "new_answer")
load("@presets//lib/ballot.star", "format_ballot", "request_ballot")
load("@presets//lib/format.star", "collapse_whitespace", "format_section", "join_paragraphs")
load("@presets//lib/selection.star", "rotate", "select_lanes")

RESEARCH = "Answer the question below. Look it up where you can, name your sources, and say what you could not establish.\n\n"
CHECK = "Check the answer below for yourself, against sources where you can. Is it correct, and does it answer the question?"

def main(
        questions = param.list("The questions", min = 1),
        lanes = param.list("Lanes, in turn (default: up to four)", items = "lane", default = []),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    if not all([question.strip() for question in questions]):
        fail("one of the questions is blank")
    members = select_lanes(lanes)

    def research(i):
        rotated = rotate(members, i)
        reply = ask(RESEARCH + questions[i], lane = rotated, timeout_s = timeout_s, label = "researching")
        found = {"question": questions[i], "answer": new_answer(reply), "verification": None, "independent": False}
        if not reply:
            return found
        outsiders = panel(3, exclude = [reply], among = rotate(rotated, 1), min = 0) or panel(3, exclude = [reply], among = lanes, min = 0)
        sections = [format_section("The question", questions[i]), format_section("The answer", reply.text)]
        author_last = sorted(rotate(rotated, 1), key = lambda lane: lane.key == reply.lane)
        ballot = request_ballot(outsiders or author_last, CHECK, sections, timeout_s = timeout_s)
        return found | {"verification": ballot, "independent": bool(outsiders and reply.family)}

    results = parallel(research, range(len(questions)))
    verdicts = [r["verification"] and r["verification"]["verdict"] for r in results]
    if "reject" in verdicts:
        outcome = "rejected"
    elif None in verdicts:
        outcome = "inconclusive"
    else:
        outcome = "approved"
    return {"outcome": outcome, "verified": len([v for v in verdicts if v == "approve"]), "results": results}

def render(result):
    return join_paragraphs(["**%s**: %d of %d answers were verified." % (result["outcome"], result["verified"], len(result["results"]))] + [
        join_paragraphs([
            "## " + collapse_whitespace(r["question"]),
            ("%s answered:\n\n" % r["answer"]["lane"] if r["answer"]["ok"] else "There is no answer. ") + r["answer"]["output"],
            r["verification"] and format_ballot(r["verification"]) + ("" if r["independent"] else " This check is not independent."),
        ])
        for r in result["results"]
    ])
