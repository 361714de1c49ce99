def main():
    paths = [artifact("report.md", text) for text in ["first", "second", "first"]]
    return [[fs.read(path) for path in paths], fs.exists(paths[0]), paths[0] == paths[2]]
