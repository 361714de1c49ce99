meta(writes = True)

def main():
    worktree().diff(paths = ["../top.txt"])
