meta(writes = True)

def main():
    tree = worktree(dir = "sub")
    tree.build("Build", lane = "a")
    tree.write("written.txt", "written\n")
    exists = [tree.exists(path) for path in ["inner.txt", "top.txt", "../top.txt"]]
    diffs = [[file.path for file in diff.files] for diff in [tree.diff(), tree.diff(paths = ["built.txt"])]]
    exists.append(worktree(base = tree, hide = ["inner.txt"]).exists("inner.txt"))
    return [tree.read("inner.txt"), exists, diffs, tree.apply(zone = "built.txt").outside, tree.apply(zone = ".").files, fs.glob("**")]
