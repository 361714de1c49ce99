"""Markdown formatting for prompts and reports."""

def format_section(title, text):
    """Returns a heading followed by text in a code block, which marks it as data. Returns "" if text is empty."""
    return "## %s\n\n%s" % (title, fence(text)) if text else ""

def quote_lines(text):
    """Prefixes each line of text with "> ", so that a lane's text in the log cannot be taken for a progress line."""
    return "\n".join(["> " + line for line in text.split("\n")])

def join_paragraphs(parts):
    """Joins parts with blank lines, skipping those that are false."""
    return "\n\n".join([part for part in parts if part])

def truncate_line(text, size = 120):
    """Returns the first size characters of text, on one line."""
    characters = list(" ".join(text[:8 * size].split()).codepoints())
    return "".join(characters[:size]) + ("…" if len(characters) > size else "")

def truncate_middle(output, size = 4000):
    """Keeps the first size and the last 2 * size bytes of output, where test runners report failures."""
    if len(output) <= 3 * size:
        return output
    return "%s\n[…]\n%s" % (output[:size].rpartition("\n")[0], output[-2 * size:])

def collapse_whitespace(text):
    return " ".join(text.split())
