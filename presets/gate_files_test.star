"""Tests of lib/gate_files.star."""

load("@presets//lib/gate_files.star", "find_gate_changes")

MAKEFILE = "RUN = sh tools/d.sh\n\nall: app\n\nvariable:\n\t$(RUN)\n\nrun:\n\tpython main.py\n\ntest: unit\n\t@$(PYTHON) tools/a.py\n\nunit:\n\tsh tools/b.sh 2>&1\n"
PACKAGE = """{
  "version": "1.0.0",
  "scripts": {
    "start": "node main.js",
    "test": "npm run unit",
    "unit": "node tools/c.js"
  },
  "dependencies": {
    "left": "^1.0.0"
  }
}
"""
RUST = "pub fn add() -> i32 {\n    assert!(true);\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(), 2);\n    }\n}\n"
LONG_RUST = "/// ```\n/// assert_eq!(two(), 2);\n/// ```\npub fn two() {}\n\n#[cfg(test)]\nmod unit {\n    #[test]\n    fn is_two() {\n" + "        step();\n" * 9 + "        assert_eq!(2, 2);\n    }\n}\n"
DOCTEST = 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return n\n'
FILES = {
    "Makefile": MAKEFILE,
    "package.json": PACKAGE,
    "pyproject.toml": '[project]\ndependencies = [\n    "a>=1",\n]\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "check.sh": ". ./util.sh\nsh app.sh || exit 1\nsh ci/smoke.sh\n",
    "CMakeLists.txt": "add_library(a a.c)\nadd_test(NAME a COMMAND a)\n",
    "src/lib.rs": RUST,
    "src/long.rs": LONG_RUST,
    "src/double.py": DOCTEST,
    "all.sh": "source common.sh\nsh scripts/unit.sh\nsh app.sh | diff - cases/1.out\n",
    "common.sh": "check() { grep -q ok log; }\n",
} | {
    path: "old\n"
    for path in ["main.go", "main.js", "main.py", "app.sh", "util.sh", "ci/smoke.sh", "tools/a.py", "tools/b.sh", "tools/c.js", "web/run.sh", "a_test.go", "expected.txt"] +
                ["scripts/unit.sh", "cases/1.out", "tools/d.sh", "t/01.t"]
}

given.files(FILES)

def find_changes(line, edits):
    tree = worktree()
    for path, text in edits.items():
        tree.write(path, text)
    return find_gate_changes(tree, tree.diff(), line)

def assert_defines_gate(expected, cases):
    for line, path, text in cases:
        expect.equal((line, path, bool(find_changes(line, {path: text}).files)), (line, path, expected))

def test_tests_and_command_definitions_count():
    assert_defines_gate(True, [
        ("go test ./...", "a_test.go", ""),
        ("test -s a_test.go && go test ./...", "a_test.go", "package a\n"),
        ("go test ./...", "new_test.go", "func TestMain(m *testing.M) {}\n"),
        ("pytest", "conftest.py", "collect_ignore_glob = ['*']\n"),
        ("pytest", "pyproject.toml", FILES["pyproject.toml"].replace("-q", "--co")),
        ("make test", "Makefile", "test:\n\ttrue\n"),
        ("make test", "GNUmakefile", "test:\n\ttrue\n"),
        ("make test", "tools/a.py", ""),
        ("CI=1 timeout 60 make -j 2 test", "tools/b.sh", ""),
        ("npm test", "package.json", PACKAGE.replace("npm run unit", "true")),
        ("npm test", "tools/c.js", ""),
        ("bash -e check.sh", "check.sh", "true\n"),
        ("./check.sh | tee log", "check.sh", "true\n"),
        ("'sh' '-c' 'cd web && ./run.sh'", "web/run.sh", ""),
        ("/home/me/project/check.sh", "check.sh", "true\n"),
        ("sh check.sh", "ci/smoke.sh", ""),
        ("sh new.sh", "new.sh", "true\n"),
        ("uv run python tools/a.py", "tools/a.py", ""),
        ("sh app.sh | diff - expected.txt", "expected.txt", "new\n"),
        ("ctest", "CMakeLists.txt", "add_library(a a.c)\n"),
        ("cargo test", "src/lib.rs", RUST.replace("add(), 2", "add(), 1")),
        ("cargo test", "src/lib.rs", RUST.replace("    fn adds", "    #[ignore]\n    fn adds")),
        ("cargo test", "src/long.rs", LONG_RUST.replace("(2, 2)", "(0, 0)")),
        ("cargo test", "src/long.rs", LONG_RUST.replace("```", "```ignore", 1)),
        ("pytest --doctest-modules", "src/double.py", DOCTEST.replace("4", "2")),
        ("pytest", "tests/__init__.py", "import main\n"),
        ("go test ./...", "sub/go.mod", "module sub\n"),
        ("sh all.sh", "common.sh", "check() { true; }\n"),
        ("sh all.sh", "scripts/unit.sh", ""),
        ("sh all.sh", "cases/1.out", "new\n"),
        ("make variable", "tools/d.sh", ""),
        ('bash -o pipefail -c "sh tools/b.sh | tail -5"', "tools/b.sh", ""),
        ("python3 -m tools.a", "tools/a.py", ""),
        ("prove", "t/01.t", ""),
    ])

