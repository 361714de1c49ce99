def main():
    reply = ask("Question", lane = ["b", "a"])
    return [reply.text, budget().calls]
