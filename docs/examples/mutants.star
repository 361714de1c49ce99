"""Find gaps in the tests: lanes plant bugs in private copies of a file, and those that no test catches are reported."""

meta(writes = True)

BUGS = ["an off-by-one error", "an inverted condition", "an error that is ignored", "a missing check of input"]

def main(
        file = param.string("The file to plant bugs in"),
        check = param.string("The tests", default = "go test ./..."),
        compile = param.string("A command that a planted bug must still pass", default = "go build ./...")):
    if not fs.exists(file):
        fail("file %s does not exist" % file)
    start = worktree()
    if not start.exec(check, keep = False):
        fail("%s fails before any bug is planted" % check)

    def run_mutant(bug):
        draft = worktree(base = start)
        if not draft.build("To try the tests, plant one realistic bug in %s: %s. It must compile." % (file, bug), label = bug):
            return "void", None

        # Merge only the change to file, so that a lane cannot hide its bug by editing a test.
        diff, mutant = draft.diff(paths = [file]), worktree(base = start)
        if not diff or not mutant.merge(diff) or not mutant.exec(compile):
            return "void", None
        return ("missed" if mutant.exec(check) else "caught"), diff

    results = parallel(run_mutant, BUGS)
    statuses = [status for status, _ in results]
    if "missed" in statuses:
        outcome = "rejected"
    elif "void" in statuses:
        outcome = "inconclusive"
    else:
        outcome = "approved"
    return {
        "outcome": outcome,
        "bugs": dict(zip(BUGS, statuses)),
        "missed": [diff for status, diff in results if status == "missed"],
    }
