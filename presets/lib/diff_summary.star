"""Helpers for presets that ask a lane to describe a diff of any size."""

load("diffs.star", "PART_BYTES", "format_patch")
load("format.star", "format_section")
load("prompts.star", "build_data_prompt")

SUMMARIZE = "This is one part of a large diff. In a few lines, tell what it changes and, as far as it shows, why. Name the main files."

def format_diff_section(diff, lanes, timeout_s, required = True):
    """Returns diff as a prompt section. A diff larger than PART_BYTES is replaced by a summary of each part.

    A failed call fails the script if required is true, and otherwise returns None.
    """
    patch = format_patch(diff)
    if len(patch) <= PART_BYTES:
        return format_section("The diff", patch)

    def summarize_part(part):
        reply = ask(build_data_prompt(SUMMARIZE, format_section("The part", format_patch(part))), lane = lanes, timeout_s = timeout_s, label = "summarising")
        return reply.text if reply or required else None

    summaries = parallel(summarize_part, diff.split(PART_BYTES), limit = 32)
    if None in summaries:
        return None
    return format_section("Summaries of the diff's parts (%s)" % diff.stat, "\n\n".join(summaries))

def request_valid_text(prompt, validate, lanes, timeout_s, required = True):
    """Asks for text, and retries once if validate(text) returns an error message. Returns the text and the lane's key.

    A failed call or a second invalid answer fails the script if required is true, and otherwise returns (None, None).
    """
    error = None
    for _ in range(2):
        correction = "\n\nYour last answer could not be used: %s. Write it again." % error if error else ""
        reply = ask(prompt + correction, lane = lanes, timeout_s = timeout_s, label = "writing")
        if not reply and not required:
            return None, None
        text = re.sub(r"(?s)^```\w*\n(.*)\n```$", r"\1", reply.text.strip()).strip()
        error = validate(text)
        if not error or setting("mock"):  # a mock reply cannot satisfy a text format
            return text, reply.lane
    if not required:
        return None, None
    fail("%s returned an invalid answer twice: %s" % (reply.lane, error))
