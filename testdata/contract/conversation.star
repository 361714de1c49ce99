def main():
    replies = [ask("Question", lane = "a", conversation = id) for id in ["topic", "topic", "new"]]
    return [[reply.new_conversation, len(reply.conversation)] for reply in replies]
