"""Read a GitHub pull request with its files, reviews and comments, through the user's gh."""

load("@presets//lib/github.star", "PR_FIELDS", "format_result", "gh_view")

meta(raw = True)

def main(
        number = param.int("The number", min = 1),
        repo = param.string("OWNER/REPO (default: the current one)", default = None)):
    details = ["mergeable", "mergedAt", "reviewDecision", "additions", "deletions", "changedFiles", "body", "files", "reviews", "comments"]
    return gh_view("pr", PR_FIELDS + details, repo, number)

def render(result):
    return format_result(result)
