"""Measures agreement as the fraction of pairs of answers that take the same position."""

load("format.star", "format_section")
load("prompts.star", "build_data_prompt", "format_labelled_sections", "get_label")

NEGATIONS = set("not no never cannot nor neither without hardly".split())
STOP_WORDS = set("""a an the this that these those it its i you we they is are was were be been do does did has have had will would can could should
to of in on at for by with as and or so if then there here s very quite completely perfectly yes""".split())

# PREAMBLE matches text before the first sentence: the question as a heading, a generic label, or a list number.
LABEL = r"[^\pL\pN]*(?:here is )?(?:(?:short|final|my) )?(?:answer|verdict|conclusion|recommendation|summary|tl;?dr)[*_ ]*[:\n][*_\s]*"
PREAMBLE = r"^(?:#.*\?\n\s*|%s|\d[.)] +)+" % LABEL

def estimate_agreement(answers):
    """Estimates agreement from the wording of answers, with no model call. Returns None for fewer than two answers."""
    return average_over_pairs([parse_stance(answer) for answer in answers], score_stances)

def score_stances(a, b):
    if are_opposed(a, b):
        return 0
    if have_same_topic(a, b):
        return 1
    return compute_overlap(a.words, b.words)

def judge_agreement(task, answers, lanes, timeout_s = None):
    """Asks a lane to group answers by position. Returns the agreement and a summary, or (None, None) if the call fails."""
    labels = [get_label(i) for i in range(len(answers))]
    reply = ask(
        build_data_prompt(
            "Several advisers answered one question. Number the positions that they take, and give each answer's number: two answers " +
            "share one when a reader would act the same on either, however they are worded. " +
            "In the summary, tell where they agree, where they differ, and what would settle each difference.",
            format_section("The question", task),
            format_labelled_sections(answers),
        ),
        lane = lanes,
        schema = {"type": "object", "required": labels + ["summary"], "properties": {label: {"type": "integer"} for label in labels} | {"summary": {"type": "string"}}},
        timeout_s = timeout_s,
        label = "comparing",
    )
    if not reply:
        return None, None
    return average_over_pairs([reply.data[label] for label in labels], lambda a, b: a == b), reply.data["summary"]

def classify_agreement(agreement):
    if agreement < 0.34:
        return "low"
    if agreement < 0.67:
        return "mixed"
    return "high"

def average_over_pairs(items, score):
    scores = [score(a, b) for i, a in enumerate(items) for b in items[:i]]
    return round(sum(scores) / len(scores), 2) if scores else None

def parse_stance(answer):
    """Returns the yes-or-no reply, topic, terms and numbers of the first sentence of answer, and the terms of its whole text."""
    text = re.sub(r"n['’]t\b", " not", answer[:4000].strip().lower())
    text = re.sub(PREAMBLE, "", text)
    opening = re.split(r"[.!?]\s|\n", text)[0]
    topic, reply = parse_yes_or_no(opening)
    numbers = set(re.findall(r"(?:\B-)?\d+(?:\.\d+)?", opening))
    return struct(topic = topic, reply = reply, opening = extract_terms(opening), numbers = numbers, words = extract_terms(text) or set([reply == "no"]))

def parse_yes_or_no(sentence):
    """Returns the terms before a yes or no at the start, after a label or at the end of sentence, and that reply; or (None, None)."""
    found = re.match(r"([^:]*:)??[^\pL\pN]*(yes|no)(?:\s*(?:[^\pL\pN\s-]|$)|\s+-|--)", sentence)
    if not found and not re.search(r"\bor not?\W*$", sentence):
        found = re.match(r"(.*\s)?[^\pL\pN]*(yes|no|not|never)[^\pL\pN]*$", sentence)
    if not found:
        return None, None
    return extract_terms(found.group(1) or ""), ("yes" if found.group(2) == "yes" else "no")

def have_same_topic(a, b):
    """Reports whether the stances a and b both reply yes or no to the same topic."""
    return a.reply and b.reply and a.topic == b.topic

def extract_terms(text):
    """Returns the set of (stem, is_affirmed) for the words of text that are not stop words."""
    found, affirmed = set(), True
    for word in re.findall(r"[\pL\pN_]+|[.,;:!?\n—]", text):
        if word in ".,;:!?\n—" or word == "but":
            affirmed = True
        elif word in NEGATIONS:
            affirmed = False
        elif word not in STOP_WORDS:
            stem = re.sub(r"^(?:un|in|im|dis)(safe|secure|correct|valid|possible|true|likely|necessary|agree|stable|sound|acceptable)", r"\1", word)
            found.add((stem.removesuffix("s"), affirmed == (stem == word)))
    return found

def are_opposed(a, b):
    """Reports whether the stances a and b start with opposite replies, different numbers, or a term and its negation."""
    if have_same_topic(a, b):
        return a.reply != b.reply
    denied = set([(word, not affirmed) for word, affirmed in a.opening - b.opening])
    return bool(denied & (b.opening - a.opening)) or bool(a.numbers - b.numbers and b.numbers - a.numbers)

def compute_overlap(a, b):
    """Returns the Dice coefficient of the sets a and b."""
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 1
