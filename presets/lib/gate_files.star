"""Finds the changes in a patch that could make a test command pass by weakening it."""

load("diffs.star", "get_changed_paths")
load("shell.star", "get_basename", "get_inline_code", "get_option", "get_script", "list_operands", "list_package_scripts", "list_recipes", "parse_commands")
load("tests.star", "TEST_PATH")

EXPECTED_OUTPUT = r"(?i)\.(golden|snap|expected|approved)(\.\w+)?$|(^|/)(expected|golden)[^/]*(/|$)"

# A test runner or a linter reads these as soon as they exist.
RUNNER_CONFIG = (
    r"(^|/)(conftest\.py|tests?/__init__\.py|sitecustomize\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|GNUmakefile|makefile|\.npmrc|\.rspec" +
    r"|(jest|vitest|playwright|cypress|karma|ava|eslint)\.(config|conf|workspace|setup)\.\w+|\.(mocharc|eslintrc|nycrc|golangci)[.\w]*|\.eslintignore" +
    r"|phpunit\.xml[.\w]*|\.?ruff\.toml|\.flake8|\.?mypy\.ini|\.cargo/config[.\w]*|\.mvn/\w+\.config|nextest\.toml)$"
)

# These define commands, where they exist already or the command uses them.
TASK_FILE = (
    r"(^|/)(Makefile|[\w.-]+\.mk|\.?[Jj]ustfile|Rakefile|Taskfile\.ya?ml|gradlew|mvnw|package\.json|turbo\.json|pnpm-workspace\.yaml|deno\.jsonc?" +
    r"|tsconfig[\w.-]*\.json|vite\.config\.\w+|pyproject\.toml|setup\.cfg|Cargo\.toml|composer\.json)$"
)

# These mostly list sources, so they count only where a changed line is about tests.
BUILD_FILE = r"(^|/)(CMakeLists\.txt|[\w.-]+\.cmake|meson\.build|BUILD(\.bazel)?|pom\.xml|[\w.-]+\.gradle(\.kts)?|build\.sbt|[\w.-]+\.csproj)$"
TEST_SETTING = r"(?i)test|surefire|failsafe|skip|exclude|enabled|ignoreFailures|NDEBUG|<modules?>|add_subdirectory"

# A line of a manifest that only declares a dependency or a version, which is not part of the command.
DEPENDENCY_LINE = "|".join([
    r"^[\s\[\]{},]*$|^\s*#",
    r"""^\s*"[^"]+":\s*"(?:[~^<>=]*\s*\d|\*"|latest"|(?:workspace|catalog|file|link|npm|github):)[^"&|;]*"?,?\s*$""",
    r"""^\s*"?\w*[dD]ependencies"?\s*[:=]|^\s*\[[\w.-]*dependenc[\w.-]*\]""",
    r"""^\s*[\w.-]+\s*=\s*(?:"[~^<>=]*\s*\d|\{.*\b(?:version|path|git|workspace)\s*=)""",
    r"""^\s*"\w[\w.\[\],-]*\s*(?:[<>~!]=?|==)\s*\d[^"]*",?\s*$""",
])

# A script that another script starts is the project's own code, unless it is named as a check or loses one.
CHECK_SCRIPT = r"(?i)(^|[/_.-])(checks?|verify|validate|lint|ci|smoke|unit|integration|e2e|run_?tests?)([/_.-]|$)"
CHECK_CODE = r"\b(assert\w*|grep -\w*q|cmp|pytest|ctest|(go|cargo|npm|pnpm|yarn|make) test)\b|\bdiff +[-\w\"$]"

# A new file with one of these lines changes which tests run.
RUNNER_HOOK = r"(?m)^\+(func TestMain\(|\[tool(\.|:)pytest)"
DOCTEST_SETTING_FILES = ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "Makefile"]

# These read the files that they are given, and run no test.
STATIC_CHECKERS = [
    "[",
    "black",
    "cat",
    "cd",
    "echo",
    "egrep",
    "eslint",
    "false",
    "fgrep",
    "flake8",
    "gofmt",
    "gofumpt",
    "grep",
    "head",
    "jq",
    "ls",
    "mypy",
    "prettier",
    "rg",
    "ruff",
    "rustfmt",
    "shellcheck",
    "tail",
    "test",
    "true",
    "wc",
]

