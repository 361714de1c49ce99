meta(writes = True)

def main():
    worktree().write("top.txt/child.txt", "text")
