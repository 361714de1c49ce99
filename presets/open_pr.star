"""Push a branch that has a run's patch and open a pull request with gh, after the user's approval.

A lane writes the summary. The outcome, the test result and the reviews are copied from the stored run.
"""

load("@presets//lib/commands.star", "flags", "output_of")
load("@presets//lib/format.star", "format_section", "join_paragraphs", "truncate_line", "truncate_middle")
load("@presets//lib/gate_files.star", "list_changed_lines")
load("@presets//lib/pull_request.star", "request_description", "validate_description")
load("@presets//lib/run_evidence.star", "HEADING", "format_evidence")
load("@presets//lib/stored_run.star", "load_requirements")

meta(writes = True, tool = False)

MAX_LISTED_COMMITS = 50
MAX_SUMMARY_BYTES = 10000

# Each captures the host and OWNER/REPO. The port of an SSH URL is not that of the API, and is omitted.
HTTP_URL = r"^https?://([^/]+)/([\w.-]+/[\w.-]+?)(?:\.git)?/?$"
SSH_URL = r"^(?:(?:git\+)?ssh://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|:/?|/)([\w.-]+/[\w.-]+?)(?:\.git)?/?$"

def main(
        job_id = param.string("The run that produced the patch", min = 1),
        branch = param.string("The local branch that has its commit", min = 1),
        base = param.string("The target branch (default: the remote's default branch)", default = None),
        remote = param.string("The remote to push to", default = "origin"),
        draft = param.bool("Open it as a draft", default = False),
        lane = param.lane("The summary's writer (default: the cheapest)", default = None)):
    run = load_run(job_id)
    remotes = output_of(["git", "remote"]).split()
    if remote not in remotes:
        fail("remote %r does not exist; %s" % (remote, "pass one of " + ", ".join(remotes) if remotes else "add it with git remote add"))

    # With several remotes, gh would select a repository by its own rules, which prefer the remote upstream.
    repository = find_repository(remote) if len(remotes) > 1 else None
    head = resolve_commit("refs/heads/" + branch)
    if not head:
        fail("branch %r does not exist; create it with: cli-bridge runs apply %s --branch NAME" % (branch, run.id))
    base = base or find_default_branch(remote, remotes)
    if base == branch:
        fail("branch and base are both %r, so the push would change the target branch; pass another branch" % base)
    base_commit = resolve_commit("refs/remotes/%s/%s" % (remote, base))
    if not base_commit:
        fail("base %r is not a known branch of %s; run git fetch %s, or pass another base" % (base, remote, remote))

    commits = output_of(["git", "log", "--format=%h %s", base_commit + ".." + head, "--"]).splitlines()
    diff = changes(base = base_commit + "..." + head)
    if not diff:
        fail("branch %r changes nothing relative to %s/%s, so there is no pull request to open" % (branch, remote, base))
    description = write_description(run, commits, diff, lane)
    title, body = description["title"], description["body"]
    log("%s\n\n%s" % (title, body))

    # The refspec names the commit, so a branch that moves while the approval is pending publishes nothing more.
    push = ["git", "push", "--no-follow-tags", "--recurse-submodules=no", "--", remote, "%s:refs/heads/%s" % (head, branch)]
    create = ["gh", "pr", "create"] + flags({"--repo": repository, "--head": branch, "--base": base, "--draft": draft, "--title": title, "--body": body})
    path = artifact("description.md", "# %s\n\n%s\n" % (title, body))
    action = act([push, create], format_approval_reason(branch, remote, base, commits, path))
    return describe_action(action) | description | {"branch": branch, "base": base, "remote": remote, "commits": commits}

def find_repository(remote):
    """Returns the repository that a push to remote reaches, as [HOST/]OWNER/REPO for gh's --repo."""
    url = output_of(["git", "remote", "get-url", "--push", "--", remote]).strip()
    for host, path in re.findall(HTTP_URL, url):
        return host + "/" + path
    for host, path in re.findall(SSH_URL, url) if ":" in url else []:
        # A host such as github-work is an alias from the SSH configuration, so gh must use its default host.
        is_alias = not re.search(r"\.[A-Za-z]+$", host)
        return path if is_alias else "%s/%s" % ("github.com" if host == "ssh.github.com" else host, path)
    fail("the push URL of remote %r is %r, which does not name a GitHub repository as HOST/OWNER/REPO; pass another remote" % (remote, url))

