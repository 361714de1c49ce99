"""Computes the verdict of a review. An unreviewed part or an unchecked serious finding prevents "ship"."""

load("../ballot.star", "UNKNOWN_AUTHOR")
load("cross_check.star", "is_confirmed")
load("findings.star", "SERIOUS", "SEVERITIES", "count_families")
load("prechecks.star", "STATIC")

OUTCOMES = {"block": "rejected", "fix-first": "rejected", "incomplete": "inconclusive", "ship with nits": "approved", "ship": "approved", None: None}
DEPENDENT = "The review is not independent: no reviewer is known to be of a family other than the author's."
EMPTY = {True: "There are no changes to review.", False: "The diff argument is empty. To review the checkout, omit it."}

def build_review_result(diff, base, part_reviews, reviewers, severity_filter):
    turns = [turn for part_review in part_reviews for turn in part_review.turns]
    found = sorted([f for part_review in part_reviews for f in part_review.findings], key = lambda f: (SEVERITIES.index(f["severity"]), f["file"], f["line"] or 0))
    retained = [f for f in found if "dismissed" not in f]
    blocking = [f for f in retained if f["severity"] in SERIOUS and is_confirmed(f)]
    unconfirmed = [f for f in retained if f["severity"] in SERIOUS and not is_confirmed(f)]
    failed = [{"role": turn.role, "part": turn.part, "error": turn.reply.error.message} for turn in turns if not turn.reply]
    binaries = [file.path for file in diff.files if file.binary]

    if not diff:
        verdict = None
    elif blocking:
        verdict = "block" if blocking[0]["severity"] == "blocker" else "fix-first"
    elif failed or unconfirmed or not turns:
        verdict = "incomplete"
    else:
        verdict = "ship with nits" if retained or binaries else "ship"

    withheld = diff.withheld and "Untracked files that may contain secrets were not sent: %s. To have one reviewed, git add it." % ", ".join(diff.withheld)
    answered = [turn for turn in turns if turn.reply]
    risks = [
        failed and "%d of %d review calls failed (%s), so the diff was not fully reviewed." % (len(failed), len(turns), ", ".join(list(set([f["role"] for f in failed])))),
        unconfirmed and "The cross-check was inconclusive for %d of the serious findings." % len(unconfirmed),
        any(["dismissed" in f and f["severity"] in SERIOUS for f in found]) and "A serious finding was dismissed; see the dismissed findings for the reason.",
        binaries and "Binary files were not read: %s." % ", ".join(binaries),
        withheld,
        len(part_reviews) > 1 and "The diff was read in %d parts, so a fault that spans two may be missed." % len(part_reviews),
        answered and not reviewers.independent and (UNKNOWN_AUTHOR if reviewers.author_unknown else DEPENDENT),
        count_families(answered) == 1 and "Only one family reviewed the diff.",
    ]

    if not diff:
        status = "empty"
    elif not answered:
        status = "failed"
    elif failed or unconfirmed:
        status = "partial"
    else:
        status = "ok"

    if diff:
        summary = format_finding_counts(diff, retained)
    else:
        summary = EMPTY[base != None] + (" " + withheld if withheld else "")

    shown = [f for f in retained if SEVERITIES.index(f["severity"]) <= SEVERITIES.index(severity_filter)]
    return {
        "outcome": OUTCOMES[verdict],
        "status": status,
        "summary": summary,
        "verdict": verdict,
        "findings": [{"id": format_finding_id(i + 1)} | export_finding(f) for i, f in enumerate(shown)],
        "dismissed": [export_finding(f) for f in found if "dismissed" in f],
        "residual_risk": " ".join([risk for risk in risks if risk]),
        "meta": {
            "base": base,
            "reviewers": list(set([turn.reply.lane for turn in answered])),
            "independent": bool(answered) and reviewers.independent,
            "roles_failed": list(set([f["role"] for f in failed])),
            "failures": failed,
            "stand_ins": len([turn for turn in turns if turn.used_fallback]),
            "parts": len(part_reviews),
            "truncated": False,
            "diff_chars": len(diff.patch),
            "prechecks": len([f for f in found if STATIC in [report.lane for report in f["raised"]]]),
            "severity_filter": severity_filter,
            "filtered_out": len(retained) - len(shown),
        },
    }

def format_finding_counts(diff, findings):
    counts = [(len([f for f in findings if f["severity"] == severity]), severity) for severity in SEVERITIES]
    return "%s: %s." % (diff.stat, ", ".join(["%d %s" % count for count in counts if count[0]]) or "no findings")

def export_finding(finding):
    fields = {key: finding[key] for key in ("severity", "confidence", "category", "title", "file", "line", "evidence", "recommendation")}
    fields.update(models = list(set([report.lane for report in finding["raised"]])), check = finding.get("check"))
    return fields | {"why": finding["dismissed"]} if "dismissed" in finding else fields

def format_finding_id(number):
    digits = str(number)
    return "F" + "0" * (3 - len(digits)) + digits