MAX_TRACED_LINES = 50

def find_gate_changes(tree, diff, line):
    """Returns the changes to existing tests, and to the files that define the shell line.

    files lists them. restore contains the paths to leave out of a second run of the line.
    has_inline is true if a test changed inside a source file, which cannot be restored alone.
    """
    commands = parse_commands(line)
    traced = trace_defining_files(tree, diff, line)
    executed = get_changed_paths(tree.diff(paths = [path for path in traced if tree.exists(path)]))
    unresolved = [path for path in traced if not tree.exists(path)]
    operands = [word for command in commands for word in list_operands(command.words)]
    checked = [word for command in commands if get_basename(command.words[0]) in STATIC_CHECKERS for word in list_operands(command.words)]
    is_static = all([get_basename(command.words[0]) in STATIC_CHECKERS for command in commands])

    def defines_gate(file):
        path = file.old_path or file.path
        if path in executed or is_named(path, unresolved):
            return not has_only_dependency_changes(file)
        if is_named(path, checked) and not is_test(path) or is_static and not re.search(RUNNER_CONFIG, path):
            return False
        if file.status == "added":
            is_nested_module = path.endswith("/go.mod")  # go test ./... leaves its packages out
            return is_nested_module or bool(re.search(RUNNER_CONFIG, path) or re.search(RUNNER_HOOK, file.patch))
        if re.search(BUILD_FILE, path):
            return any([re.search(TEST_SETTING, changed) for changed in list_changed_lines(file)])
        if is_test(path) or re.search(RUNNER_CONFIG, path):
            return True
        return bool(re.search(TASK_FILE, path)) and not has_only_dependency_changes(file)

    files = [file for file in diff.files if defines_gate(file)]
    inline = [file for file in diff.files if not is_static and file not in files and weakens_inline_test(tree, file, line)]

    # A new test may need a changed helper, so the second run has only the old tests.
    added_tests = [file.path for file in diff.files if file.status == "added" and is_test(file.path) and not is_named(file.path, operands)]
    restore = [path for file in files for path in (file.old_path, file.path) if path]
    return struct(files = files + inline, restore = sorted(set(restore + added_tests)) if files else [], has_inline = bool(inline))

def is_test(path):
    return bool(re.search(TEST_PATH, path) or re.search(EXPECTED_OUTPUT, path))

def is_named(path, words):
    """Reports whether a word may name a path of a diff, given that either may lack leading directories."""
    for word in words:
        word = re.sub(r"^(\.\.?/|\$\w*/)+", "", word)
        if ("/" + path).endswith("/" + word) or word.startswith(("/", "~")) and word.endswith("/" + path):
            return True
    return False

def list_changed_lines(file):
    hunks = file.patch.partition("\n@@")[2]
    return [line[1:] for line in hunks.split("\n") if line.startswith(("+", "-"))]

def has_only_dependency_changes(file):
    is_manifest = file.status == "modified" and file.path.endswith((".json", ".toml"))
    return is_manifest and all([re.search(DEPENDENCY_LINE, line) for line in list_changed_lines(file)])

def weakens_inline_test(tree, file, line):
    """Reports whether a source file loses a line of an inline test, or gains one that skips it."""
    if (file.old_path or "").endswith(".rs"):
        return weakens_rust_test(tree, file)
    if not re.search(r"(?m)^-\s*>>> |^ \s*>>> .*\n-\s*[^\s\"']|^\+.*doctest: *\+SKIP", file.patch):
        return False
    return "doctest" in line or any([tree.exists(path) and "doctest" in tree.read(path) for path in DOCTEST_SETTING_FILES])

def weakens_rust_test(tree, file):
    if re.search(r"(?m)^-\s*//[/!]\s*assert|^-\s*//[/!]\s*```(rust)?\n\+.*```.*\w", file.patch):
        return True

    # By convention the test module ends its file.
    text = tree.read(file.path) if tree.exists(file.path) else ""
    modules = re.findall(r"(?m)^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{", text)
    module_line = text.partition(modules[0])[0].count("\n") + 1 if modules else None
    is_in_tests = False
    for line in file.patch.partition("\n+++ ")[2].split("\n"):
        if line.startswith("@@"):
            first_line = int(re.findall(r"\+(\d+)", line)[0])
            is_in_tests = bool(re.search(r"@@ .*@@.*\b(mod|fn) \w*test", line)) or module_line != None and first_line >= module_line
        elif re.search(r"^[ -]\s*(#\[(\w+::)?test\b|#\[cfg\(test\)\]|mod tests\b)", line):
            is_in_tests = True
        if is_in_tests and re.search(r"^-\s*\S|^\+\s*(#\[(ignore|should_panic|cfg\()|return\b|/\*)", line) and not re.search(r"^-\s*(use |//)", line):
            return True
    return False

