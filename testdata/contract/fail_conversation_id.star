def main():
    ask("Question", lane = "a", conversation = "two words")