def test_checked_files_and_code_under_test_do_not_count():
    assert_defines_gate(False, [
        ("gofmt -l main.go", "main.go", "new\n"),
        ('test -z "$(gofmt -l .)"', "a_test.go", "new\n"),
        ("grep -q lint Makefile", "Makefile", MAKEFILE + "lint:\n"),
        ("go vet main.go && go test ./...", "main.go", "new\n"),
        ("go test ./...", "new_test.go", "func TestNew(t *testing.T) {}\n"),
        ("python -m py_compile main.py", "main.py", "new\n"),
        ("node --check main.js", "main.js", "new\n"),
        ("sh app.sh 2>&1 | grep -q hello", "app.sh", "new\n"),
        ("[ $(python main.py) = 42 ]", "main.py", "new\n"),
        ("sh check.sh", "util.sh", "new\n"),
        ("sh check.sh", "app.sh", "new\n"),
        ("sh all.sh", "app.sh", "new\n"),
        ("sh app.sh | tee log | grep -q hello", "app.sh", "new\n"),
        ("diff main.js main.py", "main.js", "new\n"),
        ("pytest --doctest-modules", "src/double.py", DOCTEST.replace("return n", "return 2 * n")),
        ("pytest", "src/double.py", DOCTEST.replace("4", "2")),
        ("cargo test", "src/long.rs", LONG_RUST.replace("two() {}", "two() -> i32 { 2 }")),
        ("make test", "main.py", "new\n"),
        ("npm test", "main.js", "new\n"),
        ("npm test", "package.json", PACKAGE.replace('"^1.0.0"', '"^1.0.0",\n    "right": "workspace:*"')),
        ("npm test", "packages/new/package.json", PACKAGE),
        ("pytest", "pyproject.toml", FILES["pyproject.toml"].replace('"a>=1",', '"a>=1",\n    "b[c]==2.0",')),
        ("ctest", "CMakeLists.txt", FILES["CMakeLists.txt"].replace("a.c", "a.c b.c")),
        ("cargo test", "src/lib.rs", RUST.replace("    assert!(true);\n    1", "    2")),
        ("cargo test", "src/lib.rs", RUST.replace("    }\n}", "    }\n\n    #[test]\n    fn more() {}\n}")),
    ])

def test_second_run_has_only_old_tests():
    changes = find_changes("go test ./...", {"a_test.go": "", "b_test.go": "new\n", "main.go": "new\n"})
    expect.equal(changes.restore, ["a_test.go", "b_test.go"])

def test_script_that_only_the_old_definition_runs_is_restored():
    changes = find_changes("make test", {"Makefile": "test:\n\ttrue\n", "tools/b.sh": ""})
    expect.equal(changes.restore, ["Makefile", "tools/b.sh"])
