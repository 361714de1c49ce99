"""Runs the rounds of a debate, and requests the judge's ruling."""

load("agreement.star", "compute_overlap", "extract_terms", "parse_stance")
load("format.star", "format_section")
load("prompts.star", "build_data_prompt", "format_labelled_sections")
load("selection.star", "rotate")

OPEN = "You are one of several debaters. Give your own answer to the question below, with your reasons."
REVISE = "You are one of several debaters. Read the others, and give your answer again in full. Change it for a good argument, never for a majority."
RULES = """Tag each claim with where it comes from: [brief], [context], [own-knowledge], or [verified] if you checked it just now.
End with a line of this form, where continue says whether another round could change your mind:
VOTE: confidence=<0 to 1>; continue=<yes or no>"""
JUDGE = """You judge the debate below. Your first line is "UNANIMOUS: yes" if all the positions reach one conclusion, and else "UNANIMOUS: no".
Then give the final answer to the question, by the strength of the arguments and not their number, and say what is still in doubt."""
STEELMAN = "All the debaters agreed on the ruling below. Make the strongest honest case that it is wrong."
FACT_CHECK = """List the claims of fact in the ruling below that can be checked. Mark each "confirmed", with how you checked it, or else "unverified"."""

# These patterns use [^\pL\pN], because \W also matches non-ASCII letters.
VOTE = r"(?im:(?:^[ \t#>-]*)?[*_`]*VOTE[^\pL\pN]*confidence(.{1,30}?)\s*continue[^\pL\pN]*(yes|no)(?:\b|_)[^\pL\pN\n]*)"
UNANIMOUS = r"(?im)^[^\pL\pN\n>]*UNANIMOUS[^\pL\pN]+(yes|no)(?:[*_`.,;\"]+| *$| +[—–-])"

def request_turn(lane, instruction, sections, timeout_s):
    """Asks lane for its position and its vote. A turn without a valid vote counts as a vote to continue."""
    reply = ask(build_data_prompt(instruction + "\n" + RULES, *sections), lane = lane, timeout_s = timeout_s, label = "debating")
    turn = {"lane": lane.key, "model": reply.model, "family": reply.family, "position": None, "confidence": None, "continue": True, "error": None}
    if not reply:
        return turn | {"error": reply.error.message}
    text = re.sub(r"(?m)^```\w*\n(%s)\n```$" % VOTE, r"\1", reply.text)
    text = re.sub(r"(?i)(continue\W*(?:yes|no)) *\([^\n]*\)\s*$", r"\1", text)  # remove a parenthetical after the vote
    vote = re.search(VOTE + r"[^\pL\pN]*$", text)  # only a last line counts, so that a vote cannot be cast by quoting one
    if vote:
        turn.update({"confidence": parse_confidence(vote.group(1)), "continue": vote.group(2).lower() == "yes"})
    position = re.sub("(?m)^" + VOTE, "", text[:vote.start()] if vote else text).strip()
    return turn | {"position": position or None, "error": None if position else lane.key + ": the reply contains a vote but no position"}

def parse_confidence(text):
    """Parses a fraction or a percentage. Returns None for any other scale."""
    match = re.fullmatch(r"[^\pL\pN]*?(\d*\.?\d+|\d+,\d+)\s*(%?)[^\pL\pN]*", text)
    if not match:
        return None
    value = float(match.group(1).replace(",", ".")) / (100 if match.group(2) else 1)
    return value if value <= 1 else None

def run_debate(debaters, sides, question, rounds, timeout_s):
    """Returns the turns of each round, and the reason for stopping. A debater whose call fails keeps its previous position."""
    phase("opening")
    history = [parallel(lambda i: request_turn(debaters[i], OPEN + sides[i], [question], timeout_s), range(len(debaters)))]
    active_indexes = [i for i, turn in enumerate(history[0]) if turn["position"]]
    for number in range(1, rounds + 1):
        last = history[-1]
        if len(active_indexes) < 2:
            return history, "too few debaters answered"
        if not any([last[i]["continue"] for i in active_indexes]):
            return history, "every debater voted to stop"
        if len(history) > 1 and all([is_position_unchanged(history[-2][i], last[i]) for i in active_indexes]):
            return history, "no position changed"

        def revise(i):
            if i not in active_indexes:
                return last[i]
            others = [last[other]["position"] for other in rotate(active_indexes, active_indexes.index(i))[1:]]
            sections = [question, format_section("Your last answer", last[i]["position"]), format_labelled_sections(others, "Debater")]
            turn = request_turn(debaters[i], REVISE + sides[i], sections, timeout_s)
            return turn if turn["position"] else last[i] | {"error": turn["error"]}

        phase("round %d of at most %d" % (number, rounds))
        history.append(parallel(revise, range(len(debaters))))
    return history, "the round limit was reached"

def is_position_unchanged(before, after):
    """Reports whether two turns have the same first sentence and nearly the same terms."""
    a, b = parse_stance(before["position"]), parse_stance(after["position"])
    return not after["error"] and (a.reply, a.opening) == (b.reply, b.opening) and compute_overlap(extract_terms(before["position"].lower()), extract_terms(after["position"].lower())) >= 0.92

def request_ruling(judges, question, positions, timeout_s):
    """Asks the first available of judges for a ruling. The prompt contains neither votes nor lane names."""
    empty_ruling = {"judge": None, "model": None, "family": None, "answer": None, "unanimous": None}
    if len(positions) < 2:
        return empty_ruling | {"error": "fewer than two debaters answered"}
    reply = ask(build_data_prompt(JUDGE, question, format_labelled_sections(positions, "Position")), lane = judges, timeout_s = timeout_s, label = "judging")
    if not reply:
        return empty_ruling | {"error": reply.error.message}
    opening = re.search(UNANIMOUS, reply.text)
    answer = re.sub(UNANIMOUS, "", reply.text, count = 1).strip()
    return {
        "judge": reply.lane,
        "model": reply.model,
        "family": reply.family,
        "answer": answer or None,
        "unanimous": opening and opening.group(1).lower() == "yes",
        "error": None if answer else "the judge's ruling is blank",
    }

def review_ruling(lanes, instruction, question, ruling, label, timeout_s):
    return ask(build_data_prompt(instruction, question, format_section("The ruling", ruling["answer"])), lane = lanes, timeout_s = timeout_s, label = label)
