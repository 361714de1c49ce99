def main():
    fs.read("../other.txt")
