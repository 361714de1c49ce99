"""Identifies test files, and parses test commands."""

# Matches a test directory, or a file name that follows a common test naming convention.
TEST_PATH = (
    r"(?i:(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|fixtures|e2e)/)" +
    r"|(?i:(^|[/._-])(tests?|specs?|conftest)([._-][^/]*)?$)" +
    r"|(Tests?|Spec)\.\w+$|\.(t|bats)$"
)

def touched_tests(diff, command):
    """Lists the tests that a diff changes or removes, with any file that the test command names."""
    named = [word.removeprefix("./") for word in re.findall(r"[\w./-]+", command or "")]
    return [
        "%s (%s)" % (file.old_path, file.status)
        for file in diff.files
        if file.status != "added" and (re.search(TEST_PATH, file.old_path) or file.old_path in named)
    ]

def parse_command_param(text):
    """Parses a param.command value, which is a shell line or a JSON array, for tree.exec. Returns None if text is empty."""
    if not text:
        return None
    argv = json.decode(text, None)
    if type(argv) != "list" and text.strip():
        return text
    if not argv or any([type(word) != "string" for word in argv]):
        fail("dod_cmd is %r, expected a shell line, or a JSON array of strings" % text)
    return argv
