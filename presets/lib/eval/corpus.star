"""The built-in fixtures. A model wrote these diffs and their labels, so they are model-labelled."""

load("corpus/c.star", "C")
load("corpus/go.star", "GO")
load("corpus/java.star", "JAVA")
load("corpus/python.star", "PYTHON")
load("corpus/rust.star", "RUST")
load("corpus/scripts.star", "SCRIPTS")
load("corpus/typescript.star", "TYPESCRIPT")

CORPUS = GO + PYTHON + TYPESCRIPT + JAVA + RUST + C + SCRIPTS
