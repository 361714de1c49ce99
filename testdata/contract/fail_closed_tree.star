meta(writes = True)

def main():
    tree = worktree()
    tree.close()
    tree.close()
    tree.read("top.txt")
