"""Tests of read_command, git_log, docker_ps and kubectl_get."""

def test_long_output_is_truncated_between_lines():
    whole = "".join(["line %d\n" % n for n in range(1000, 3000)])
    given.command("git ls-files", whole)
    actual = run("read_command", argv = ["git", "ls-files"])
    expect.matches(actual.text, r"^(line \d{4}\n)+\[Showing \d+ of 2000 lines")
    expect.true(len(actual.text) < 8000)
    expect.equal((actual.result, actual.artifacts["output.txt"]), (whole, whole))

def test_writing_command_is_rejected():
    actual = run_failing("read_command", argv = ["git", "push"])
    expect.contains(actual.error, "is not allowed", "status, diff, log")
    expect.equal(actual.commands, [])

def test_command_failure_is_an_error():
    given.command("git log", exits(128, "fatal: bad revision"))
    expect.contains(run_failing("git_log", revisions = "nowhere").error, "git exited with code 128: fatal: bad revision")
    given.command("git log", exits(1, timed_out = True))
    expect.contains(run_failing("git_log").error, "git timed out")

def test_git_log_separates_operands_from_flags():
    given.command("git log", "abc first\n")
    actual = run("git_log", author = "--all", paths = ["src"], limit = 1)
    expect.contains(actual.commands[0], "--max-count=1 --author=--all HEAD -- src")
    expect.equal(actual.text, "abc first")
    expect.contains(run_failing("git_log", revisions = "--all").error, "must not start with a dash")

def test_docker_and_kubectl_require_exec_enable():
    expect.contains(run_failing("docker_ps").error, "exec.enable")
    expect.contains(run_failing("kubectl_get", kind = "pods").error, "exec.enable")
    given.setting("exec.enable", ["docker", "kubectl"])
    given.command("docker", "")
    given.command("kubectl", "web-1 Running\n")
    actual = run("docker_ps", stopped = True, filters = ["name=web"])
    expect.equal((actual.commands, actual.text), (["docker ps --all --filter=name=web"], "(no output)"))
    expect.equal(run("kubectl_get", kind = "pods", namespace = "prod").commands, ["kubectl get --namespace=prod -- pods"])
    expect.contains(run_failing("kubectl_get", kind = "secrets").error, '"secrets" is not one of pods')
