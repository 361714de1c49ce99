"""Ask several lanes one question at once, and measure their agreement.

Asks the free lanes, and subscription lanes only to reach two families; include_paid asks all.
"""

load("@presets//lib/agreement.star", "classify_agreement", "estimate_agreement", "judge_agreement")
load("@presets//lib/answers.star", "format_answers", "format_summary", "get_independence_warning", "new_answer")
load("@presets//lib/format.star", "join_paragraphs")
load("@presets//lib/selection.star", "COSTS", "list_available_lanes")

def main(
        task = param.string("The question", min = 1),
        lanes = param.list("Lanes to ask instead", items = "lane", default = []),
        synthesize = param.bool("Have a lane compare the answers", default = False),
        summary_only = param.bool("Omit the full answers", default = False),
        include_paid = param.bool("Ask every lane, metered ones too", default = None),
        timeout_s = param.float("Seconds per lane", default = 600, min = 0)):
    candidates = pool(lanes) if lanes else list_available_lanes()
    asked = candidates if lanes or should_ask_all(include_paid) else select_cheapest_lanes(candidates)
    replies = parallel(lambda lane: ask(task, lane = lane, timeout_s = timeout_s), asked)

    answers = [reply.text for reply in replies if reply]
    agreement, synthesis = None, None
    if synthesize and len(answers) > 1:
        responders = [lane for lane, reply in zip(asked, replies) if reply]
        agreement, synthesis = judge_agreement(task, answers, sorted(responders, key = lambda lane: COSTS.index(lane.cost)), timeout_s)
    entries = [new_answer(reply) | {"cost": lane.cost} for lane, reply in zip(asked, replies)]
    return {
        "outcome": None if answers else "inconclusive",
        "tool": "ask_all",
        "task": task,
        "lanes": entries,
        "synthesis": synthesis,
        "skipped": [] if lanes else list_skipped_lanes(candidates, asked),
        "agreement": estimate_agreement(answers) if agreement == None else agreement,
        "agreement_by": "wording" if agreement == None else "meaning",
        "summary_only": summary_only,
        "notes": [note for note in [get_independence_warning(entries), synthesize and len(answers) > 1 and agreement == None and "The synthesis call failed."] if note],
    }

def should_ask_all(include_paid):
    if include_paid == None:
        return setting("profile") == "max"
    return include_paid and setting("profile") != "saver"

def select_cheapest_lanes(lanes):
    """Returns the free lanes, and as many others as are needed to reach two families."""
    chosen = [lane for lane in lanes if lane.cost == "free"]
    for lane in lanes:
        families = set([other.family for other in chosen if other.family])
        if not chosen or len(families) < 2 and lane.family and lane.family not in families:
            chosen.append(lane)
    return chosen

def list_skipped_lanes(candidates, asked):
    """Returns the keys of the lanes that were skipped because of their cost."""
    metered = [state.lane for state in lane_states() if state.lane.cost == "paid" and not state.problem]
    return list(set([lane.key for lane in candidates + metered]) - set([lane.key for lane in asked]))

def render(result):
    agreement, entries = result["agreement"], result["lanes"]
    caveat = "estimated from the wording; pass synthesize to have a lane compare the answers" if result["agreement_by"] == "wording" else "judged by a lane"
    return join_paragraphs([
        "%d of %d answered." % (len([e for e in entries if e["ok"]]), len(entries)) +
        ("" if agreement == None else " Agreement: %s, **%s** (%s)." % (agreement, classify_agreement(agreement), caveat)),
        format_summary(entries),
        "Skipped because of cost: %s. Pass include_paid to ask them too." % ", ".join(result["skipped"]) if result["skipped"] else "",
    ] + result["notes"] + [
        result["synthesis"] and "## Synthesis\n\n" + result["synthesis"],
        "" if result["summary_only"] else format_answers(entries),
    ])
