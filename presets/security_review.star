"""Have other families audit a diff for injection, access control, secrets and data exposure.

Has the verdicts of review_diff, and reports residual risk.
"""

load("@presets//lib/review/engine.star", "run_review")
load("@presets//lib/review/report.star", "format_review")
load("@presets//lib/review/target.star", "load_target")

ROLES = {
    "injection": "injection: input that reaches a query, a shell, a path, a template, a page or a deserialiser without being made safe",
    "access": "authentication and access control: checks that are missing, bypassable or in the wrong order, sessions, and one user reaching another's data",
    "secrets": "secrets and cryptography: keys in code or logs, weak or home-made algorithms, guessable randomness, and skipped verification",
    "exposure": "data exposure and request forgery: private data in responses, errors or logs, and requests or redirects to an address that a user chooses",
}

LIMITS = "Only the diff was audited: not dependencies, configuration or the running system."

def main(
        base = param.string("A commit or range; untracked files count", default = "HEAD"),
        diff = param.string("A patch to review instead", default = None),
        staged = param.bool("Only what is staged", default = False),
        pr = param.int("Or a pull request, through gh", default = None, min = 1),
        repo = param.string("Its OWNER/REPO", default = None),
        lanes = param.list("The reviewers", items = "lane", default = []),
        author_lane = param.lane("Author (default: the host)", default = None),
        severity_filter = param.string("Minimum severity", default = "info", choices = ["blocker", "high", "medium", "low", "info"]),
        output_format = param.string("The form of the report", default = "markdown", choices = ["markdown", "json", "sarif"]),
        part_bytes = param.int("Diff bytes per call", default = 100000, min = 1000),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    result = run_review(ROLES, load_target(base, diff, staged, pr, repo), lanes, author_lane or None, severity_filter, timeout_s, part_bytes)
    return {"tool": "security_review"} | result | {"residual_risk": (result["residual_risk"] + " " + LIMITS).strip(), "output_format": output_format}

def render(result):
    return format_review(result)
