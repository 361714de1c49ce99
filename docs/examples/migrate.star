"""Make one change in many files, each in a worktree of its own, and gather those that pass a check into one patch."""

meta(writes = True, max_calls = 1000)

def main(
        change = param.string("What to do to each file"),
        files = param.string("Which files, such as src/**/*.js"),
        check = param.string("A command that must still pass", default = "go test ./..."),
        apply = param.bool("Put the result in the checkout", default = False)):
    paths = fs.glob(files) or fail("no file matches " + files)
    start = worktree()
    if not start.verify(check):
        fail("%s fails before any change" % check)
    combined = worktree(base = start)

    def migrate_file(tree, path):
        prompt = "%s\n\nChange %s and no other file." % (change, path)
        for _ in range(2):
            built = tree.build(prompt, label = path)
            if not built:
                return built.error.message
            if len(tree.diff().files) > len(tree.diff(paths = [path]).files):
                return "other files were changed too"
            test = tree.verify(check)
            if test.status == "error":
                return test.why
            if test:
                return None if combined.merge(tree.diff()) else "the patch could not be merged"
            prompt = "Now %s fails. Fix %s.\n%s" % (check, path, fence(test.output[-4000:]))
        return "the check fails"

    def migrate(path):
        tree = worktree(base = start)
        problem = migrate_file(tree, path)
        tree.close()
        return problem

    failed = {path: why for path, why in zip(paths, parallel(migrate, paths, limit = 8)) if why}
    result = {"outcome": "inconclusive" if failed else "approved", "left": failed, "diff": combined.diff()}
    if not combined.verify(check):
        return result | {"outcome": "rejected", "why": "the files pass one by one, but not together"}
    if apply and not combined.apply():
        return result | {"outcome": "inconclusive", "why": "the patch conflicts with the checkout, so nothing was applied"}
    return result
