meta(writes = True)

def main():
    tree = worktree()
    return [bool(tree.build("Build", lane = "c")), [file.path for file in tree.diff().files]]
