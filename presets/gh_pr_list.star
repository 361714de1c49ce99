"""List a GitHub repository's pull requests, through the user's gh."""

load("@presets//lib/github.star", "PR_FIELDS", "format_result", "gh_list")

meta(raw = True)

def main(
        repo = param.string("OWNER/REPO (default: the current one)", default = None),
        limit = param.int(default = 30, min = 1),
        state = param.string(default = "open", choices = ["open", "closed", "merged", "all"]),
        base = param.string("The branch to merge into", default = None),
        assignee = param.string("A login, or @me", default = None)):
    return gh_list("pr", PR_FIELDS, {"--repo": repo, "--limit": limit, "--state": state, "--base": base, "--assignee": assignee})

def render(result):
    return format_result(result)
