"""Write a Conventional Commit message for what is staged, or else for all changes. It never commits."""

load("@presets//lib/commit_message.star", "format_commit_message", "request_commit_message")

meta(raw = True)

def main(
        lane = param.lane("The writer (default: the cheapest)", default = None),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    staged = changes(staged = True)
    diff = staged or changes()
    if not diff:
        fail("there are no changes to describe")
    message = request_commit_message(diff, lane, timeout_s)
    return {"subject": message["subject"], "body": message["body"], "staged": bool(staged), "lane": message["lane"]}

def render(result):
    return format_commit_message(result)
