"""Ask one lane a question, with read-only access to the files."""

def main(
        lane = param.lane("A lane, or lane:model"),
        task = param.string("The question", min = 1),
        model = param.string("Model override", default = None),
        effort = param.string("Reasoning effort", default = None, choices = ["minimal", "low", "medium", "high", "xhigh", "max"]),
        role = param.string("reviewer, security, planner, devil, or a persona sentence", default = None),
        images = param.list("Image paths", default = []),
        conversation = param.string('"new", or an id to continue', default = None),
        timeout_s = param.float("Timeout, seconds", default = 600, min = 0),
        agent = param.string("Only plan; ask_build edits", default = None)):
    if agent not in (None, "", "plan"):
        fail("agent is %r, but ask is read-only; to have %s edit files, use ask_build" % (agent, lane))
    return ask(task, lane = lane, model = model, effort = effort, role = role, images = images, conversation = conversation, timeout_s = timeout_s)

def render(reply):
    if reply.new_conversation:
        return "[conversation: %s is new, and has no earlier turns]\n\n%s" % (reply.conversation, reply.text)
    return "[conversation: %s]\n\n%s" % (reply.conversation, reply.text) if reply.conversation else reply.text
