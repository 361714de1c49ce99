meta(writes = True)

def main():
    tree = worktree()
    tree.write("top.txt", "changed\n")
    return [tree.verify("true").status, tree.verify("true", restore = ["top.txt"]).status, tree.exec("false").code]
