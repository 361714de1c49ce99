"""Converts replies to plain records, and formats them for reports."""

load("format.star", "join_paragraphs", "truncate_line")

def new_answer(reply):
    """Returns reply as a dict. If it failed, "output" is the error message."""
    return {
        "lane": reply.lane,
        "model": reply.model,
        "family": reply.family,
        "ok": reply.ok,
        "kind": "ok" if reply else reply.error.kind,
        "latency_ms": round(reply.seconds * 1000),
        "output": reply.text if reply else reply.error.message,
    }

def format_summary(entries):
    """Returns one list item for each answer, with its status, its latency and the start of its output."""
    return "\n".join([
        "- %s: %s in %s s. %s" % (format_title(e), "answered" if e["ok"] else "**%s**" % e["kind"], round(e["latency_ms"] / 1000, 1), truncate_line(e["output"]))
        for e in entries
    ])

def format_answers(entries):
    """Returns one section for each answer, with its full output."""
    return join_paragraphs(["## %s\n\n%s" % (format_title(e), e["output"]) for e in entries])

def format_title(entry):
    source = "%s:%s" % (entry["lane"], entry["model"]) if entry["model"] else entry["lane"]
    return "%s (%s)" % (entry["title"], source) if entry.get("title") else source

def get_independence_warning(entries):
    """Returns a warning if the successful answers are from fewer than two known families, or None."""
    answered = [e for e in entries if e["ok"]]
    if answered and len(set([e["family"] for e in answered if e["family"]])) < 2:
        return "No two of these answers are known to come from different families, so they are not independent opinions."
    return None
