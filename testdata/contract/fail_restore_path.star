meta(writes = True)

def main():
    worktree().verify("true", restore = ["../top.txt"])
