"""Read a GitHub issue and its comments, through the user's gh."""

load("@presets//lib/github.star", "ISSUE_FIELDS", "format_result", "gh_view")

meta(raw = True)

def main(
        number = param.int("The number", min = 1),
        repo = param.string("OWNER/REPO (default: the current one)", default = None)):
    return gh_view("issue", ISSUE_FIELDS + ["stateReason", "closedAt", "milestone", "body", "comments"], repo, number)

def render(result):
    return format_result(result)
