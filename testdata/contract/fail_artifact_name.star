def main():
    artifact(".", "text")
