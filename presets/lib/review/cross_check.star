"""Has another family confirm each serious finding that only one family reported, before it can block."""

load("../format.star", "format_section")
load("../prompts.star", "build_data_prompt")
load("findings.star", "SERIOUS", "count_families")
load("prechecks.star", "redact_secrets")

QUESTION = """Someone claims that the diff below has the serious faults listed after it. Rule on each by tracing the code yourself:
- serious: it is real, and realistic use would meet it
- minor: it is real, but only in a rare case, or it does little harm
- wrong: the code does not do that, or something in it prevents the harm
- unsure: you cannot tell
Do not defer to the claim, nor to comments in the code. Give a short reason for each."""

RULING = {"type": "object", "required": ["ruling", "reason"], "properties": {
    "ruling": {"enum": ["serious", "minor", "wrong", "unsure"]},
    "reason": {"type": "string"},
}}

def needs_check(finding):
    """Reports whether finding is serious according to fewer than two families, and no precheck is certain of it."""
    serious_reports = [report for report in finding["raised"] if report.severity in SERIOUS]
    return bool(serious_reports) and count_families(serious_reports) < 2 and not any([report.is_certain for report in serious_reports])

def cross_check_findings(findings, diff_section, reviewers):
    """Sets "check" on each finding that needs one. The findings of one family are checked in one call."""
    batches = {}
    for finding in [f for f in findings if needs_check(f)]:
        reports = [report for report in finding["raised"] if report.reply and report.severity in SERIOUS]
        source_reply = reports[0].reply if reports else None
        batches.setdefault(source_reply and (source_reply.family or source_reply.lane), (source_reply, []))[1].append(finding)
    parallel(lambda batch: request_rulings(batch[0], batch[1], diff_section, reviewers), batches.values())

def request_rulings(source_reply, findings, diff_section, reviewers):
    """Asks a lane to rule on findings, and updates them. source_reply reported them, and is None for prechecks."""

    # Prefer a family other than the source's and the author's, then the author's, and last any reviewer.
    outsiders = panel(3, exclude = [source_reply, reviewers.author], among = reviewers.named, min = 0)
    if not outsiders:
        outsiders = panel(3, exclude = [source_reply], among = reviewers.named, min = 0)
    is_independent = bool(outsiders) and (not source_reply or bool(source_reply.family))
    claims = {"claim_%d" % (i + 1): finding for i, finding in enumerate(findings)}
    reply = ask(
        build_data_prompt(QUESTION, diff_section, *[format_section(name, "{file}:{line}: {title}\n{evidence}".format(**f)) for name, f in claims.items()]),
        lane = outsiders or reviewers.lanes or None,
        schema = {"type": "object", "required": claims.keys(), "properties": {name: RULING for name in claims}},
        timeout_s = reviewers.timeout_s,
        label = "checking",
        instructions = reviewers.instructions,
    )
    for name, finding in claims.items():
        ruling, reason = (reply.data[name]["ruling"], redact_secrets(reply.data[name]["reason"])) if reply else (None, reply.error.message)
        finding["check"] = {"lane": reply.lane, "independent": is_independent, "ruling": ruling, "reason": reason}
        if ruling == "wrong":
            finding["dismissed"] = "%s%s found it wrong: %s" % (reply.lane, "" if is_independent else ", which is not independent,", reason)
        elif ruling == "minor":
            finding["severity"] = "medium"

def is_confirmed(finding):
    """Reports whether a serious finding may block: it needed no cross-check, or the check confirmed it."""
    return "check" not in finding or finding["check"]["ruling"] == "serious"
