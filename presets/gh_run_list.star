"""List a GitHub repository's workflow runs, through the user's gh."""

load("@presets//lib/github.star", "format_result", "gh_list")

meta(raw = True)

def main(
        repo = param.string("OWNER/REPO (default: the current one)", default = None),
        limit = param.int("Maximum count", default = 30, min = 1),
        status = param.string("Such as in_progress, success or failure", default = None),
        workflow = param.string("Only runs of this workflow", default = None),
        branch = param.string("Only runs on this branch", default = None)):
    fields = ["databaseId", "displayTitle", "workflowName", "status", "conclusion", "event", "headBranch", "createdAt", "url"]
    return gh_list("run", fields, {"--repo": repo, "--limit": limit, "--status": status, "--workflow": workflow, "--branch": branch})

def render(result):
    return format_result(result)
