"""List a GitHub repository's issues, through the user's gh."""

load("@presets//lib/github.star", "ISSUE_FIELDS", "format_result", "gh_list", "quote_label")

meta(raw = True)

def main(
        repo = param.string("OWNER/REPO (default: the current one)", default = None),
        limit = param.int(default = 30, min = 1),
        state = param.string(default = "open", choices = ["open", "closed", "all"]),
        label = param.string(default = None),
        assignee = param.string("A login, or @me", default = None)):
    return gh_list("issue", ISSUE_FIELDS, {"--repo": repo, "--limit": limit, "--state": state, "--label": quote_label(label), "--assignee": assignee})

def render(result):
    return format_result(result)
