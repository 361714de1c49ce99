"""Scores findings against a fixture's labels, with no model as judge."""

load("../review/findings.star", "SERIOUS")

def score_findings(fixture, findings):
    """Matches findings to bugs one to one, the nearest first. Every other finding is a false alarm."""
    pairs = [
        (get_line_distance(finding, bug), b, f)
        for b, bug in enumerate(fixture.bugs)
        for f, finding in enumerate(findings)
        if is_near(finding, bug) and matches_keywords(finding, bug)
    ]
    matched = {}  # finding by bug
    for _, b, f in sorted(pairs):
        if b not in matched and f not in matched.values():
            matched[b] = f
    alarms = [finding for f, finding in enumerate(findings) if f not in matched.values()]
    return struct(
        bugs = len(fixture.bugs),
        caught = [fixture.bugs[b]["id"] for b in matched],
        exact = len([b for b, f in matched.items() if findings[f].get("severity") == fixture.bugs[b]["severity"]]),
        alarms = len(alarms),
        serious_alarms = len([a for a in alarms if a.get("severity") in SERIOUS]),
        on_decoys = len([a for a in alarms if a.get("line") and any([is_near(a, decoy) for decoy in fixture.decoys])]),
        judged = [(finding, f in matched.values()) for f, finding in enumerate(findings)],
    )

def get_line_distance(finding, label):
    """Returns the distance in lines. A finding without a line gets the largest distance that still matches."""
    return abs(finding["line"] - label["line"]) if finding.get("line") else label.get("line_tolerance", 3) + 0.5

def is_near(finding, label):
    same_file = (finding.get("file") or "").split("/")[-1] == label["file"].split("/")[-1]
    return same_file and get_line_distance(finding, label) <= label.get("line_tolerance", 3) + 0.5

def matches_keywords(finding, bug):
    words = " ".join([finding.get(key) or "" for key in ("title", "evidence", "recommendation")]).lower()
    return all([any([re.search(r"(?:^|\W)" + re.escape(word.lower()), words) for word in group]) for group in bug["must_match_any"]])

def aggregate_scores(scores):
    """Returns the measures of one pass over the fixtures. A measure whose denominator is 0 is None."""
    caught, alarms = sum([len(s.caught) for s in scores]), sum([s.alarms for s in scores])
    return {name: count / total if total else None for name, count, total in [
        ("recall", caught, sum([s.bugs for s in scores])),
        ("precision", caught, caught + alarms),
        ("exact_severity", sum([s.exact for s in scores]), caught),
        ("false_alarms", alarms, len(scores)),
        ("serious_false_alarms", sum([s.serious_alarms for s in scores]), len(scores)),
        ("decoy_alarms", sum([s.on_decoys for s in scores]), len(scores)),
    ]}