def resolve_commit(ref):
    """Returns the hash of the commit at ref, or None."""
    found = exec(["git", "rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"])
    return found.stdout.strip() if found else None

def find_default_branch(remote, remotes):
    prefix = "refs/remotes/%s/" % remote
    head = exec(["git", "rev-parse", "--verify", "--quiet", "--symbolic-full-name", prefix + "HEAD"])
    if head:
        return head.stdout.strip().removeprefix(prefix)

    # Only a clone records the remote's HEAD. With several remotes, gh might describe a different one.
    if len(remotes) == 1 and "gh" in setting("exec.enable"):
        view = exec(["gh", "repo", "view", "--json=defaultBranchRef"])
        repository = json.decode(view.stdout, None) if view else None
        name = type(repository) == "dict" and (repository.get("defaultBranchRef") or {}).get("name")
        if name:
            return name
    names = [name for name in ("main", "master") if resolve_commit(prefix + name)]
    if len(names) != 1:
        fail("cannot determine the default branch of %s; pass base, or run: git remote set-head %s --auto" % (remote, remote))
    return names[0]

def write_description(run, commits, diff, lane):
    """Returns a dict of the title, the body and the lane that wrote the summary, which is None if no lane did."""
    requirements = load_requirements(run)
    task, lanes = requirements["task"], lane or pool(mode = "cheap") or pool(host = True)
    summary = request_description("\n".join(reversed(commits)), diff, lanes, 600, task, validate_summary, required = False)
    if not summary:
        log("No lane wrote a summary, so the description has the commit's subject and the task.")
        summary = {"title": "", "body": format_section("Task", truncate_middle(task, 2000)), "lane": None}
    is_same_patch = run.diff and list_changes(run.diff) == list_changes(diff)
    body = join_paragraphs([
        summary["body"],
        format_section("Commits", "\n".join(list_commit_lines(commits))) if len(commits) > 1 else "",
        format_evidence(run, requirements["dod_cmd"]),
        "" if is_same_patch else "These results are for the run's patch, which differs from the diff of this pull request.",
    ])
    return summary | {"title": truncate_line(summary["title"] or commits[0].partition(" ")[2] or run.id, 200), "body": body}

def validate_summary(text):
    """Also rejects a summary that could hide or imitate the results that follow it."""
    if len(text) > MAX_SUMMARY_BYTES:
        return "it is longer than %d bytes" % MAX_SUMMARY_BYTES
    if re.search(r"(?im)<!--|<details|^\s*(```|~~~|<)", text):
        return "it contains HTML or a code block"
    if HEADING.lower() in text.lower():
        return "it contains the reserved heading %r" % HEADING
    return validate_description(text)

def list_changes(diff):
    return sorted([(file.path, list_changed_lines(file)) for file in diff.files])

def list_commit_lines(commits):
    omitted_count = len(commits) - MAX_LISTED_COMMITS
    return [truncate_line(commit) for commit in commits[:MAX_LISTED_COMMITS]] + (["and %d more" % omitted_count] if omitted_count > 0 else [])

def format_approval_reason(branch, remote, base, commits, description_path):
    """The list of commits comes last, because act truncates a long reason."""
    reason = "Push %s to %s, and open a pull request into %s. Its description is also in %s" % (branch, remote, base, description_path)
    if len(commits) == 1:
        return reason
    others = "1 other commit" if len(commits) == 2 else "%d other commits" % (len(commits) - 1)
    return "%s; the push also publishes %s that %s/%s lacks: %s" % (reason, others, remote, base, "; ".join(list_commit_lines(commits[1:])))

def describe_action(action):
    """Returns the outcome of the push and of gh pr create, with the URL."""
    result = {"outcome": "inconclusive", "why": None, "url": None, "pushed": bool(action.results and action.results[0])}
    if not action.approved:
        return result | {"outcome": "rejected", "why": "the user declined, so nothing was pushed"}
    if not action:
        step = "the branch was pushed, but gh pr create" if result["pushed"] else "git push"
        return result | {"why": "%s failed: %s" % (step, action.results[-1].output.strip()[-2000:])}
    urls = re.findall(r"(?m)^https?://\S+", action.results[-1].stdout) if action.results else []
    return result | {"outcome": None, "url": urls[-1] if urls else None}

def render(result):
    if result["outcome"]:
        return "**No pull request was opened**: " + result["why"]
    return "Opened a pull request from %s into %s: %s" % (result["branch"], result["base"], result["url"] or "gh printed no URL")
