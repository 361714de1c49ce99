"""Have other families review a diff for correctness, security, tests and maintainability.

The verdict is ship, ship with nits, fix-first, block, or incomplete if any part was not reviewed.
"""

load("@presets//lib/review/engine.star", "run_review")
load("@presets//lib/review/report.star", "format_review")
load("@presets//lib/review/target.star", "load_target")

ROLES = {
    "correctness": "correctness: wrong logic, bounds, missing values, error handling, races, leaks, and callers that the change breaks",
    "security": "security: untrusted input, missing checks of who may do what, secrets, and unsafe defaults",
    "tests": "tests: changed behaviour that no test covers, and tests that were weakened or cannot fail. A missing test is at most medium",
    "maintainability": "maintainability: misleading names and comments, duplicated logic, dead code, and work that grows faster than its input",
}

def main(
        base = param.string("A commit or range; untracked files count", default = "HEAD"),
        diff = param.string("A patch to review instead", default = None),
        staged = param.bool("Only what is staged", default = False),
        pr = param.int("Or a pull request, through gh", default = None, min = 1),
        repo = param.string("Its OWNER/REPO", default = None),
        lanes = param.list("The reviewers", items = "lane", default = []),
        author_lane = param.lane("Author (default: the host)", default = None),
        severity_filter = param.string("Minimum severity", default = "info", choices = ["blocker", "high", "medium", "low", "info"]),
        output_format = param.string(default = "markdown", choices = ["markdown", "json", "sarif"]),
        part_bytes = param.int("Diff bytes per call", default = 100000, min = 1000),
        timeout_s = param.float("Seconds per call", default = 600, min = 0),
        project_instructions = param.bool("Give reviewers AGENTS.md and the like", default = True)):
    result = run_review(ROLES, load_target(base, diff, staged, pr, repo), lanes, author_lane or None, severity_filter, timeout_s, part_bytes, project_instructions)
    return {"tool": "review_diff"} | result | {"output_format": output_format}

def render(result):
    return format_review(result)
