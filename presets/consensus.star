"""Have several lanes answer blind, then rank each other's answers, and return the winner.

No lane ranks its own answer or sees the authors, and each gets a different order.
"""

load("@presets//lib/agreement.star", "judge_agreement")
load("@presets//lib/answers.star", "format_answers", "format_summary", "format_title", "get_independence_warning", "new_answer")
load("@presets//lib/context_files.star", "format_notice", "new_manifest", "read_context_files")
load("@presets//lib/format.star", "format_section", "join_paragraphs")
load("@presets//lib/prompts.star", "build_data_prompt", "format_labelled_sections", "get_label")
load("@presets//lib/selection.star", "rotate", "select_lanes")

RANK = "Rank all the answers below, best first. Being right counts most, then being complete. Length and confidence count for nothing."
BLEND = "Write the best answer to the question. Start from answer A, which won a vote, and take from the others only what improves it."
SINGLE_ANSWER = "only one lane answered, so there was no vote; add a lane (see cli-bridge doctor), or pass several lane:model values in lanes"

def main(
        task = param.string("The question", min = 1),
        context_files = param.list("Files to include in prompts", default = []),
        allow_ungrounded = param.bool("Run even if the question names a file that is not given", default = False),
        lanes = param.list("Voters (default: up to five)", items = "lane", default = []),
        synthesize = param.bool("Blend the other answers into the winner", default = False),
        summary_only = param.bool("Omit the other answers", default = False),
        dry_run = param.bool("Only estimate the calls, and list the lanes and files", default = False),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    context = read_context_files(task, context_files, allow_ungrounded)
    if context.error_result:
        return context.error_result
    members = select_lanes(lanes, min_count = 3, max_count = 5)
    question = join_paragraphs([format_section("The question", task), context.sections])

    phase("answering")
    prompt = build_data_prompt(task, context.sections) if context.sections else task
    entries = parallel(lambda lane: new_answer(ask(prompt, lane = lane, timeout_s = timeout_s, label = "answering")), members)
    voters = [lane for lane, e in zip(members, entries) if e["ok"]]
    answers = [e for e in entries if e["ok"]]
    texts = [e["output"] for e in answers]

    winner, ballots, why = None, [], (SINGLE_ANSWER if answers else "no lane answered")
    if len(answers) == 2:
        agreement, _ = judge_agreement(task, texts, voters, timeout_s)
        winner = 0 if agreement else None
        why = "two answers are too few for a vote, and " + {1: "they agree", 0: "they differ", None: "no lane could compare them"}[agreement]
    elif len(answers) > 2:
        phase("ranking")
        ballots = parallel(lambda i: request_ranking(voters[i], i, question, texts, timeout_s), range(len(voters)))
        winner, why = count_rankings(ballots, answers)

    answer, blend = (None if winner == None else texts[winner]), None
    if synthesize and answer:
        blend = new_answer(ask(build_data_prompt(BLEND, question, format_labelled_sections(rotate(texts, winner))), lane = voters, timeout_s = timeout_s, label = "blending"))
    if dry_run:
        return new_manifest(context, members)
    return {
        "outcome": None if answer else "inconclusive",
        "why": why,
        "answer": blend["output"] if blend and blend["ok"] else answer,
        "winner": answer and answers[winner]["lane"],
        "model": answer and answers[winner]["model"],
        "answers": entries,
        "ballots": ballots,
        "blend": blend,
        "summary_only": summary_only,
    }

def request_ranking(voter, own_index, question, texts, timeout_s):
    """Asks voter to rank every answer except its own. Across all ballots, each answer appears once in each position."""
    shown = rotate(list(range(len(texts))), own_index)[1:]
    labels = [get_label(position) for position in range(len(shown))]
    order = {"type": "array", "items": {"enum": labels}, "minItems": len(labels), "maxItems": len(labels), "uniqueItems": True}
    reply = ask(
        build_data_prompt(RANK, question, format_labelled_sections([texts[i] for i in shown])),
        lane = voter,
        schema = {"type": "object", "required": ["ranking"], "properties": {"ranking": order}},
        timeout_s = timeout_s,
        label = "ranking",
    )
    ranking = [shown[labels.index(label)] for label in reply.data["ranking"]] if reply else None
    return {"lane": voter.key, "ranking": ranking, "error": None if reply else reply.error.message}

def count_rankings(ballots, answers):
    """Returns the winner's index, or None, and the reason.

    The score is the mean of the Borda points: a sum would favour a lane that casts no ballot, whose answer is on more ballots.
    """
    cast = [b["ranking"] for b in ballots if b["ranking"]]
    points = rank(cast).counts
    for i, answer in enumerate(answers):
        ballot_count = len([ranking for ranking in cast if i in ranking])
        answer["score"] = round(points[i] / ballot_count, 2) if ballot_count else None
        answer["first_places"] = len([ranking for ranking in cast if ranking[0] == i])
    if 2 * len(cast) <= len(ballots):
        return None, "only %d of %d ballots were valid" % (len(cast), len(ballots))
    scores = [(answer["score"], answer["first_places"]) for answer in answers]
    best = max(scores)
    tie = ", with a tie broken by lane order" if len([s for s in scores if s == best]) > 1 else ""
    return scores.index(best), "ranked highest on %d ballots%s" % (len(cast), tie)

def render(result):
    if format_notice(result):
        return format_notice(result)
    answers, blend = result["answers"], result["blend"]
    scored = sorted([a for a in answers if a.get("score")], key = lambda a: -a["score"])
    rows = ["| %s | %s | %d |" % (format_title(a), a["score"], a["first_places"]) for a in scored]
    winner = format_title({"lane": result["winner"], "model": result["model"]})
    return join_paragraphs([
        "**The answer of %s**: %s." % (winner, result["why"]) if result["answer"] else "**inconclusive**: %s." % result["why"],
        blend and ("%s blended the others into it." % blend["lane"] if blend["ok"] else "The synthesis call failed, so the answer is unmodified."),
        result["answer"],
        rows and "\n".join(["| lane | mean points | first places |", "|---|---|---|"] + rows),
        "\n".join([format_summary(answers)] + ["- No ballot from " + b["error"] for b in result["ballots"] if b["error"]]),
        get_independence_warning(answers),
        "" if result["summary_only"] and result["answer"] else format_answers([a for a in answers if a["output"] != result["answer"]]),
    ])
