"""Formats a review as Markdown or as SARIF 2.1.0."""

load("../format.star", "join_paragraphs", "truncate_line")

LEVELS = {"blocker": "error", "high": "error", "medium": "warning", "low": "note", "info": "note"}

def format_review(result):
    if result["output_format"] == "sarif":
        return json.encode_indent(build_sarif(result), indent = "  ") + "\n"
    if not result["verdict"]:
        return result["summary"]
    meta = result["meta"]
    reasons = set([failure["error"] for failure in meta["failures"]])
    return join_paragraphs([
        "**%s**. %s" % (result["verdict"], result["summary"]) + (" Reviewed by %s." % ", ".join(meta["reviewers"]) if meta["reviewers"] else ""),
        result["residual_risk"],
        "\n".join(["- " + reason for reason in list(reasons)[:5]]),
        meta["filtered_out"] and "Findings hidden by severity_filter: %d below %s." % (meta["filtered_out"], meta["severity_filter"]),
    ] + [format_finding(finding) for finding in result["findings"]] + [
        result["dismissed"] and "## Dismissed\n\n" + "\n".join(["- " + format_dismissal(f) for f in result["dismissed"]]),
    ])

def format_dismissal(f):
    return "%s: %s (%s, from %s): %s" % (format_location(f), truncate_line(f["title"]), f["severity"], ", ".join(f["models"]), truncate_line(f["why"], 400))

def format_location(finding):
    return "`%s`" % truncate_line(finding["file"] + (":%d" % finding["line"] if finding["line"] else ""), 400)

def format_finding(finding):
    return join_paragraphs([
        "## %s %s: %s" % (finding["id"], finding["severity"], truncate_line(finding["title"], 200)),
        "%s, raised by %s (%s)." % (format_location(finding), ", ".join(finding["models"]), finding["confidence"]),
        finding["evidence"],
        finding["recommendation"] and "Fix: " + finding["recommendation"],
        format_cross_check(finding["check"]),
    ])

def format_cross_check(check):
    if not check:
        return None
    if not check["ruling"]:
        return "The cross-check failed: " + check["reason"]
    checker = check["lane"] if check["independent"] else check["lane"] + ", which is not independent,"
    return "Checked by %s as **%s**: %s" % (checker, check["ruling"], check["reason"])

def build_sarif(result):
    notes = [{"level": "warning", "message": {"text": result["residual_risk"]}}] if result["residual_risk"] else []

    # Dismissed findings are notifications, because some viewers show suppressed results as alerts.
    notes += [{"level": "note", "message": {"text": "Dismissed " + format_dismissal(f)}} for f in result["dismissed"]]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "cli-bridge " + result["tool"], "rules": [{"id": rule} for rule in set([get_rule_id(f) for f in result["findings"]])]}},
            "invocations": [{"executionSuccessful": result["status"] in ("ok", "empty"), "toolExecutionNotifications": notes}],
            "results": [build_sarif_result(finding) for finding in result["findings"]],
            "properties": {"verdict": result["verdict"]},
        }],
    }

def get_rule_id(finding):
    return finding["category"] or "general"

def build_sarif_result(finding):
    location = {"artifactLocation": {"uri": re.sub(r"[^\w./~-]", percent_encode, finding["file"]), "uriBaseId": "%SRCROOT%"}}
    return {
        "ruleId": get_rule_id(finding),
        "level": LEVELS[finding["severity"]],
        "message": {"text": join_paragraphs([finding["title"], finding["evidence"], finding["recommendation"], format_cross_check(finding["check"])])},
        "locations": [{"physicalLocation": location | {"region": {"startLine": max(1, finding["line"] or 1)}}}],
        "properties": {key: finding[key] for key in ("severity", "confidence", "models")},
    }

def percent_encode(match):
    return "".join(["%" + ("%X" % (256 + byte))[1:] for byte in match.group().elem_ords()])
