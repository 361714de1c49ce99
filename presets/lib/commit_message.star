"""Asks a lane for a Conventional Commit message."""

load("diff_summary.star", "format_diff_section", "request_valid_text")
load("prompts.star", "build_data_prompt")
load("selection.star", "list_available_lanes")

TYPES = ["feat", "fix", "refactor", "perf", "docs", "test", "build", "ci", "style", "revert", "chore"]

WRITE = """Write a commit message for the change below, and nothing else.
Its first line is "type: summary" or "type(scope): summary", in the imperative, at most 72 characters. The type is one of %s,
with ! after it if callers will break. Unless the first line says it all, add a blank line
and a short body on why. Claim nothing that the change does not show.""" % ", ".join(TYPES)

def request_commit_message(diff, lane, timeout_s, *sections):
    """Returns the "subject" and "body" of a message for diff, and the "lane" that wrote it. sections are added to the prompt."""
    lanes = lane or list_available_lanes("cheap")
    prompt = build_data_prompt(WRITE, format_diff_section(diff, lanes, timeout_s), *sections)
    message, writer = request_valid_text(prompt, validate_message, lanes, timeout_s)
    subject, _, body = message.partition("\n")
    return {"subject": subject.strip(), "body": body.strip(), "lane": writer}

def validate_message(message):
    subject = message.partition("\n")[0].strip()
    if not re.match(r"(%s)(\([^)]+\))?!?: \S" % "|".join(TYPES), subject):
        return 'its first line is not "type: summary", with one of the types listed'
    return "its first line is longer than 72 characters" if len(list(subject.codepoints())) > 72 else None

def format_commit_message(message):
    return (message["subject"] + "\n\n" + message["body"]).strip() + "\n"
