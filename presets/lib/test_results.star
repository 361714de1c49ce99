"""Distinguishes a failed test from one that did not run, by the output of common test runners."""

DID_NOT_BUILD = "(?m)" + "|".join([
    r"\[(?:build|setup) failed\]",  # Go
    r"^error\[E\d+\]|^error: could not compile",  # Rust
    r"ERROR collecting|errors? during collection|Failed to import test module|^(?:E +)?(?:Syntax|Indentation|Import|ModuleNotFound)Error\b",  # Python
    r"AttributeError: module '[\w.]+' has no attribute",  # Python's error for a wrong name
    r"error TS\d+|Test suite failed to run|Cannot find module|ERR_MODULE_NOT_FOUND|^\W*SyntaxError\b|Transform failed",  # JavaScript
    r"COMPILATION ERROR|Compilation failed|error CS\d+|^\S+:\d+(?::\d+)?: (?:fatal )?error: |undefined reference to",  # JVM, .NET, C
    r"\(LoadError\)|errors? occurred outside of examples|PHP Parse error|(?i:syntax error)(?::| near)",  # Ruby, PHP, shells
])
FOUND_NO_TEST = r"(?i)no tests? (?:ran|found|to run|were found|files? found)|\bRan 0 tests"
FAILED = r"(?i)\bfail|assert|\bexpected\b|\bnot ok\b|\bpanic"

def classify_test_result(test, compiles = False):
    """Returns passed, failed, did_not_compile, did_not_run, timed_out or unclear. Pass compiles = True if the tests are known to compile."""
    output = test.output[:100000] + "\n" + test.output[-100000:]
    if test:
        return "passed"
    if test.timed_out:
        return "timed_out"
    if test.code in (126, 127):  # the shell's exit codes for a command that it cannot start
        return "did_not_run"
    if not compiles and re.search(DID_NOT_BUILD, output):
        return "did_not_compile"
    if re.search(FOUND_NO_TEST, output):
        return "did_not_run"
    return "failed" if compiles or re.search(FAILED, output) else "unclear"
