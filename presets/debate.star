"""Have lanes answer a question, revise after reading each other, and a judge rule on it."""

load("@presets//lib/answers.star", "format_title", "new_answer")
load("@presets//lib/context_files.star", "format_notice", "new_manifest", "read_context_files")
load("@presets//lib/debate_rounds.star", "FACT_CHECK", "STEELMAN", "request_ruling", "review_ruling", "run_debate")
load("@presets//lib/format.star", "format_section", "join_paragraphs")
load("@presets//lib/selection.star", "rotate", "select_lanes")

SIDES = [" Your side is for what it proposes.", " Your side is against what it proposes.", " You take no side, and weigh both."]

def main(
        task = param.string("The question, with its options and what matters", min = 1),
        rounds = param.int("Rounds of revision", default = 1, min = 0),
        adversarial = param.bool("Assign sides: for, against, neutral", default = False),
        context_files = param.list("Files to include in prompts", default = []),
        allow_ungrounded = param.bool("Run even if the question names a file that is not given", default = False),
        lanes = param.list("Participants; of three or more, the last judges", items = "lane", default = []),
        allow_self_judge = param.bool("Let every lane debate, and one of them judge", default = False),
        steelman = param.bool("If all agree, have one argue the other side", default = False),
        fact_check = param.bool("Check the ruling's facts (default: if a lane is free)", default = None),
        summary_only = param.bool("Omit the positions", default = False),
        dry_run = param.bool("Only estimate the calls, and list the lanes and files", default = False),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    context = read_context_files(task, context_files, allow_ungrounded)
    if context.error_result:
        return context.error_result
    members = select_lanes(lanes, min_count = 2 if allow_self_judge else 3, max_count = 4 if allow_self_judge else 5)
    if len(members) < 2:
        fail("a debate needs two lanes, and only %s can answer: install another, pass two lane:model values in lanes, or use challenge" % members[0])
    debaters = members if allow_self_judge or len(members) == 2 else members[:-1]
    question = join_paragraphs([format_section("The question", task), context.sections])

    sides = [SIDES[i % len(SIDES)] if adversarial else "" for i in range(len(debaters))]
    history, stopped = run_debate(debaters, sides, question, rounds, timeout_s)
    positions = [turn["position"] for turn in history[-1] if turn["position"]]
    judges = members[len(debaters):] + debaters
    ruling = request_ruling(judges, question, positions, timeout_s)

    dissent, facts, notes = None, None, []
    if steelman and ruling["answer"] and ruling["unanimous"] == None:
        notes.append("steelman was skipped, because the judge did not report whether the debaters agreed.")
    if steelman and ruling["unanimous"] and ruling["answer"]:
        dissent = new_answer(review_ruling(debaters, STEELMAN, question, ruling, "dissenting", timeout_s))
        if dissent["ok"]:
            revised_ruling = request_ruling(judges, question, positions + [dissent["output"]], timeout_s)
            if revised_ruling["answer"]:
                ruling = revised_ruling | {"unanimous": True}  # the dissent was requested, so the debate remains unanimous
            else:
                notes.append("The ruling does not account for the steelman argument: " + revised_ruling["error"])
    checkers = [lane for lane in members if lane.key != ruling["judge"] and (fact_check or lane.cost == "free")]
    if ruling["answer"] and fact_check != False and (checkers or fact_check):
        facts = new_answer(review_ruling(checkers or rotate(judges, 1), FACT_CHECK, question, ruling, "checking facts", timeout_s))

    if dry_run:
        return new_manifest(context, members)
    return {"outcome": None if ruling["answer"] else "inconclusive"} | ruling | {
        "stopped": stopped,
        "positions": history[-1],
        "trace": history,
        "steelman": dissent,
        "fact_check": facts,
        "warnings": list_warnings(task, context_files, ruling, history[-1]) + notes,
        "summary_only": summary_only,
    }

def list_warnings(task, files, ruling, turns):
    is_underspecified = len(task.split()) < 40 and not files and not re.search(r"(?im)^\s*(?:[-*]|\d[.)])\s|\b(?:or|vs|versus|criteria|options?)\b", task)
    families = set([turn["family"] for turn in turns if turn["position"] and turn["family"]])
    return [warning for warning in [
        is_underspecified and "The question is underspecified. List the options and your criteria for a better debate.",
        ruling["judge"] and ruling["family"] in [None] + list(families) and "The judge, %s, is not independent: it may be of a debater's family." % ruling["judge"],
        ruling["judge"] and len(families) < 2 and "The debaters are not known to be of different families.",
    ] + [turn["error"] and "A turn failed: " + turn["error"] for turn in turns] if warning]

def render(result):
    if format_notice(result):
        return format_notice(result)
    turns = [turn for turn in result["positions"] if turn["position"]]
    tally = ", ".join(["%s %s" % (format_title(turn), "not stated" if turn["confidence"] == None else turn["confidence"]) for turn in turns])
    judge = format_title({"lane": result["judge"], "model": result["model"]})
    ruled = "**Ruling of %s**%s." % (judge, {True: ", on a unanimous debate", False: ", on a divided debate", None: ""}[result["unanimous"]])
    extras = [("The case against", result["steelman"]), ("Fact check", result["fact_check"])]
    return join_paragraphs([
        ruled if result["answer"] else "**inconclusive**: " + result["error"],
        result["answer"],
        turns and "Rounds after the opening: %d, and then %s. Confidence: %s." % (len(result["trace"]) - 1, result["stopped"], tally),
    ] + result["warnings"] + [
        "## %s (%s)\n\n%s" % (heading, format_title(e) if e["ok"] else "failed", e["output"])
        for heading, e in extras
        if e
    ] + ["## Position of %s\n\n%s" % (format_title(turn), turn["position"]) for turn in turns if not (result["summary_only"] and result["answer"])])
