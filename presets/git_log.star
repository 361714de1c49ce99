"""List commits, one to a line."""

load("@presets//lib/commands.star", "flags", "output_of", "whole_lines")

def main(
        revisions = param.string("Such as main..HEAD", default = "HEAD", min = 1),
        paths = param.list("Only commits that touch these", default = []),
        author = param.string("Only commits by this author", default = None),
        since = param.string("Such as: 2 weeks ago", default = None),
        limit = param.int("Maximum count", default = 30, min = 1)):
    options = {"--format": "%h %as %an: %s", "--max-count": limit, "--author": author, "--since": since}
    if revisions.startswith("-"):
        fail("revisions must not start with a dash")
    return output_of(["git", "log"] + flags(options) + [revisions, "--"] + paths)

def render(output):
    return whole_lines(output)
