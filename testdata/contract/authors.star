meta(writes = True)

def main():
    tree = worktree()
    tree.build("First", lane = "a")
    tree.build("Second", lane = "a")
    return [[lane.key for lane in panel(2, exclude = author)] for author in [tree, tree.diff(), worktree(base = tree)]]
