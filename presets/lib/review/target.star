"""Resolves a review preset's arguments to a diff."""

load("../commands.star", "flags", "get_stdout", "output_of")

def load_target(base, diff, staged = False, pr = None, repo = None):
    """Returns the .diff, its .base for a report, and whether it is .local to the run's directory."""
    selectors = [name for name, value in [("diff", diff), ("pr", pr), ("base or staged", staged or base not in (None, "", "HEAD"))] if value]
    if len(selectors) > 1:
        fail("%s are mutually exclusive; pass only one" % " and ".join(selectors))
    if repo and not pr:
        fail("repo requires pr, the number of the pull request")
    if pr:
        return struct(diff = changes(patch = read_pr_diff(pr, repo)), base = "%s#%d" % (repo or "", pr), local = False)
    if diff or diff == "" and not selectors:  # some MCP hosts send "" for an omitted argument
        return struct(diff = changes(patch = diff), base = None, local = False)

    # A base of None means HEAD, and also works in a repository without commits.
    return struct(diff = changes(base = None if base == "HEAD" else base, staged = staged), base = base or "HEAD", local = True)

def read_pr_diff(pr, repo):
    """Returns the exact patch. gh has --allow-escape-sequences only from 2.97."""
    command, operands = ["gh", "pr", "diff", "--color=never"], flags({"--repo": repo}) + ["--", str(pr)]
    result = exec(command + ["--allow-escape-sequences"] + operands)
    return output_of(command + operands) if not result and "unknown flag" in result.output else get_stdout(result, "gh")
