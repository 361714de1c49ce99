"""Has a lane write the title and the description of a pull request."""

load("diff_summary.star", "format_diff_section", "request_valid_text")
load("format.star", "format_section")
load("prompts.star", "build_data_prompt")

SECTIONS = ["Summary", "Changes", "Testing"]

WRITE = """Describe the pull request below for its reviewer, and write nothing else. The first line is the title. Then come three sections:
## Summary: what it does and why, in a few sentences.
## Changes: a list, with whatever could break a caller first.
## Testing: the tests that it adds or changes, and what is left to check. Do not claim that any test was run."""

def validate_description(text):
    body = text.partition("\n")[2]
    missing = [name for name in SECTIONS if not re.search(r"(?mi)^[#*\s]*" + name, body)]
    return "after the title, it has no section " + " or ".join(missing) if missing else None

def request_description(commits, diff, lanes, timeout_s, task = None, validate = validate_description, required = True):
    """Returns a dict of the title, the body and the writer's lane. If no lane writes one, it fails, or returns None unless required."""
    diff_section = format_diff_section(diff, lanes, timeout_s, required)
    if not diff_section:
        return None
    prompt = build_data_prompt(WRITE, format_section("The task", task), format_section("The commits", commits), diff_section)
    text, writer = request_valid_text(prompt, validate, lanes, timeout_s, required)
    if not writer:
        return None
    title, _, body = text.partition("\n")
    return {"title": re.sub(r"^[#*\s]*(?:Title:)?[*\s]*|[*\s]*$", "", title), "body": body.strip(), "lane": writer}
