def test_describes_the_patch_and_its_task():
    given.lanes(a = "feat: add a greeting\n\nUsers asked for it.")
    given.run("run_1", args = {"task": "Greet the user"}, files = {"greeting.txt": "hello\n"})
    actual = run("run_commit_msg", job_id = "run_1")
    expect.equal(actual.text, "feat: add a greeting\n\nUsers asked for it.\n")
    expect.contains(actual.calls[0].prompt, "+hello", "Greet the user")

def test_fails_without_a_patch():
    given.run("run_1")
    expect.contains(run_failing("run_commit_msg", job_id = "run_1").error, "has no patch")
