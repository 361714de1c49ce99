"""Write a title and a description for a pull request, from this branch's commits and diff."""

load("@presets//lib/commands.star", "output_of")
load("@presets//lib/pull_request.star", "request_description")
load("@presets//lib/selection.star", "list_available_lanes")

BASES = ["origin/main", "main", "origin/HEAD", "origin/master", "master"]

def main(
        base = param.string("The target branch (default: origin/main, or else main or master)", default = None),
        lane = param.lane("The writer (default: the cheapest)", default = None),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    base = find_first_ref([base] if base else BASES)
    diff = changes(base = base + "...HEAD")
    if not diff:
        return {"title": None, "body": None, "base": base, "lane": None}
    commits = output_of(["git", "log", "--oneline", "--no-decorate", "--reverse", base + "..HEAD", "--"])
    description = request_description(commits, diff, lane or list_available_lanes("cheap"), timeout_s)
    return {"title": description["title"], "body": description["body"], "base": base, "lane": description["lane"]}

def find_first_ref(names):
    for name in names:
        found = exec(["git", "rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"])
        if found:
            return name
    fail(found.output.strip() or "branch %s does not exist; pass the target branch as base" % " or ".join(names))

def render(result):
    return "%s\n\n%s" % (result["title"], result["body"]) if result["lane"] else "This branch has no commit that changes anything since %s." % result["base"]
