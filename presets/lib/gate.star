"""The test gate: whether a worktree's patch passes the project's own test command."""

load("ballot.star", "format_ballot", "request_ballot")
load("diffs.star", "format_patch")
load("format.star", "format_section", "join_paragraphs", "truncate_middle")
load("gate_files.star", "find_gate_changes")
load("tests.star", "parse_command_param")

ACCEPT_QUESTION = """A builder changed tests, or the files that define the test command, and the command passes only with those changes.
Approve if the task calls for them, and they check as much as before. Reject if one hides a failure, by removing, skipping or loosening a check."""

def new_gate(dod_cmd, timeout_s = None, env = None, judges = None):
    """Returns the gate for a param.command, or None without one. judges are the lanes that may accept changed tests."""
    cmd = parse_command_param(dod_cmd)
    if not cmd:
        return None
    line = cmd if type(cmd) == "string" else " ".join(["'%s'" % word.replace("'", '"') for word in cmd])
    return struct(text = dod_cmd, cmd = cmd, line = line, timeout_s = timeout_s, env = env, judges = judges)

def run_gate(tree, gate, restore = None):
    return tree.verify(gate.cmd, timeout_s = gate.timeout_s, env = gate.env, restore = restore)

def check_patch(tree, gate, task):
    """Tests the patch of tree, and returns a dict whose status is one of these:

    passed, failed: the result of the test command.
    error: the command gave no verdict, and the patch is not the cause.
    unchanged: the patch is empty, and the command passes.
    weakened: a reviewer rejected the patch's changes to the tests.
    unreviewed: no reviewer returned a verdict on those changes.
    """
    test, diff = run_gate(tree, gate), tree.diff()
    changes = find_gate_changes(tree, diff, gate.line)
    check = {
        "status": test.status,
        "test": test,
        "changed_tests": ["%s (%s)" % (file.old_path or file.path, file.status) for file in changes.files],
        "restored_test": None,
        "test_review": None,
    }
    if not test:
        return check
    if not diff:
        return check | {"status": "unchanged"}
    if changes.restore:
        log("The patch changes tests or the test command, so the command also runs with those restored.")
        check["restored_test"] = run_gate(tree, gate, changes.restore)
    if not changes.has_inline and (not changes.restore or check["restored_test"]):
        return check
    ballot = review_test_changes(tree, gate, task, check)
    statuses = {"approve": "passed", "reject": "weakened"}
    return check | {"status": statuses.get(ballot and ballot["verdict"], "unreviewed"), "test_review": ballot}

def review_test_changes(tree, gate, task, check):
    """Returns the ballot of a lane whose family did not build, or None if there is no such lane."""
    lanes = panel(3, exclude = [tree], among = gate.judges, min = 0)
    if not lanes:
        return None
    restored = check["restored_test"]
    return request_ballot(lanes, ACCEPT_QUESTION, [
        format_section("The task", task),
        format_section("The test command", gate.text),
        format_section("The builder changed or removed these", "\n".join(check["changed_tests"])),
        format_section("The output with those files restored", truncate_middle(restored.output)) if restored != None and not restored else "",
        format_section("The diff, already applied to the files in this directory", format_patch(tree.diff())),
    ], cwd = tree)

def run_baseline(tree, gate, test):
    """Returns the gate's result without the patch, given its result with it."""
    if test.baseline != None:
        return test.baseline
    return run_gate(tree, gate, ["."]) if tree.diff() else test

def build_repair_prompt(check):
    """Returns the prompt that explains a failed check_patch result to the builder."""
    if check["status"] == "weakened":
        return join_paragraphs([
            "The test command passes only with your changes to these files, and a reviewer refused them. Restore them, and fix the cause of the failure.",
            fence("\n".join(check["changed_tests"])),
            format_section("The reviewer's reason", check["test_review"]["reason"]),
        ])
    test = check["test"]
    exit_status = "did not end in time" if test.timed_out else "exited with %d" % test.code
    return join_paragraphs([
        "The command %s. Fix the cause, and do not weaken the tests." % exit_status,
        fence(truncate_middle(test.output)),
        format_section(
            "Git ignores these files, so your changes to them are not in the patch and were not tested. " +
            "Move what is needed to a path that is not ignored, correct .gitignore, or declare the dependency in the manifest",
            "\n".join(test.excluded),
        ),
    ])

def format_check(check, baseline = None):
    """Formats the details of a check_patch result, without its status."""
    test, restored, ballot = check["test"], check["restored_test"], check["test_review"]
    if test == None:
        return ""
    return join_paragraphs([
        format_dependency_note(test),
        format_section("Changed, but ignored by git, so neither tested nor in the patch", "\n".join(test.excluded)),
        format_section("Tests that were changed or removed", "\n".join(check["changed_tests"])),
        restored != None and "With those restored, the test command %s." % ("passes" if restored else "fails"),
        ballot and "The review of those changes:\n" + format_ballot(ballot),
        not test and format_section("The failing test", truncate_middle(test.output, 500)),
        test.timed_out and "To allow more time, raise dod_timeout_s.",
        format_baseline(test.baseline if baseline == None else baseline),
        baseline != None and not baseline and format_section("The command did not get these ignored paths, unless .worktreeinclude names them", "\n".join(test.left_out)),
    ])

def format_dependency_note(test):
    if test == None or not test.builder_dependencies:
        return ""
    return "The patch changes a manifest or a lock file, so it was tested with the builder's dependencies: install them after you apply it."

def format_baseline(baseline):
    if baseline == None:
        return ""
    return "Baseline: without the patch, the test command %s." % ("passes" if baseline else "fails too")
