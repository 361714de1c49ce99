"""Have other vendors vote on whether a claim is true."""

VERDICT = {
    "type": "object",
    "required": ["reason", "verdict"],
    "properties": {
        "reason": {"type": "string"},
        "verdict": {"enum": ["true", "false"]},
    },
}

# Each parameter is a flag of the command, and an argument of the MCP tool.
def main(
        claim = param.string("What to check"),
        size = param.int("How many vendors vote", default = 3, min = 1)):
    def judge(lane):
        return ask("Is this claim true?\n" + fence(claim), lane = lane, schema = VERDICT)

    replies = parallel(judge, panel(size, min = 1))
    return {
        # A reply that failed is false. It abstains, and has no data to read.
        "outcome": vote(replies, key = "verdict").outcome("true"),
        "reasons": {reply.lane: reply.data["reason"] if reply else reply.error.message for reply in replies},
    }
