"""Compares the two arms of an evaluation, and formats the report."""

load("../format.star", "join_paragraphs")
load("scoring.star", "aggregate_scores")
load("statistics.star", "compute_calibration", "compute_sign_flip_p", "mean", "summarize_sample")

ARMS = ["council", "single"]

MEASURES = {
    "recall": "recall",
    "precision": "precision",
    "exact_severity": "severity exactly right",
    "false_alarms": "false alarms for each diff",
    "serious_false_alarms": "of those, high or blocker",
    "decoy_alarms": "of those, on a decoy",
}

def compare_arms(trials, council_size):
    """Compares trials, each with .fixture, .repeat and .scores by arm. A trial with an outage in either arm is excluded from both."""
    kept = [t for t in trials if all(t.scores.values())]
    passes, by_fixture = group_by(kept, lambda t: t.repeat), group_by([t for t in kept if t.fixture.bugs], lambda t: t.fixture.id)
    arms = {}
    for arm in ARMS:
        measured = [aggregate_scores([t.scores[arm] for t in group]) for group in passes]
        arms[arm] = {name: summarize_sample([m[name] for m in measured]) for name in MEASURES} | {"outages": len([t for t in trials if not t.scores[arm]])}
    gains = [mean([(len(t.scores["council"].caught) - len(t.scores["single"].caught)) / len(t.fixture.bugs) for t in group]) for group in by_fixture]
    return {
        "scored": len(kept),
        "left_out": len(trials) - len(kept),
        "arms": arms,
        "p_recall": compute_sign_flip_p(gains) if gains else None,
        "bugs": [
            {"fixture": group[0].fixture.id, "bug": bug["id"], "trials": len(group)} | {arm: len([t for t in group if bug["id"] in t.scores[arm].caught]) for arm in ARMS}
            for group in by_fixture
            for bug in group[0].fixture.bugs
        ],
        "calibration": compute_calibration([(min(1, len(f["models"]) / council_size), real) for t in kept for f, real in t.scores["council"].judged]),
    }

def group_by(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()

def format_comparison(result):
    council, single = [result["arms"][arm] for arm in ARMS]
    wins, losses = [[b for b in result["bugs"] if b[better] > b[worse]] for better, worse in (ARMS, reversed(ARMS))]
    fit = result["calibration"]
    return join_paragraphs([
        "Council: %s. Single: %s, asked %d times." % (", ".join(result["council"]), result["single"], result["k"]),
        "%d trials were scored. %d were excluded because of an outage (council %d, single %d)." % (result["scored"], result["left_out"], council["outages"], single["outages"]),
        "\n".join(["- " + reason for reason in result["outages"]]),
        result["scored"] and format_table(["mean ± sd over the repeats"] + ARMS, [[title, format_measure(council[name]), format_measure(single[name])] for name, title in MEASURES.items()]),
        result["bugs"] and "The council caught %d bugs more often, %d less often, and %d as often. A gap in recall this large comes by chance with p = %s." %
                           (len(wins), len(losses), len(result["bugs"]) - len(wins) - len(losses), result["p_recall"]),
        wins + losses and format_table(["bug"] + ARMS, [["{fixture}: {bug}".format(**b)] + ["%d of %d" % (b[arm], b["trials"]) for arm in ARMS] for b in wins + losses]),
        fit and "With the share of the council that raised a finding as its probability: Brier {brier}, ECE {ece}, over {n} findings.".format(**fit),
    ])

def format_measure(measure):
    if measure["mean"] == None:
        return "none"
    if measure["sd"] == None:
        return str(measure["mean"])
    return "{mean} ± {sd}".format(**measure)

def format_table(headers, rows):
    return "\n".join(["| %s |" % " | ".join(row) for row in [headers, ["---"] * len(headers)] + rows])
