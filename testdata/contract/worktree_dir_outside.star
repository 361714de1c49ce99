meta(writes = True)

def main():
    tree = worktree(dir = "../new")
    tree.build("Build", lane = "a")
    return [tree.exists("top.txt"), tree.apply().files, fs.glob("**")]
