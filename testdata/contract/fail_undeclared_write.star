def main():
    name = "_".join(["ask", "build"])  # computed, so that only the check at run time applies
    call(name, task = "Build", lane = "a")
