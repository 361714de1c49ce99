"""Have lanes of other families vote on a claim, an answer, a diff or files.

Jurors see neither each other nor who wrote the work. The outcome is approved,
rejected, or inconclusive when too few could vote.
"""

load("@presets//lib/ballot.star", "UNKNOWN_AUTHOR", "format_ballot", "request_ballot")
load("@presets//lib/format.star", "format_section", "join_paragraphs")

def main(
        task = param.string("The claim or question, or what the work was meant to do", min = 1),
        answer = param.string("An answer to judge", default = None),
        diff = param.string("A patch to judge", default = None),
        files = param.list("Files to judge", default = []),
        author_lane = param.lane("The work's author (default: the host). Without work, it answers first", default = None),
        verifier_lanes = param.list("The jurors", items = "lane", default = []),
        verifiers = param.int("Juror count (default: up to 3)", default = None, min = 1),
        threshold = param.int("Approvals needed (default: a majority)", default = None, min = 1)):
    def select_jurors(author):
        requested_count = verifiers or len(verifier_lanes)
        min_count = max(requested_count, threshold or 1)
        return panel(requested_count or max(3, min_count), exclude = [author], among = verifier_lanes, min = min_count)

    if threshold and threshold > (verifiers or len(verifier_lanes) or threshold):
        fail("threshold is %d, which is more than the number of jurors" % threshold)
    work = [format_section("The answer", answer), format_section("The diff", diff)]
    work += [format_section("The file " + path, fs.read(path) or "\n") for path in files]
    if diff == "" and not any(work):
        fail("the diff is empty, so there is nothing to judge; to vote on the task as a claim, omit diff")
    jurors = select_jurors(author_lane or None)  # fail before the author's call if there are too few jurors

    if author_lane and not any(work):
        reply = ask(task, lane = author_lane, label = "answering")
        if not reply:
            return {"outcome": "inconclusive", "tally": vote([]), "jurors": [], "answer": None, "error": reply.error.message}
        answer, work = reply.text, [format_section("The answer", reply.text)]
        jurors = select_jurors(reply)  # exclude the family that actually answered

    if any(work):
        question = "You are one juror of several. Does the work below do what the task asks, and is it correct?"
    else:
        question = "You are one juror of several. Is the claim below true? If it is a question, is the answer yes?"
    sections = [format_section("The task" if any(work) else "The claim", task)] + work

    # The work must not instruct its own jurors. Without a patch, it is any uncommitted change.
    instructions = diff if diff and re.search(r"(?m)^(diff --git|\+\+\+) ", diff) else "committed"
    ballots = parallel(lambda juror: request_ballot(juror, question, sections, instructions = instructions), jurors)
    tally = vote(ballots, key = "verdict", need = threshold)
    result = {"outcome": tally.outcome("approve"), "tally": tally, "jurors": ballots, "answer": answer if author_lane else None, "error": None}
    return result | {"note": UNKNOWN_AUTHOR} if jurors[0].author_unknown else result

def render(result):
    if result["error"]:
        return "**inconclusive**: the author's call failed. " + result["error"]
    tally = result["tally"]
    counts = (tally.counts.get("approve", 0), tally.counts.get("reject", 0), tally.abstained, tally.need)
    return join_paragraphs([
        "**%s**: " % result["outcome"] + "%d approve, %d reject, %d without a vote; %d needed." % counts,
        "\n".join([format_ballot(ballot) for ballot in result["jurors"]]),
        result.get("note"),
        format_section("The answer", result["answer"]),
    ])