def trace_defining_files(tree, diff, line):
    """Returns the scripts, task files and expected output that a shell line uses, directly or through one another."""
    executed, pending = [], [struct(line = line, dir = "", is_in_script = False)]
    for _ in range(MAX_TRACED_LINES):
        if not pending:
            break
        item = pending.pop(0)
        dir = item.dir
        for command in parse_commands(item.line):
            if command.words[0] == "cd":
                dir = join_path(dir, command.words[-1])
                continue
            step = trace_command(tree, diff, command, dir, item.is_in_script)
            lines = step.lines
            if step.path and step.path not in executed:
                executed.append(step.path)
                lines = lines + list_removed_code(diff, step.path)
            pending += [struct(line = line, dir = step.dir, is_in_script = step.is_script) for line in lines]
    return executed

def trace_command(tree, diff, command, dir, is_in_script):
    """Returns the file that defines a simple command, and the shell code that it runs in turn."""
    words, program = command.words, get_basename(command.words[0])

    def new_step(path, lines, dir = dir, is_script = is_in_script):
        return struct(path = path, lines = lines, dir = dir, is_script = is_script)

    def read_file(path):
        return tree.read(path) if tree.exists(path) else ""

    if get_inline_code(words):
        return new_step(None, [get_inline_code(words)])
    if program in ("make", "gmake", "just"):
        dir = join_path(dir, get_option(words, ["-C", "--directory"]) or ".")
        path = join_path(dir, get_option(words, ["-f", "--file"]) or ("justfile" if program == "just" else "Makefile"))
        return new_step(path, list_recipes(read_file(path), list_operands(words, ["-C", "-f", "-j"])), dir, False)
    if program in ("npm", "pnpm", "yarn") or words[:2] == ["bun", "run"]:
        dir = join_path(dir, get_option(words, ["-C", "--prefix", "--dir", "--cwd"]) or ".")
        path = join_path(dir, "package.json")
        names = [name for name in list_operands(words, ["-C", "--prefix", "--dir", "--cwd", "--filter", "-w"]) if name != "run"]
        return new_step(path, list_package_scripts(read_file(path), names[0]) if names else [], dir, False)

    if program in ("diff", "cmp"):  # a file that is compared with a program's output contains the expected output
        files = [join_path(dir, word) for word in list_operands(words) if tree.exists(join_path(dir, word))]
        return new_step(files[0] if len(files) == 1 else None, [])

    # A program whose output is checked is the code under test.
    script = get_script(words)
    if not script:
        return new_step(None, [])
    path = join_path(dir, script)
    if words[1:2] == ["-m"] and not tree.exists(path):
        return new_step(None, [])
    loses_check = not command.is_piped and re.search(CHECK_CODE, "".join(list_removed_code(diff, path)))
    if (command.is_piped or is_in_script) and not re.search(CHECK_SCRIPT, script) and not loses_check:
        return new_step(None, [])
    return new_step(path, [read_file(path)] if re.search(r"\.(ba)?sh$|(^|/)scripts?/[\w-]+$", path) else [], is_script = True)

def list_removed_code(diff, path):
    """Returns the lines that a patch removes from a file, which may have run other files."""
    lines = []
    for file in diff.files:
        if file.old_path and is_named(file.old_path, [path]):
            removed = re.findall(r"(?m)^-([^-].*)$", file.patch)
            lines += [re.sub(r"""^\s*(?:"[^"]+":\s*"(.*)",?|[@+-]+(.*))\s*$""", r"\1\2", line) for line in removed]
    return ["\n".join(lines)] if lines else []

def join_path(dir, path):
    """Joins two paths. An absolute path, or one with a variable, starts again from the run's directory."""
    if path.startswith(("/", "~", "$")):
        return "" if "." not in get_basename(path) else path
    return "/".join([part for part in (dir + "/" + path).split("/") if part not in ("", ".")])
