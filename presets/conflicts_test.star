"""Tests of lib/conflicts.star."""

load("@presets//lib/conflicts.star", "list_dropped_sides", "list_unresolved")

def format_conflict(user_side, patch_side):
    return "<<<<<<< checkout\n%s=======\n%s>>>>>>> patch\n" % (user_side, patch_side)

def new_diff(files):
    tree = worktree()
    for path, text in files.items():
        tree.write(path, text)
    return tree.diff()

def test_one_sided_resolution_is_detected():
    conflicted = "first\n" + format_conflict("user\n", "patch\n") + "last\n"
    for resolution, expected in [
        ("user\npatch\n", []),
        ("patch\nuser\n", []),
        ("user and patch\n", []),
        ("patch\n", ["user's"]),
        ("\n    patch\n", ["user's"]),
        ("user\n", ["patch's"]),
    ]:
        expect.equal((resolution, list_dropped_sides(conflicted, "first\n" + resolution + "last\n")), (resolution, expected))

def test_each_conflict_is_checked():
    conflicted = format_conflict("a\n", "b\n") + "middle\n" + format_conflict("c\n", "d\n")
    expect.equal(list_dropped_sides(conflicted, "a\nb\nmiddle\nd\n"), ["user's"])
    expect.equal(list_dropped_sides(conflicted.replace("\n", "\r\n"), "a\r\nmiddle\r\nc\r\nd\r\n"), ["patch's"])

def test_side_that_contains_the_other_drops_nothing():
    expect.equal(list_dropped_sides(format_conflict("a\n", "a\nb\n"), "a\nb\n"), [])

def test_restored_deletion_drops_the_deleting_side():
    expect.equal(list_dropped_sides("first\n" + format_conflict("", "patch\n"), "first\npatch\n"), ["user's"])

def test_markers_are_distinguished_from_content():
    diff = new_diff({"conflict.txt": "a\n=======\nb\n", "heading.md": "Heading\n=======\n", "moved.txt": "<<<<<<< checkout\n", "fixture.txt": ">>>>>>> theirs\n"})
    expect.equal(list_unresolved(diff, ["conflict.txt"], {"fixture.txt": [">>>>>>> theirs"]}), ["conflict.txt", "moved.txt"])
