"""Helpers that expose a read-only command as a tool: flags, errors, and output truncation for MCP hosts."""

# The number of characters that are reserved for the rest of a tool result, such as notices.
MARGIN = 600

def flags(values):
    """Converts {"--all": True, "--label": ["a", "b"], "--base": None} to ["--all", "--label=a", "--label=b"]."""
    argv = []
    for flag, value in values.items():
        for item in value if type(value) == "list" else [value]:
            if item == True:
                argv.append(flag)
            elif item not in (None, False, ""):
                argv += ["%s=%s" % (flag, item)] if len(flag) > 2 else [flag, str(item)]
    return argv

def output_of(argv, timeout_s = None):
    """Runs argv and returns its stdout. If the command fails, the script fails with its output."""
    return get_stdout(exec(argv, timeout_s = timeout_s), argv[0])

def get_stdout(result, program):
    """Returns the stdout of result. If the command failed, the script fails with an error that names program."""
    if not result:
        fail("%s %s: %s" % (program, "timed out" if result.timed_out else "exited with code %d" % result.code, result.output.strip()[-2000:]))
    return result.stdout

def take_within_limit(items, get_size, used = 0):
    """Returns the longest prefix of items that fits in inline_max_chars, less used. get_size returns the bytes of an item."""
    remaining_bytes = setting("inline_max_chars") - MARGIN - used
    for i, item in enumerate(items):
        remaining_bytes -= get_size(item) + 1
        if remaining_bytes < 0:
            return items[:i]
    return items

def whole_lines(text):
    """Returns text, truncated at a line boundary to fit in inline_max_chars. The full text is then saved as an artifact."""
    lines = text.removesuffix("\n").split("\n")
    shown = take_within_limit(lines, len)
    if len(shown) < len(lines):
        shown.append("[Showing %d of %d lines. The full output is in %s]" % (len(shown), len(lines), artifact("output.txt", text)))
    return "\n".join(shown) or "(no output)"
