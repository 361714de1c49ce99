"""Evaluation fixtures. Each has a diff, its planted bugs, decoys that only resemble bugs, and the ideal review."""

load("../review/parts.star", "number_lines")

def new_fixture(id, path, start, body, bugs = [], decoys = []):
    """Returns a fixture for body, which is a hunk without its header that starts at line start of path."""
    lines = [line or " " for line in body.strip("\n").split("\n")]
    old, new = [len([line for line in lines if line[0] != other]) for other in ("+", "-")]
    patch = "--- %s\n+++ b/%s\n@@ -%d,%d +%d,%d @@\n" % ("a/" + path if old else "/dev/null", path, start if old else 0, old, start, new) + "\n".join(lines) + "\n"
    rows = []
    number_lines(patch, rows, [])

    def locate_label(label):
        numbers = [number for number, _, text in rows if label["at"] in text]
        if len(numbers) != 1:
            fail("%s: %r is on %d lines, expected one" % (id, label["at"], len(numbers)))
        return label | {"file": path, "line": numbers[0]}

    bugs = [locate_label(label) for label in bugs]
    ideal = [{"severity": b["severity"], "title": b["description"], "file": path, "line": b["line"]} for b in bugs]
    return struct(id = id, patch = patch, bugs = bugs, decoys = [locate_label(label) for label in decoys], ideal = ideal)

def new_bug(id, severity, line_text, description, *synonyms):
    """Labels a bug on the line that contains line_text. A finding must use one word of each |-separated group in synonyms."""
    return {"id": id, "severity": severity, "at": line_text, "description": description, "must_match_any": [group.split("|") for group in synonyms]}

def new_decoy(line_text, reason):
    return {"at": line_text, "reason": reason, "line_tolerance": 1}

def load_fixtures(directory):
    """Loads each subdirectory of directory that has a case.diff, with its expected.json and its optional ideal.json."""
    cases = fs.glob(directory.rstrip("/") + "/*/case.diff", ignored = True)
    if not cases:
        fail("no file matches */case.diff in " + directory)
    return [load_fixture(case.removesuffix("case.diff")) for case in cases]

def load_fixture(directory):
    expected = json.decode(fs.read(directory + "expected.json"), None)
    if type(expected) != "dict":
        fail(directory + "expected.json is not a JSON object")
    for label in expected.get("bugs", []) + expected.get("decoys", []):
        if type(label) != "dict" or type(label.get("file")) != "string" or type(label.get("line")) != "int":
            fail(directory + 'expected.json: each bug and decoy needs a "file" and a "line"')
    ideal = None
    if fs.exists(directory + "ideal.json"):
        ideal = json.decode(fs.read(directory + "ideal.json"), None)
        ideal = ideal.get("findings") if type(ideal) == "dict" else ideal
        if type(ideal) != "list":
            fail(directory + "ideal.json is not a JSON list of findings")
    return struct(
        id = expected.get("id", directory.split("/")[-2]),
        patch = fs.read(directory + "case.diff"),
        bugs = [{"id": "bug %d" % (i + 1), "severity": None, "must_match_any": []} | label for i, label in enumerate(expected.get("bugs", []))],
        decoys = expected.get("decoys", []),
        ideal = ideal,
    )
