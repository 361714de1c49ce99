"""List a GitHub repository's releases, through the user's gh."""

load("@presets//lib/github.star", "format_result", "gh_list")

meta(raw = True)

def main(
        repo = param.string("OWNER/REPO (default: the current one)", default = None),
        limit = param.int("Maximum count", default = 30, min = 1)):
    return gh_list("release", ["tagName", "name", "isLatest", "isDraft", "isPrerelease", "publishedAt"], {"--repo": repo, "--limit": limit})

def render(result):
    return format_result(result)
