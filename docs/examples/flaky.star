"""Measure how often a test fails, have a lane remove the cause, and measure again."""

load("@presets//lib/tests.star", "touched_tests")

meta(writes = True)

def main(
        test = param.string("The command that sometimes fails"),
        runs = param.int("How often to run it", default = 30, min = 2),
        tries = param.int("How many fixes to try", default = 3, min = 1)):
    tree = worktree()

    phase("measuring")
    failures = [result for result in [tree.exec(test, keep = False) for _ in range(runs)] if not result]
    rate = "%d of %d runs" % (len(failures), runs)
    if len(failures) in (0, runs):
        return {"outcome": "inconclusive", "why": "the test does not appear flaky: it failed in " + rate}

    # With no fix, this many passes in a row would be a 1 in 1,000 chance.
    required_passes = math.ceil(math.log(0.001) / math.log(1 - len(failures) / runs))

    def find_first_failure():
        for _ in range(required_passes):
            result = tree.exec(test, keep = False)
            if not result:
                return result
        return None

    prompt = "%s fails in %s. Remove the cause. Do not skip, retry or weaken the test, and add no sleep." % (test, rate)
    failure = failures[0]
    for number in range(tries):
        phase("fix %d" % (number + 1))
        built = tree.build(prompt + "\n" + fence(failure.output[-4000:]))
        if not built:
            return {"outcome": "inconclusive", "why": built.error.message}
        failure, diff = find_first_failure(), tree.diff()
        if failure == None:
            why = "the test failed in %s, and then passed %d in a row" % (rate, required_passes)
            return {"outcome": "approved" if diff else "inconclusive", "why": why, "changed_tests": touched_tests(diff, test), "diff": diff}
        prompt = "It still fails."
    return {"outcome": "rejected", "why": "the test still fails", "diff": tree.diff()}
