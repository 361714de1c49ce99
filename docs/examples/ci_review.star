"""Review a branch, and print each finding as a GitHub Actions annotation on its line."""

def main(base = param.string("The branch that this one is to join", default = "origin/main")):
    return call("review_diff", base = base + "...HEAD", severity_filter = "medium")

def render(review):
    lines = [format_annotation(finding) for finding in review["findings"]]
    if review["outcome"] == "inconclusive":
        lines.append("::error title=The review is incomplete::" + escape_text(review["residual_risk"]))
    return "\n".join(lines + ["%s: %s" % (review["verdict"] or "nothing to do", review["summary"])])

def format_annotation(finding):
    return "::%s file=%s,line=%d,title=%s::%s" % (
        "error" if finding["severity"] in ("blocker", "high") else "warning",
        escape_text(finding["file"], extra_chars = ":,"),
        finding["line"] or 1,
        escape_text(finding["title"], extra_chars = ":,"),
        escape_text(finding["evidence"] + "\n" + finding["recommendation"]),
    )

def escape_text(text, extra_chars = ""):
    """Percent-encodes line breaks and extra_chars, so that model output cannot start a workflow command."""
    for char in ("%\r\n" + extra_chars).elems():
        text = text.replace(char, {"%": "%25", "\r": "%0D", "\n": "%0A", ":": "%3A", ",": "%2C"}[char])
    return text
