"""Inspects and formats diffs."""

# The maximum size of the diff in one call: about 25,000 tokens.
PART_BYTES = 100000

# A larger patch of one file, such as a log, fits in no model's context window.
MAX_FILE_BYTES = 1000000

def get_changed_paths(diff):
    """Returns the set of paths that a diff touches, with both names of a renamed file."""
    return set([path for file in diff.files for path in (file.old_path, file.path) if path])

def format_patch(diff):
    """Returns the patch of diff, with a one-line placeholder for each binary or oversized file."""
    return "".join([format_file(file) for file in diff.files])

def format_file(file):
    if file.binary:
        return "(binary file %s, %s)\n" % (file.path, file.status)
    return file.patch if len(file.patch) <= MAX_FILE_BYTES else "(file %s, %s, too large to show)\n" % (file.path, file.status)

def format_patch_location(diff, applied, needs_force = False):
    """Formats the paths of the saved patch and its artifacts, and the command that applies it."""
    if not diff:
        lines = ["No file was changed."]
    elif applied:
        lines = ["Applied: %s. The patch is saved as %s" % (diff.stat, diff.path)]
    else:
        lines = ["Not applied: %s. The patch is saved as %s" % (diff.stat, diff.path)]
        if diff.apply_cmd:
            lines.append("To apply it: " + diff.apply_cmd + (" --force" if needs_force else ""))
    return "\n".join(lines + ["Output: " + path for path in diff.artifacts])
